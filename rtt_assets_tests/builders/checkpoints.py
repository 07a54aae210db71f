"""Tiny models with seeded random weights, saved in the layouts of the real ones."""

import json
import shutil
import string
import subprocess
from contextlib import contextmanager
from functools import cache
from itertools import product
from pathlib import Path

import torch
import transformers
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

from rtt_assets.downstream.comet.environment import get_or_build_interpreter

WIDTH = 32
SIZES = {
    "hidden_size": WIDTH,
    "intermediate_size": 2 * WIDTH,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    # Wide enough that the outputs depend on the text.
    "initializer_range": 0.3,
}
# Any English word can be spelled with these, and "no" is one token.
_PIECES = [*string.ascii_lowercase, *string.digits]
_PIECES += map("".join, product(string.ascii_lowercase, repeat=2))
PIECES = [*_PIECES, *(f"##{piece}" for piece in _PIECES), *string.punctuation]


@contextmanager
def seeded(seed):
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        yield


def write_bert(folder, *, weights=True):
    """A BERT with its tokenizer. Returns the model."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *PIECES]
    (folder / "vocab.txt").write_text("\n".join(vocabulary) + "\n")
    (folder / "tokenizer_config.json").write_text('{"model_max_length": 512}')
    with seeded(0):
        model = transformers.BertModel(transformers.BertConfig(vocab_size=len(vocabulary), **SIZES))
    (model if weights else model.config).save_pretrained(folder)
    return model.eval()


def write_chexbert(folder, *, seed=0, edit=None, bert=None):
    """Returns folder/chexbert.pth; its `base_model` is folder/base_model.

    `edit` may change the state dict in place before it is saved.
    """
    folder = Path(folder)
    bert = bert or write_bert(folder / "base_model", weights=False)
    state = {f"module.bert.{name}": weight for name, weight in bert.state_dict().items()}
    with seeded(seed):
        for head, classes in enumerate([4] * 13 + [2]):
            state[f"module.linear_heads.{head}.weight"] = torch.randn(
                classes, bert.config.hidden_size
            )
            state[f"module.linear_heads.{head}.bias"] = torch.randn(classes)
    if edit:
        edit(state)
    optimizer = {
        "state": {0: {"step": 9, "exp_avg": torch.zeros(3)}},
        "param_groups": [{"lr": 0.1}],
    }
    saved = {"epoch": 7, "model_state_dict": state, "optimizer_state_dict": optimizer}
    # The real file dates from before torch saved zip archives.
    torch.save(saved, folder / "chexbert.pth", _use_new_zipfile_serialization=False)
    return folder / "chexbert.pth"


def gemma_text_model():
    """The text model whose weights `write_gemma` saves."""
    config = transformers.Gemma3TextConfig(
        vocab_size=len(PIECES) + 4,
        head_dim=WIDTH // 2,
        num_key_value_heads=1,
        max_position_embeddings=512,
        sliding_window=8,
        layer_types=["sliding_attention", "full_attention"],
        **SIZES,
    )
    with seeded(0):
        return transformers.Gemma3TextModel(config).eval()


def write_gemma(folder, layout="multimodal"):
    """Laid out as medgemma-4b-it ("multimodal") or -27b-text-it ("text"). Returns the folder."""
    folder = Path(folder)
    text = gemma_text_model()
    prefix = {"multimodal": "language_model.model.", "text": "model."}[layout]
    state = {prefix + name: weight for name, weight in text.state_dict().items()}
    config = text.config
    if layout == "multimodal":
        vision = {**SIZES, "num_hidden_layers": 1, "image_size": 8, "patch_size": 4}
        config = transformers.Gemma3Config(
            text_config=config.to_dict(), vision_config=vision, mm_tokens_per_image=4
        )
        with seeded(1):
            whole = transformers.Gemma3Model(config).state_dict()
        state |= {name: it for name, it in whole.items() if not name.startswith("language_model")}
    config.save_pretrained(folder)
    save_file(state, folder / "model.safetensors", {"format": "pt"})
    specials = {"pad": "<pad>", "eos": "<eos>", "bos": "<bos>", "unk": "<unk>"}
    _write_tokenizer(folder, specials, "<bos> $A", "PreTrainedTokenizerFast", padding_side="left")
    return folder


@cache
def _start_comet_library():
    """The process ends with this one, when its input is closed."""
    return subprocess.Popen(
        [get_or_build_interpreter(), "-I", Path(__file__).with_name("comet_library.py")],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    )


def call_comet_library(function_name, *arguments):
    """Call a function of comet_library.py, and return its result."""
    process = _start_comet_library()
    request = json.dumps([Path.cwd(), function_name, *arguments], default=str)
    print(request, file=process.stdin, flush=True)
    return json.loads(process.stdout.readline())


def write_comet(folder, *, kind="regression_metric", seed=0, edit=None, tokenizer=None, **settings):
    """Laid out as wmt22-comet-da, with its encoder's files in a subfolder. Returns the folder.

    `edit` may change the checkpoint in place before it is saved.
    """
    folder = Path(folder).absolute()
    encoder = folder / "encoder"
    transformers.XLMRobertaConfig(
        vocab_size=250_002 if tokenizer else len(PIECES) + 5, max_position_embeddings=514, **SIZES
    ).save_pretrained(encoder)
    specials = {"bos": "<s>", "pad": "<pad>", "eos": "</s>", "unk": "<unk>", "mask": "<mask>"}
    _write_tokenizer(encoder, specials, "<s> $A </s>", "XLMRobertaTokenizerFast")
    for file in Path(tokenizer).glob("tokenizer*.json") if tokenizer else ():
        shutil.copy(file, encoder)
    hparams = {
        "encoder_model": "XLM-RoBERTa",
        "pretrained_model": str(encoder),
        "layer_transformation": "sparsemax",
        "layer_norm": False,
        "hidden_sizes": [24, 16],
        "dropout": 0.1,
        "train_data": [],
        "validation_data": [],
        **settings,
    }
    if kind == "unified_metric":
        hparams["input_segments"] = ["mt", "src"]
    (file := folder / "checkpoints" / "model.ckpt").parent.mkdir(exist_ok=True)
    call_comet_library("save_checkpoint", file, kind, hparams, seed)
    if edit:
        edit(saved := torch.load(file))
        torch.save(saved, file)
    lines = (f"{key}: {json.dumps(value)}\n" for key, value in hparams.items())
    (folder / "hparams.yaml").write_text(f"class_identifier: {kind}\n" + "".join(lines))
    return folder


def edit_weights(folder, edit):
    """Let `edit` change the weights in folder/model.safetensors in place."""
    file = Path(folder) / "model.safetensors"
    state = {name: weight.clone() for name, weight in load_file(file).items()}
    edit(state)
    save_file(state, file, {"format": "pt"})


def _write_tokenizer(folder, specials, template, tokenizer_class, **settings):
    ids = {token: id_ for id_, token in enumerate([*specials.values(), *PIECES])}
    tokenizer = Tokenizer(models.WordPiece(ids, unk_token=specials["unk"]))
    tokenizer.normalizer = normalizers.Lowercase()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.TemplateProcessing(
        single=template, special_tokens=[(token, ids[token]) for token in specials.values()]
    )
    tokenizer.save(str(folder / "tokenizer.json"))
    settings |= {f"{role}_token": token for role, token in specials.items()}
    settings["tokenizer_class"] = tokenizer_class
    (folder / "tokenizer_config.json").write_text(json.dumps(settings))


def write_cls_pooled(folder):
    model = write_bert(folder)
    modules = [
        {"idx": at, "name": str(at), "path": path, "type": f"sentence_transformers.models.{kind}"}
        for at, (path, kind) in enumerate([("", "Transformer"), ("1_Pooling", "Pooling")])
    ]
    pooling = {"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}
    (folder / "modules.json").write_text(json.dumps(modules))
    (folder / "1_Pooling").mkdir()
    (folder / "1_Pooling/config.json").write_text(
        json.dumps({"word_embedding_dimension": WIDTH, **pooling})
    )
    return model
