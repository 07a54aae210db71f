"""How long the candidates are."""

import numpy as np

from rtt_assets.measures.measure import Column, Score, mean_of

CHARACTERS = Score(
    name="characters",
    title="Characters",
    score=lambda pairs: mean_of("characters", pairs.candidates["text"].str.len_chars(), pairs),
    columns={"characters": Column("INTEGER", "The text's length.")},
    digits=1,
    is_agreement=False,
    of_originals=True,
)
TOKENS = Score(
    name="tokens",
    title="Tokens",
    score=lambda pairs: mean_of("tokens", np.array(pairs.tokens), pairs),
    columns={"tokens": Column("INTEGER", "The text's length by the study's tokenizer.")},
    reader="tokenizer",
    digits=1,
    is_agreement=False,
    of_originals=True,
)
