"""What `inspect` finds out about one dataset."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from feedline._cli.survey import Count
from feedline._dataset import Dataset
from feedline._nested import DatasetSpec


@dataclass
class Field:
    name: str
    dtype: str
    shape: list[int | None] | None
    note: str = ""


@dataclass
class Description:
    format: str  # For programs.
    title: str  # For people.
    unit: str = "record"
    count: Count | None = None
    schema: list[Field] = field(default_factory=list)
    # Statements that leave the dataset in `ds`. They are run to get the first records.
    code: list[str] = field(default_factory=list)
    # Gives the records instead, where running the code would take long or tell less.
    dataset: Dataset | None = None
    details: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    error: str | None = None


def named_leaves(nest: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """With names as the readers take them: "outer.inner"."""
    if not isinstance(nest, (dict, tuple)):
        yield name, nest
        return
    keys = nest if isinstance(nest, dict) else getattr(nest, "_fields", range(len(nest)))
    for key, inner in zip(keys, nest.values() if isinstance(nest, dict) else nest, strict=True):
        yield from named_leaves(inner, f"{name}.{key}" if name else str(key))


def fields_of(element_spec: Any, name: str = "", note: str = "") -> Iterator[Field]:
    for full_name, spec in named_leaves(element_spec, name):
        if isinstance(spec, DatasetSpec):
            yield from fields_of(spec.element_spec, full_name, "in a nested dataset")
        elif spec is not None:
            layout = type(spec).__name__.removesuffix("TensorSpec").lower()
            shape = None if spec.shape.rank is None else spec.shape.as_list()
            yield Field(full_name or "value", spec.dtype.name, shape, layout or note)
