"""Texts as vectors, by a sentence-embedding model, and the pages whose vectors are nearest to a query's."""

from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ringcrawl.node.common import extras
from ringcrawl.node.common.errors import RingcrawlError

_WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_PASSAGES, _PASSAGE, _TOKENS = 4, 800, 256  # of one page; characters and tokens in each

Vector = NDArray[np.float32]


def _file(model: str, names: Iterable[str]) -> str:
    """The first that the folder or the hub has. The hub is not asked for what has been downloaded."""
    if (folder := Path(model).expanduser()).is_dir() or model.startswith(("/", ".", "~")):
        for name in names:
            if (folder / name).is_file():
                return str(folder / name)
    else:
        from huggingface_hub import hf_hub_download

        for cached in (True, False):
            for name in names:
                with suppress(OSError, ValueError):
                    return str(hf_hub_download(model, name, local_files_only=cached))
    raise FileNotFoundError(f"cannot get {' or '.join(names)}")


class Model:
    def __init__(self, name: str) -> None:
        extras.require("semantic", "the setting `semantic`")
        import onnxruntime
        from tokenizers import Tokenizer

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        try:
            self._tokenizer = Tokenizer.from_file(_file(name, ["tokenizer.json"])).compile()
            self._session = onnxruntime.InferenceSession(_file(name, _WEIGHTS), options, ["CPUExecutionProvider"])
            self._inputs = [each.name for each in self._session.get_inputs()]
            self.size = len(self.embed("test"))
        except Exception as error:
            raise RingcrawlError(f"the semantic_model {name} cannot be loaded: {error}") from None

    def embed(self, text: str) -> Vector:
        """The mean of its tokens, at unit length. One text at a time, since a batch sways a quantised model."""
        ids = self._tokenizer.encode(text, padding=None, truncation=None).ids
        row = np.array([[*ids[:-1][: _TOKENS - 1], ids[-1]]], np.int64)
        given = {"input_ids": row, "attention_mask": np.ones_like(row), "token_type_ids": np.zeros_like(row)}
        mean: Vector = self._session.run(None, {name: given[name] for name in self._inputs})[0][0].mean(axis=0)
        return mean / np.float32(np.linalg.norm(mean))

    def page(self, title: str, content: str) -> bytes:
        """A vector for its start, and for passages further on; a byte for each dimension."""
        count = max(1, min(_PASSAGES, round(len(content) / _PASSAGE)))
        starts = (len(content) * n // count for n in range(count))
        vectors = np.array([self.embed(f"{title}. {content[start : start + _PASSAGE]}") for start in starts])
        return bytes((vectors * 127 / np.abs(vectors).max(axis=1, keepdims=True)).round().astype(np.int8).tobytes())


load = lru_cache(2)(Model)


@lru_cache(64)
def embedded(model: str, query: str) -> Vector:
    return load(model).embed(query)


def similarity(query: Vector, page: bytes) -> float:
    """The cosine of its nearest passage."""
    vectors = np.frombuffer(page, np.int8).reshape(-1, len(query)).astype(np.float32)
    return float((vectors @ query / np.linalg.norm(vectors, axis=1)).max(initial=0))


class Signs:
    """Only the sign of each dimension is kept in memory, which is enough to choose the pages worth comparing."""

    def __init__(self, pages: Iterable[tuple[int, bytes]], size: int) -> None:
        bits, rows = bytearray(), bytearray()
        for row, page in pages:
            bits += _packed(np.frombuffer(page, np.int8).reshape(-1, size) > 0).tobytes()
            rows += np.int64(row).tobytes() * (len(page) // size)
        self._rows = np.frombuffer(rows, np.int64)
        self._words = np.frombuffer(bits, np.uint64).reshape(-1, -(-size // 64)).T.copy()

    def nearest(self, query: Vector, count: int) -> list[int]:
        distances = np.zeros(len(self._rows), np.uint16)
        for column, word in zip(self._words, _packed(query[None] > 0)[0], strict=True):
            distances += np.bitwise_count(column ^ word)
        chosen = np.argpartition(distances, count)[:count] if count < len(distances) else slice(None)
        return sorted(set(self._rows[chosen].tolist()))


def _packed(signs: NDArray[np.bool_]) -> NDArray[np.uint64]:
    padded = np.zeros((len(signs), -(-signs.shape[1] // 64) * 64), np.bool_)
    padded[:, : signs.shape[1]] = signs
    return np.packbits(padded, axis=1).view(np.uint64)
