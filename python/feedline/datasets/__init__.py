"""Ready-made datasets, as in `tensorflow_datasets`."""

from feedline._missing import module_getattr as _module_getattr
from feedline.datasets import decode, features
from feedline.datasets._as_numpy import as_numpy
from feedline.datasets._builder import ReadConfig
from feedline.datasets._csv import csv
from feedline.datasets._image_folder import image_folder
from feedline.datasets._jsonl import jsonl
from feedline.datasets._load import builder, builder_from_directory, load
from feedline.datasets._parquet import parquet
from feedline.datasets._progress import disable_progress_bar, enable_progress_bar
from feedline.datasets._splits import Split, even_splits
from feedline.datasets._webdataset import webdataset

__all__ = [
    "ReadConfig",
    "Split",
    "as_numpy",
    "builder",
    "builder_from_directory",
    "csv",
    "decode",
    "disable_progress_bar",
    "enable_progress_bar",
    "even_splits",
    "features",
    "image_folder",
    "jsonl",
    "load",
    "parquet",
    "webdataset",
]

__getattr__ = _module_getattr(__name__)
