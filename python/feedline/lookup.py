"""Lookup tables, as in `tf.lookup`."""

from feedline._lookup import (
    KeyValueTensorInitializer,
    StaticHashTable,
    StaticVocabularyTable,
    TextFileIndex,
    TextFileInitializer,
)
from feedline._missing import module_getattr as _module_getattr

__all__ = [
    "KeyValueTensorInitializer",
    "StaticHashTable",
    "StaticVocabularyTable",
    "TextFileIndex",
    "TextFileInitializer",
]

__getattr__ = _module_getattr(__name__)
