"""Tiny Marian, M2M100 and NLLB checkpoints with random weights, in the real layouts."""

import io
import json

import sentencepiece
import torch
import transformers

from rtt_assets_tests.builders.study import SAMPLE

SHAPE = {
    "d_model": 32,
    "encoder_layers": 1,
    "decoder_layers": 1,
    "encoder_attention_heads": 2,
    "decoder_attention_heads": 2,
    "encoder_ffn_dim": 32,
    "decoder_ffn_dim": 32,
    "max_position_embeddings": 512,
    "scale_embedding": True,
    # Large, so that the output depends on the input.
    "init_std": 1.0,
}


def _pieces(folder):
    folder.mkdir(parents=True)
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(SAMPLE),
        model_writer=model,
        vocab_size=200,
        model_type="bpe",
        minloglevel=2,
    )
    (folder / "sentencepiece.bpe.model").write_bytes(model.getvalue())
    processor = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    return str(folder / "sentencepiece.bpe.model"), [
        processor.id_to_piece(n) for n in range(3, 200)
    ]


def _vocabulary(folder, tokens):
    (folder / "vocab.json").write_text(json.dumps({token: n for n, token in enumerate(tokens)}))
    return str(folder / "vocab.json")


def _save(folder, tokenizer, model_class, config):
    torch.manual_seed(0)
    model = model_class(config)
    # Left as they are, tied embeddings only repeat the token before, which is a language code.
    embeddings = model.get_input_embeddings().weight.data
    embeddings *= 0.1
    embeddings[:4] *= 0.1
    embeddings[200:] *= 0.1
    if config.model_type == "marian":
        # As in the real ones, which start decoding from a zero vector.
        embeddings[config.pad_token_id] = 0
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def write_marian(folder, target, language_tokens=()):
    spm, pieces = _pieces(folder)
    tokens = ["</s>", "<unk>", *pieces, *language_tokens, "<pad>"]
    tokenizer = transformers.MarianTokenizer(
        spm, spm, _vocabulary(folder, tokens), target_lang=target
    )
    pad = len(tokens) - 1
    config = transformers.MarianConfig(
        vocab_size=len(tokens),
        pad_token_id=pad,
        decoder_start_token_id=pad,
        forced_eos_token_id=None,
        **SHAPE,
    )
    return _save(folder, tokenizer, transformers.MarianMTModel, config)


def write_m2m100(folder):
    spm, pieces = _pieces(folder)
    vocabulary = _vocabulary(folder, ["<s>", "<pad>", "</s>", "<unk>", *pieces])
    tokenizer = transformers.M2M100Tokenizer(vocabulary, spm)
    codes = list(tokenizer.lang_token_to_id)
    tokenizer = transformers.M2M100Tokenizer(vocabulary, spm, additional_special_tokens=codes)
    # The languages, then eight made-up words.
    config = transformers.M2M100Config(vocab_size=4 + len(pieces) + 100 + 8, **SHAPE)
    return _save(folder, tokenizer, transformers.M2M100ForConditionalGeneration, config)


def write_nllb(folder):
    _pieces(folder)
    codes = ["eng_Latn", "deu_Latn", "zho_Hans"]
    tokenizer = transformers.NllbTokenizer.from_pretrained(folder, additional_special_tokens=codes)
    config = transformers.M2M100Config(vocab_size=len(tokenizer), **SHAPE)
    return _save(folder, tokenizer, transformers.M2M100ForConditionalGeneration, config)
