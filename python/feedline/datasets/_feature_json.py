"""Reads a features.json, in either dialect, and the files of class names beside it.

The older dialect has {"type", "content"} for a feature, with plain numbers and null for an unknown
size. The newer is a protocol buffer as JSON: {"pythonClassName", <kind>}, with camel-case keys,
numbers as strings, -1 for an unknown size, and no key for a value that is zero.
"""

import json
from pathlib import Path
from typing import Any

from feedline import _dtypes
from feedline._file_systems import reporting
from feedline._limits import get_limits
from feedline.datasets import features
from feedline.errors import ResourceExhaustedError

_NOT_CONTENT = ("pythonClassName", "description", "valueRange")
_DTYPES = {
    **{name: name for name in ("bool", "float16", "bfloat16", "float32", "float64", "string")},
    **{f"{sign}int{bits}": f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)},
    "object": "string",
}


class _Content:
    """The arguments of one feature, whichever dialect they are in."""

    def __init__(self, node: dict[str, Any]) -> None:
        if "type" in node:
            self.class_name, self.is_proto = node["type"], bool(node.get("proto_cls"))
            fields = node["content"]
        else:
            (kind,) = (key for key in node if key not in _NOT_CONTENT)
            self.class_name, self.is_proto = node["pythonClassName"], kind != "jsonFeature"
            fields = node[kind] if self.is_proto else node[kind]["json"]
        self.fields: dict[str, Any] = json.loads(fields) if isinstance(fields, str) else fields

    def get(self, name: str) -> Any:
        first, *rest = name.split("_")
        return self.fields.get(name, self.fields.get(first + "".join(map(str.title, rest))))

    @property
    def shape(self) -> tuple[int | None, ...]:
        shape = self.fields["shape"]
        return tuple(map(_size, shape.get("dimensions", ()) if self.is_proto else shape))

    def image_shape(self, outer_axes: int = 0) -> tuple[int | None, ...]:
        if len(shape := self.shape) <= outer_axes:
            raise ValueError(f"the shape {shape} has no channels")
        return shape

    @property
    def dtype(self) -> _dtypes.DType:
        return _dtypes.as_dtype(_DTYPES[self.get("dtype") or "uint8"])

    @property
    def tensor(self) -> dict[str, Any]:
        encoding = (self.get("encoding") or "none").lower()
        if encoding not in ("none", "bytes", "zlib"):
            raise ValueError(f"there is no encoding {encoding!r}")
        optional = bool(self.get("optional"))
        return {
            "shape": self.shape,
            "dtype": self.dtype,
            "encoding": encoding,
            "optional": optional,
        }


def _size(value: Any) -> int | None:
    size = -1 if value is None else int(value)
    if not -1 <= size < 2**63:
        raise ValueError(f"{size} is not a size")
    return None if size == -1 else size


def read_features(node: Any, folder: Path, stem: str = "", depth: int = 0) -> Any:
    """`stem` starts the name of the feature's own files. Bad JSON raises a built-in error."""
    if depth > (limit := get_limits()["nesting"]):
        raise ResourceExhaustedError(f"the features in '{folder}' nest more than {limit} deep")
    content = _Content(node)
    kind = content.class_name.rpartition(".")[2]
    if not content.class_name.startswith("tensorflow_datasets.core.features."):
        return features._Unknown(f"a {content.class_name}")
    if kind == "FeaturesDict":
        children = content.fields.get("features", {}) if content.is_proto else content.fields
        prefix = f"{stem}-" if stem else ""
        return features.FeaturesDict(
            {
                name: read_features(child, folder, prefix + name.replace("/", "."), depth + 1)
                for name, child in children.items()
            }
        )
    if kind in ("Sequence", "Dataset"):
        inner = read_features(content.fields["feature"], folder, stem, depth + 1)
        return getattr(features, kind)(inner, _size(content.fields.get("length", 0)))
    if content.get("use_encoder"):
        return features._Unknown("text with a built-in tokenizer")
    if (dtype := content.get("dtype")) and dtype not in _DTYPES:
        return features._Unknown(f"a tensor of {dtype}")
    return _read_leaf(kind, content, folder / f"{stem}.labels.txt")


def _read_leaf(kind: str, content: _Content, names_file: Path) -> features.FeatureConnector:
    match kind:
        case "Tensor":
            return features.Tensor(**content.tensor)
        case "Scalar":
            return features.Scalar(content.dtype, optional=bool(content.get("optional")))
        case "Text":
            return features.Text(optional=bool(content.get("optional")))
        case "BBoxFeature":
            return features.BBoxFeature()
        case "ClassLabel":
            return _class_label(content.get("num_classes"), names_file)
        case "Audio":
            rate, is_lazy = _size(content.get("sample_rate")), bool(content.get("lazy_decode"))
            return features.Audio(sample_rate=rate, lazy_decode=is_lazy, **content.tensor)
        case "Image":
            return features.Image(shape=content.image_shape(), dtype=content.dtype)
        case "LabeledImage":
            count = (content.get("label") or {}).get("numClasses", content.get("labels"))
            labels = _class_label(count, names_file)
            shape = content.image_shape()
            return features.LabeledImage(labels=labels, shape=shape, dtype=content.dtype)
        case "Video":
            return features.Video(content.image_shape(outer_axes=1), content.dtype)
        case "Translation":
            return features.Translation(map(str, content.fields["languages"]))
        case "TranslationVariableLanguages":
            return features.TranslationVariableLanguages(content.get("languages"))
    return features._Unknown(f"a {content.class_name}")


def _class_label(num_classes: Any, names_file: Path) -> features.ClassLabel:
    count = _size(num_classes)
    if not names_file.is_file():
        return features.ClassLabel(num_classes=count)
    with reporting(f"read '{names_file}'"):
        lines = names_file.read_text(encoding="utf-8").split("\n")
    names = [name for line in lines if (name := line.strip())]
    if count not in (None, len(names)):
        raise ValueError(f"it has {count} classes, but '{names_file.name}' names {len(names)}")
    return features.ClassLabel(names=names)
