"""Ready-made datasets, as in `tensorflow_datasets`."""

from feedline._missing import module_getattr as _module_getattr
from feedline.datasets._csv import csv
from feedline.datasets._load import load

__all__ = ["csv", "load"]

__getattr__ = _module_getattr(__name__)
