"""The older names that TensorFlow keeps in `tf.data.experimental`."""

from feedline._dataset import AUTOTUNE, INFINITE_CARDINALITY, UNKNOWN_CARDINALITY
from feedline._dataset import Dataset as _Dataset
from feedline._make_csv import make_csv_dataset
from feedline._methods.aliases import (
    bucket_by_sequence_length,
    cardinality,
    choose_from_datasets,
    dense_to_ragged_batch,
    enumerate_dataset,
    get_single_element,
    group_by_window,
    ignore_errors,
    load,
    map_and_batch,
    parallel_interleave,
    rejection_resample,
    sample_from_datasets,
    save,
    scan,
    shuffle_and_repeat,
    snapshot,
    take_while,
    unbatch,
    unique,
)
from feedline._methods.lengths import assert_cardinality, at, from_list, pad_to_cardinality
from feedline._missing import module_getattr as _module_getattr
from feedline._options import AutoShardPolicy
from feedline._text import CsvDataset

Counter = _Dataset.counter
RandomDataset = _Dataset.random

__all__ = [
    "AUTOTUNE",
    "INFINITE_CARDINALITY",
    "UNKNOWN_CARDINALITY",
    "AutoShardPolicy",
    "Counter",
    "CsvDataset",
    "RandomDataset",
    "assert_cardinality",
    "at",
    "bucket_by_sequence_length",
    "cardinality",
    "choose_from_datasets",
    "dense_to_ragged_batch",
    "enumerate_dataset",
    "from_list",
    "get_single_element",
    "group_by_window",
    "ignore_errors",
    "load",
    "make_csv_dataset",
    "map_and_batch",
    "pad_to_cardinality",
    "parallel_interleave",
    "rejection_resample",
    "sample_from_datasets",
    "save",
    "scan",
    "shuffle_and_repeat",
    "snapshot",
    "take_while",
    "unbatch",
    "unique",
]


__getattr__ = _module_getattr(__name__)
