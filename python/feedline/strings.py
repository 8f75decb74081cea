"""Ops on strings, as in `tf.strings`."""

from feedline._missing import module_getattr as _module_getattr
from feedline._ops.joining import join, ngrams, reduce_join
from feedline._ops.splitting import bytes_split, split, unicode_decode, unicode_split
from feedline._ops.strings import (
    as_string,
    length,
    lower,
    regex_full_match,
    regex_replace,
    strip,
    substr,
    to_hash_bucket_fast,
    to_number,
    upper,
)

__all__ = [
    "as_string",
    "bytes_split",
    "join",
    "length",
    "lower",
    "ngrams",
    "reduce_join",
    "regex_full_match",
    "regex_replace",
    "split",
    "strip",
    "substr",
    "to_hash_bucket_fast",
    "to_number",
    "unicode_decode",
    "unicode_split",
    "upper",
]

__getattr__ = _module_getattr(__name__)
