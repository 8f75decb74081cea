"""Datasets, as in `tf.data`."""

from feedline._dataset import AUTOTUNE, INFINITE_CARDINALITY, UNKNOWN_CARDINALITY, Dataset
from feedline._iterator import Iterator
from feedline._missing import module_getattr as _module_getattr
from feedline._nested import DatasetSpec
from feedline._options import Options
from feedline._records import FixedLengthRecordDataset, TFRecordDataset
from feedline._text import TextLineDataset
from feedline.data import experimental

NumpyIterator = Iterator

__all__ = [
    "AUTOTUNE",
    "INFINITE_CARDINALITY",
    "UNKNOWN_CARDINALITY",
    "Dataset",
    "DatasetSpec",
    "FixedLengthRecordDataset",
    "Iterator",
    "NumpyIterator",
    "Options",
    "TFRecordDataset",
    "TextLineDataset",
    "experimental",
]

__getattr__ = _module_getattr(__name__)
