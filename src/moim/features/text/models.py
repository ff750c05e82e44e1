"""Pretrained sentence models: the English default through ONNX Runtime, any other through sentence-transformers."""

import json
import os
import threading
from collections.abc import Sequence
from concurrent.futures import Future
from functools import lru_cache
from itertools import batched, groupby
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from moim.core.errors import MoimError
from moim.core.progress import notice
from moim.core.threads import map_tasks
from moim.core.types import Array

ENGLISH_MODEL = "Xenova/all-MiniLM-L6-v2"
_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"  # saved models depend on these exact weights
_FILES = ("tokenizer.json", "onnx/model_quantized.onnx")
# A long text is read as this many pieces from each of its start, middle and end.
_WINDOW = 64
# Batches of this many pieces take a quarter less time than single comments; larger ones gain no more.
_BATCH_PIECES = 256
_LONGEST_WAIT = 3600  # seconds. Some set a timeout of years to mean none, which a socket cannot count
_OFFLINE = "or pass --model none to work from words and spelling alone"


class Reader(Protocol):
    """Turns texts into vectors."""

    def embed(self, texts: Sequence[str], *, alone: bool = True) -> Array:
        """Unless each is read `alone`, which takes longer, a text's vector depends a little on the others."""


def _no_telemetry() -> None:
    # Both libraries report usage unless told otherwise, and listen only to the environment, as they are imported.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")


def _check_reachable(url: str) -> None:
    """Ask once, and wait as long as HF_HUB_ETAG_TIMEOUT says (10 seconds). A download would retry for minutes.

    The wait is on a thread, because a socket's timeout starts anew for each of a host's addresses.
    """
    import huggingface_hub as hub

    seconds = min(hub.constants.HF_HUB_ETAG_TIMEOUT, _LONGEST_WAIT)
    outcome: Future[Any] = Future()

    def ask() -> None:
        try:
            outcome.set_result(hub.get_session().head(url, follow_redirects=True, timeout=seconds))
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=ask, daemon=True).start()
    outcome.result(seconds)


def _fetch(file: str) -> Path:
    import huggingface_hub as hub

    cached = hub.try_to_load_from_cache(ENGLISH_MODEL, file, revision=_REVISION)
    if isinstance(cached, str):
        return Path(cached)
    notice(f"Downloading {file} of the English model {ENGLISH_MODEL}, once")
    _check_reachable(hub.hf_hub_url(ENGLISH_MODEL, file, revision=_REVISION))
    return Path(hub.hf_hub_download(ENGLISH_MODEL, file, revision=_REVISION))


class OnnxReader:
    """A BERT-like model in int8, mean-pooled. Dynamic quantisation scales a batch as a whole."""

    def __init__(self, tokenizer_file: Path, model_file: Path) -> None:
        import onnxruntime
        import tokenizers

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(model_file, options, providers=["CPUExecutionProvider"])
        settings = json.loads(tokenizer_file.read_bytes()) | {"padding": None, "truncation": None}
        tokenizer: Any = tokenizers.Tokenizer.from_str(json.dumps(settings))
        # tokenizers 1.0 compiles first; the `models` extra holds it to an older release.
        self._tokenizer = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer

    def pieces(self, text: str) -> list[int]:
        """The word pieces that the model reads, between its two markers. Rarer pieces have higher numbers."""
        ids = list(self._tokenizer.encode(text).ids)
        if len(ids) <= 3 * _WINDOW:
            return ids
        middle = (len(ids) - _WINDOW) // 2
        return ids[:_WINDOW] + ids[middle : middle + _WINDOW] + ids[-_WINDOW:]

    def _embed_batch(self, pieces: list[list[int]]) -> Array:
        ids = np.array(pieces, np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        return np.asarray(self._session.run(None, inputs)[0].mean(axis=1))

    def embed(self, texts: Sequence[str], *, alone: bool = True) -> Array:
        pieces, batches = list(map(self.pieces, texts)), list[tuple[int, ...]]()
        order = sorted(range(len(texts)), key=lambda row: -len(pieces[row]))
        for length, group in groupby(order, lambda row: len(pieces[row])):  # so that nothing is padded
            batches += batched(group, 1 if alone else _BATCH_PIECES // length, strict=False)
        vectors = map_tasks(lambda rows: self._embed_batch([pieces[row] for row in rows]), batches)
        return np.vstack(vectors)[np.argsort(order)]


class TransformerReader:
    """Any sentence-transformers model whose weights are safetensors and that brings no code of its own."""

    def __init__(self, name: str) -> None:
        try:
            from sentence_transformers import SentenceTransformer
        except ImportError:
            raise MoimError(f"The model {name} needs an extra: pip install '.[models]' in moim's folder") from None
        self._model = SentenceTransformer(name, trust_remote_code=False, model_kwargs={"use_safetensors": True})

    def embed(self, texts: Sequence[str], *, alone: bool = True) -> Array:
        # Padding and the shape of a batch change the last bits.
        vectors = self._model.encode(list(texts), batch_size=1 if alone else 32, show_progress_bar=False)
        return np.asarray(vectors, np.float32)


def is_onnx(name: str) -> bool:
    """Whether `name` is the English model or a folder that holds a copy of it."""
    return name == ENGLISH_MODEL or all((Path(name) / file).is_file() for file in _FILES)


@lru_cache(maxsize=2)
def load_reader(name: str) -> Reader:
    """The model with this name on the Hugging Face hub, or in this folder."""
    _no_telemetry()
    try:
        if not is_onnx(name):
            return TransformerReader(name)
        return OnnxReader(*(_fetch(file) if name == ENGLISH_MODEL else Path(name) / file for file in _FILES))
    except MoimError:
        raise
    except Exception as error:  # the hub, its HTTP client and both runtimes share no error type
        raise MoimError(
            f"The model {name} could not be loaded ({type(error).__name__}): "
            f"check the name and the network, give a folder with --model, {_OFFLINE}"
        ) from error
