"""What each part of an example is, as in `tfds.features`. These are what `info.features` holds."""

from collections import abc as _abc
from typing import Any as _Any

from feedline import _dtypes
from feedline._missing import module_getattr as _module_getattr
from feedline._structure import ELEMENTS as _ELEMENTS
from feedline.errors import InvalidArgumentError as _InvalidArgumentError

__all__ = [
    "Audio",
    "BBoxFeature",
    "ClassLabel",
    "Dataset",
    "FeatureConnector",
    "FeaturesDict",
    "Image",
    "LabeledImage",
    "Scalar",
    "Sequence",
    "Tensor",
    "Text",
    "Translation",
    "TranslationVariableLanguages",
    "Video",
]

_Shape = tuple[int | None, ...]


class FeatureConnector:
    """`shape` and `dtype` are those of the decoded value, nested as it is."""

    shape: _Any
    dtype: _Any

    @property
    def tf_dtype(self) -> _Any:
        return self.dtype

    @property
    def np_dtype(self) -> _Any:
        return _ELEMENTS.map(lambda dtype: dtype.as_numpy_dtype, self.dtype)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(shape={self.shape}, dtype={self.dtype.name})"


class Tensor(FeatureConnector):
    """`encoding` is "none", "bytes" or "zlib". An `optional` one reads as its least if absent."""

    def __init__(
        self, *, shape: _Shape, dtype: _Any, encoding: str = "none", optional: bool = False
    ) -> None:
        self.shape, self.dtype = tuple(shape), _dtypes.as_dtype(dtype)
        self.encoding, self.optional = encoding, optional


class Scalar(Tensor):
    def __init__(self, dtype: _Any, *, optional: bool = False) -> None:
        super().__init__(shape=(), dtype=dtype, optional=optional)


class Text(Tensor):
    def __init__(self, *, optional: bool = False) -> None:
        super().__init__(shape=(), dtype=_dtypes.string, optional=optional)


class BBoxFeature(Tensor):
    def __init__(self) -> None:
        super().__init__(shape=(4,), dtype=_dtypes.float32)


class Audio(Tensor):
    """With `lazy_decode`, an audio file is stored instead of its samples."""

    def __init__(
        self, *, sample_rate: int | None = None, lazy_decode: bool = False, **tensor: _Any
    ) -> None:
        super().__init__(**tensor)
        self.sample_rate, self.lazy_decode = sample_rate, lazy_decode


class ClassLabel(Tensor):
    """Classes with no names go by their numbers."""

    def __init__(
        self, *, num_classes: int | None = None, names: _abc.Iterable[str] | None = None
    ) -> None:
        super().__init__(shape=(), dtype=_dtypes.int64)
        self._names = list(names or ())
        self._numbers = {name: number for number, name in enumerate(self._names)}
        self.num_classes = len(self._names) or num_classes

    @property
    def names(self) -> list[str]:
        return list(self._names) or [str(number) for number in range(self.num_classes or 0)]

    def int2str(self, int_value: _Any) -> str:
        number = int(int_value)
        if self._names:
            return self._names[number]
        if not 0 <= number < (self.num_classes or 0):
            raise _InvalidArgumentError(f"{number} is not one of {self.num_classes} classes")
        return str(number)

    def str2int(self, str_value: str) -> int:
        return self._numbers[str_value] if self._names else int(self.int2str(str_value))

    def __repr__(self) -> str:
        return f"ClassLabel(shape=(), dtype=int64, num_classes={self.num_classes})"


class Image(FeatureConnector):
    def __init__(self, *, shape: _Shape = (None, None, 3), dtype: _Any = _dtypes.uint8) -> None:
        self.shape, self.dtype = tuple(shape), _dtypes.as_dtype(dtype)


class LabeledImage(Image):
    """A class for each pixel."""

    def __init__(self, *, labels: ClassLabel, **image: _Any) -> None:
        super().__init__(**image)
        self._labels, self.num_classes = labels, labels.num_classes

    @property
    def names(self) -> list[str]:
        return self._labels.names


class FeaturesDict(FeatureConnector, _abc.Mapping[str, _Any]):
    def __init__(self, feature_dict: _abc.Mapping[str, FeatureConnector]) -> None:
        self._features = dict(feature_dict)
        self.shape = {name: feature.shape for name, feature in self.items()}
        self.dtype = {name: feature.dtype for name, feature in self.items()}

    def __getitem__(self, name: str) -> _Any:
        return self._features[name]

    def __iter__(self) -> _abc.Iterator[str]:
        return iter(self._features)

    def __len__(self) -> int:
        return len(self._features)

    def __repr__(self) -> str:
        lines = "".join(f"\n{name!r}: {self[name]!r}," for name in sorted(self))
        return f"{type(self).__name__}({{" + lines.replace("\n", "\n    ") + "\n})"


class Translation(FeaturesDict):
    def __init__(self, languages: _abc.Iterable[str]) -> None:
        self.languages = sorted(languages)
        super().__init__({language: Text() for language in self.languages})


class Sequence(FeatureConnector):
    """Puts an axis before every tensor of `feature`, whose items and attributes it offers too."""

    def __init__(self, feature: _Any, length: int | None = None) -> None:
        self.feature, self.length = feature, length
        self.shape, self.dtype = self._lengthened(feature.shape), feature.dtype

    def _lengthened(self, shape: _Any) -> _Any:
        if isinstance(shape, dict):
            return {name: self._lengthened(inner) for name, inner in shape.items()}
        return None if shape is None else (self.length, *shape)

    def __getitem__(self, name: str) -> _Any:
        return self.feature[name]

    def __contains__(self, name: str) -> bool:
        return name in self.feature

    def __getattr__(self, name: str) -> _Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self.feature, name)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.feature!r})"


class Video(Sequence):
    def __init__(self, shape: _Shape, dtype: _Any = _dtypes.uint8) -> None:
        super().__init__(Image(shape=shape[1:], dtype=dtype), shape[0])


class TranslationVariableLanguages(Sequence):
    def __init__(self, languages: _abc.Iterable[str] | None = None) -> None:
        super().__init__(FeaturesDict({"language": Text(), "translation": Text()}))
        self.languages = sorted(languages or ()) or None


class Dataset(Sequence):
    """The steps of an episode. They are read as a nested dataset."""


class _Unknown(FeatureConnector):
    """A feature that only its author's code can decode. The rest of the example stays readable."""

    def __init__(self, description: str) -> None:
        self.shape, self.dtype, self.description = None, None, description

    def __repr__(self) -> str:
        return f"<{self.description}>"


__getattr__ = _module_getattr(__name__)
