"""The messages that TFRecord files hold, as in `tf.train`. They need no protobuf package."""

from feedline._missing import module_getattr as _module_getattr
from feedline.train._lists import BytesList, FloatList, Int64List
from feedline.train._records import (
    Example,
    Feature,
    FeatureList,
    FeatureLists,
    Features,
    SequenceExample,
)

__all__ = [
    "BytesList",
    "Example",
    "Feature",
    "FeatureList",
    "FeatureLists",
    "Features",
    "FloatList",
    "Int64List",
    "SequenceExample",
]

__getattr__ = _module_getattr(__name__)
