"""Runs in COMET's environment: builds models with the library, and scores by its own `predict`.

Each line of standard input is a JSON list: a working directory, a function's name, its arguments.
"""

import json
import os
import sys
from functools import cache

RESPONSES = os.fdopen(os.dup(1), "w")
os.dup2(2, 1)

import comet  # noqa: E402
import pytorch_lightning  # noqa: E402
import torch  # noqa: E402

load_model = cache(comet.load_from_checkpoint)


def save_checkpoint(file, kind, hparams, seed):
    torch.manual_seed(seed)
    model = comet.models.str2model[kind](**hparams, load_pretrained_weights=False)
    saved = {
        "state_dict": model.state_dict(),
        "hyper_parameters": dict(model.hparams),
        "pytorch-lightning_version": pytorch_lightning.__version__,
    }
    torch.save(saved, file)


def predict_scores(file, triples):
    model = load_model(file)
    samples = [{"src": src, "mt": mt, "ref": ref} for src, mt, ref in triples]
    return model.predict(samples, gpus=0, num_workers=0, progress_bar=False).scores


for line in sys.stdin:
    directory, function_name, *arguments = json.loads(line)
    os.chdir(directory)
    print(json.dumps(globals()[function_name](*arguments)), file=RESPONSES, flush=True)
