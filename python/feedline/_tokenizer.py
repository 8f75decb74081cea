"""A Hugging Face tokenizer, as the pure function of many texts that the tokenize stage calls."""

import hashlib
import os
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from feedline._extras import import_extra
from feedline._file_systems import local_path
from feedline._functions.context import Wrapper
from feedline.errors import InvalidArgumentError, NotFoundError, OpError, WrongTypeError

# From the names that transformers gives its outputs, to the attributes of an Encoding.
COLUMNS = {
    "input_ids": "ids",
    "attention_mask": "attention_mask",
    "token_type_ids": "type_ids",
    "special_tokens_mask": "special_tokens_mask",
}


def _definition_of(tokenizer: Any) -> str:
    if isinstance(tokenizer, (str, os.PathLike)):
        path = Path(local_path(tokenizer))
        path = path / "tokenizer.json" if path.is_dir() else path
        if not path.exists():
            raise NotFoundError(
                f"tokenize: there is no file '{path}'; for a model's name, pass "
                "tokenizers.Tokenizer.from_pretrained(name)"
            )
        return path.read_text(encoding="utf-8")
    backend = getattr(tokenizer, "backend_tokenizer", tokenizer)
    if not hasattr(backend, "to_str"):
        raise WrongTypeError(
            "tokenize: expected a tokenizers.Tokenizer, a fast tokenizer of transformers or the "
            f"path of a tokenizer.json, got {type(tokenizer).__name__}"
        )
    return str(backend.to_str())


def _private_copy(tokenizer: Any) -> Any:
    """One that nothing changes later, and that gives each text what it would give it alone."""
    need = "text.tokenize needs Hugging Face's tokenizers"
    tokenizers = import_extra("tokenizers", "tokenizers", need)
    try:
        copy = tokenizers.Tokenizer.from_str(_definition_of(tokenizer))
    except (OSError, OpError):
        raise
    except Exception as error:  # The library raises no narrower type.
        raise InvalidArgumentError(f"tokenize: cannot load the tokenizer: {error}") from error

    if getattr(copy.model, "dropout", None) or getattr(copy.model, "alpha", None):
        raise InvalidArgumentError(
            "tokenize: the tokenizer draws at random (dropout or sampling), which no seed fixes"
        )
    if hasattr(tokenizer, "backend_tokenizer"):
        # transformers leaves the arguments of its last call in these settings.
        copy.no_padding()
        copy.no_truncation()
        copy.encode_special_tokens = bool(getattr(tokenizer, "split_special_tokens", False))
    else:
        copy.encode_special_tokens = getattr(tokenizer, "encode_special_tokens", False)
    if copy.padding and copy.padding["length"] is None:
        copy.no_padding()
    return copy


def _decoded(texts: Sequence[bytes]) -> list[str]:
    try:
        return list(map(bytes.decode, texts))
    except UnicodeDecodeError as error:
        raise ValueError(f"it is not UTF-8 at byte {error.start}") from None


class Encoder(Wrapper):
    def __init__(self, tokenizer: Any, columns: Sequence[str], add_special_tokens: bool) -> None:
        self._tokenizer = _private_copy(tokenizer)
        self._attributes = [COLUMNS[column] for column in columns]
        self._add_special_tokens = add_special_tokens
        settings = (self._attributes, add_special_tokens, self._tokenizer.encode_special_tokens)
        digest = hashlib.sha256(f"{settings}{self._tokenizer.to_str()}".encode()).hexdigest()
        self.description = f"tokenizer {digest[:16]}"
        # The engine's threads call it side by side. A pool of its own would not survive a fork,
        # and would print a warning there.
        os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")

    def wrapped(self) -> Any:
        return self.description

    def __call__(self, *texts: NDArray[Any]) -> tuple[NDArray[Any], ...]:
        """For a vector of texts, or two: the number of tokens of each, and each column of all."""
        parts = [_decoded(part.tolist()) for part in texts]
        inputs = parts[0] if len(parts) == 1 else list(zip(*parts, strict=True))
        encodings = self._tokenizer.encode_batch_fast(
            inputs, add_special_tokens=self._add_special_tokens
        )
        lengths = np.fromiter(map(len, encodings), np.int64, len(encodings))
        total = int(lengths.sum())
        return lengths, *(
            np.fromiter(chain.from_iterable(getattr(x, name) for x in encodings), np.int32, total)
            for name in self._attributes
        )
