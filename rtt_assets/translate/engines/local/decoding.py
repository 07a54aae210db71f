"""From tokens to tokens, in batches that change no answer."""

import weakref
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import cycle, islice
from math import ceil, log
from typing import Any, NamedTuple

from rtt_assets.translate.translator import round_up

# One decodes it, and waits while the other verifies a guess.
WORKERS_FOR_A_BATCH = 2
WIDTH_STEP = 48
TOKENS_IN_A_BATCH = 96 * WIDTH_STEP
# A step costs about as much for so many sentences as for one.
SMALLEST_SPLIT = 8
LONGEST_PERIOD, TOKENS_REPEATED, FEWEST_GUESSED = 12, 8, 12
# Above a half, no other token can be likelier. The rest is room for rounding.
SURELY_LIKELIEST = log(0.6)


class Job(NamedTuple):
    tokens: list[str]
    prefix: list[str]
    cap: int

    @property
    def width(self) -> int:
        return round_up(len(self.tokens), WIDTH_STEP)


@dataclass
class Decoder:
    engine: Any
    """CTranslate2's."""
    end_token: str
    beams: int

    @property
    def _at_once(self) -> int:
        return int(self.engine.num_translators) // WORKERS_FOR_A_BATCH

    def decode(self, jobs: Sequence[Job]) -> list[list[str]]:
        batches = list(self._batches(jobs))
        with ThreadPoolExecutor(self._at_once) as pool:
            done = pool.map(lambda batch: self._search([jobs[at] for at in batch]), batches)
            outputs = {
                at: it
                for batch, own in zip(batches, done, strict=True)
                for at, it in zip(batch, own, strict=True)
            }
        return [outputs[at] for at in range(len(jobs))]

    def _batches(self, jobs: Sequence[Job]) -> Iterator[list[int]]:
        """The longest first, and enough of them to keep every worker busy."""
        alike: dict[tuple[int, int], list[int]] = {}
        for at, job in sorted(enumerate(jobs), key=lambda it: -len(it[1].tokens)):
            # A beam search cannot be stopped early, so its batch must share one cap.
            alike.setdefault((job.width, job.cap * (self.beams > 1)), []).append(at)
        share = max(SMALLEST_SPLIT, ceil(len(jobs) / self._at_once))
        for (width, _), group in alike.items():
            size = ceil(len(group) / ceil(len(group) / min(share, TOKENS_IN_A_BATCH // width)))
            yield from (group[start : start + size] for start in range(0, len(group), size))

    def _search(self, jobs: list[Job]) -> list[list[str]]:
        # In int8, the width that a batch is padded to changes one translation in twenty. A filler
        # fixes the width, so that an answer does not depend on what shares its batch.
        batch = [*jobs, Job([self.end_token] * jobs[0].width, jobs[0].prefix, 0)]
        # A worker may let go of its callback last, and would abort if that freed its own engine.
        watches = [_LoopWatch(job, weakref.proxy(self)) for job in batch]
        results = self.engine.translate_batch(
            [job.tokens for job in batch],
            target_prefix=[job.prefix for job in batch] if jobs[0].prefix else None,
            beam_size=self.beams,
            max_input_length=0,
            max_decoding_length=1 + max(job.cap for job in jobs),
            return_end_token=True,
            return_scores=True,
            callback=(lambda it: watches[it.batch_id].ends_at(it)) if self.beams == 1 else None,
        )
        return [
            (result.hypotheses[0] + watch.rest)[len(job.prefix) :][: job.cap]
            for job, result, watch in zip(jobs, results, watches, strict=False)
        ]


class _LoopWatch:
    """A loop would hold its batch until its cap. So the rest of it is guessed, and verified."""

    def __init__(self, job: Job, decoder: Decoder) -> None:
        self._job, self._decoder = job, decoder
        self._written: list[str] = []
        self._last_doubt = len(job.prefix) - 1
        """The place of a token that was not sure, or will not be."""
        self.rest: list[str] = []

    def ends_at(self, token: Any) -> bool:
        job, written = self._job, self._written
        written.append(token.token)
        if token.log_prob <= SURELY_LIKELIEST:
            self._last_doubt = max(self._last_doubt, token.step)
        left = len(job.prefix) + job.cap - len(written)
        if left > FEWEST_GUESSED and (unit := _repeated(written[self._last_doubt + 1 :])):
            guess = written + list(islice(cycle(unit), left))
            # Known tokens are scored all at once, for the price of a few steps.
            (scored,) = self._decoder.engine.score_batch([job.tokens], [guess], max_input_length=0)
            doubts = (
                at
                for at in range(len(written), len(guess))
                if scored.log_probs[at] <= SURELY_LIKELIEST
            )
            if (doubt := next(doubts, None)) is None:
                self.rest = guess[len(written) :]
            else:
                self._last_doubt = doubt
        return left <= 0 or bool(self.rest)


def _repeated(tokens: list[str]) -> list[str]:
    """The unit of the loop that they end in, if they do."""
    for period in range(1, min(LONGEST_PERIOD, len(tokens) - TOKENS_REPEATED) + 1):
        if tokens[-TOKENS_REPEATED:] == tokens[-TOKENS_REPEATED - period : -period]:
            return tokens[-period:]
    return []
