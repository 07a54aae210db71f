"""One translation checkpoint, converted once and run by CTranslate2."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

from rtt_assets.errors import RttError
from rtt_assets.runtime.checkpoints import Checkpoint
from rtt_assets.runtime.conversions import converted, threads
from rtt_assets.runtime.weights import load_tokenizer
from rtt_assets.study.languages import Language
from rtt_assets.translate.engines.local import families
from rtt_assets.translate.engines.local.decoding import WORKERS_FOR_A_BATCH, Decoder, Job
from rtt_assets.translate.translator import Answer, Request

# On few cores, a batch for each is several times as quick as all of them on one batch.
BATCHES_AT_ONCE = 2


class LocalModel:
    def __init__(self, checkpoint: Checkpoint, precision: str, beams: int, device: str) -> None:
        from transformers import AutoConfig

        self._checkpoint = checkpoint
        self._precision = precision
        self._beams = beams
        self.device = device
        """Once it has translated: the one that ran, and why, if that was not the first choice."""
        self._directions: dict[tuple[Language, Language], families.Direction] = {}
        with checkpoint.loading():
            self._config = AutoConfig.from_pretrained(checkpoint.without_weights)
        self._tokenizer = load_tokenizer(checkpoint)

    def direction(self, source: Language, target: Language) -> families.Direction:
        if (source, target) not in self._directions:
            found = families.direction(self._config, self._tokenizer, source, target)
            self._directions[source, target] = found
        return self._directions[source, target]

    def translate(self, requests: Sequence[Request]) -> list[Answer]:
        jobs = [self._job(request) for request in requests]
        decode = Decoder(self._engine, self._tokenizer.eos_token, self._beams).decode
        return [self._answer(*it) for it in zip(jobs, decode(jobs), strict=True)]

    def _answer(self, job: Job, output: list[str]) -> Answer:
        ids = self._tokenizer.convert_tokens_to_ids(output)
        text = self._tokenizer.decode(ids, skip_special_tokens=True)
        finish_reason = "stop" if output[-1:] == [self._tokenizer.eos_token] else "length"
        return Answer(text, None, finish_reason, len(job.tokens), len(output))

    def _job(self, request: Request) -> Job:
        direction = self.direction(request.source, request.target)
        if direction.source_code:
            self._tokenizer.src_lang = direction.source_code
        ids = self._tokenizer.encode(direction.text_prefix + request.text, verbose=False)
        prefix = [direction.target_token] if direction.target_token else []
        return Job(self._tokenizer.convert_ids_to_tokens(ids), prefix, request.max_tokens)

    @cached_property
    def _engine(self) -> Any:
        import ctranslate2

        folder = str(converted(self._checkpoint, self._precision))
        at_once = min(BATCHES_AT_ONCE, threads())
        engine_on = partial(
            ctranslate2.Translator,
            folder,
            compute_type=self._precision,
            inter_threads=at_once * WORKERS_FOR_A_BATCH,
            intra_threads=threads() // at_once,
        )
        is_stated = self.device == "cuda"
        if is_stated or (self.device == "auto" and ctranslate2.get_cuda_device_count()):
            try:
                engine = engine_on(device="cuda")
                # cuBLAS is loaded only by the first product.
                engine.translate_batch([[self._tokenizer.eos_token]], max_decoding_length=2)
            except (RuntimeError, ValueError) as error:
                why = (
                    f"CTranslate2 cannot use the GPU ({str(error).rstrip('.')}). It needs "
                    "CUDA 12's cuBLAS on the library path"
                )
                if is_stated:
                    raise RttError(f'{why}; or set device = "cpu".') from None
                self.device = f"cpu, since {why}"
            else:
                self.device = "cuda"
                return engine
        self.device = self.device.replace("auto", "cpu")
        with self._checkpoint.loading():
            return engine_on(device="cpu")
