"""`datasets.jsonl`."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from feedline import _convert, _core, _elements, _spec
from feedline._dataset import Dataset
from feedline._records import read_records
from feedline._tensor import Tensor
from feedline.datasets import _arguments
from feedline.errors import InvalidArgumentError, WrongTypeError


def jsonl(
    paths: Any,
    *,
    spec: Mapping[str, Any] | None = None,
    columns: str | Iterable[str] | None = None,
    dtype: Mapping[str, Any] | None = None,
    defaults: Mapping[str, Any] | None = None,
    sample_bytes: int | None = None,
    shuffle_files: bool = False,
    seed: int | None = None,
    num_parallel_reads: int | None = None,
) -> Dataset:
    """A dict for each line of JSON Lines files. An object is a dict, and a list a dimension.

    `paths` is a path, a pattern, or a list of them. The first lines are read now, to learn the
    fields and their types, unless `spec` gives those as a nested dict of dtypes or TensorSpecs.
    `columns`, `dtype` and `defaults` name a nested field as "outer.inner". docs/formats.md has
    the rules.
    """
    files = _arguments.files_of("jsonl", paths)
    if spec is None:
        schema = _survey(files, columns, {} if dtype is None else dtype, sample_bytes)
        given_types = list(dtype or ())
    elif any(each is not None for each in (columns, dtype, sample_bytes)):
        raise InvalidArgumentError(
            "jsonl: spec= says all that is read, so it takes no columns, dtype or sample_bytes"
        )
    else:
        schema = dict(_leaves_of(spec, ()))
        given_types = [".".join(keys) for keys in schema]
    fields = _arguments.fields_of("jsonl", schema, defaults, given_types)
    model = _arguments.model_of(schema)

    def parse_json(line: Tensor) -> Any:
        return _elements.assemble(model, map(Tensor, _core.parse_json_line(line._value, fields)))

    names = _arguments.in_order("jsonl", files, shuffle_files, seed)
    return read_records(names, "jsonl", num_parallel_reads=num_parallel_reads).map(parse_json)


def _survey(
    files: list[bytes], columns: str | Iterable[str] | None, dtype: Any, sample_bytes: Any
) -> dict[_arguments.Keys, _spec.PlainSpec]:
    if not isinstance(dtype, Mapping):
        raise WrongTypeError(f"jsonl: dtype must be a dict from names to dtypes, got {dtype!r}")
    found = _core.survey_json(
        files,
        _arguments.some_names("jsonl", "columns", columns) or [],
        {name: _arguments.dtype_number(each) for name, each in dtype.items()},
        _convert.to_optional_int(sample_bytes, "jsonl: sample_bytes"),
    )
    _arguments.require_known("jsonl", "dtype", dtype, [".".join(keys) for keys, _ in found])
    return {tuple(keys): spec for keys, spec in found}


def _leaves_of(
    spec: Any, keys: _arguments.Keys
) -> Iterator[tuple[_arguments.Keys, _spec.PlainSpec]]:
    if keys and isinstance(spec, _spec.TensorSpec):
        yield keys, _spec.to_plain(spec)
    elif keys and not isinstance(spec, Mapping):
        yield keys, (_arguments.dtype_number(spec), [])
    elif not isinstance(spec, Mapping) or not spec or not all(isinstance(x, str) for x in spec):
        raise WrongTypeError(f"jsonl: spec must be a dict with some names as keys, got {spec!r}")
    else:
        for key, inner in spec.items():
            yield from _leaves_of(inner, (*keys, key))
