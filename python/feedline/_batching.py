"""What batch, unbatch and padded_batch need beyond their stages.

The engine stacks and splits only tensors. So a composite value is put in a box, which is a string,
by a native map before the stage, and taken out by one after it.
"""

from collections.abc import Callable, Mapping
from typing import Any

from feedline import _convert, _core, _dtypes, _elements
from feedline._composite import Composite
from feedline._spec import TensorShape
from feedline._structure import ELEMENTS
from feedline._tensor import Tensor
from feedline.errors import OpError, WrongTypeError

Planned = tuple[_core.Plan, Any]  # With its model.


def map_leaves(name: str, source: Planned, function: Callable[..., Any], *more: Any) -> Planned:
    """Maps `function` over the leaves of each element, and of the nests in `more`."""
    plan, model = source
    recorder = _core.Trace.begin(name, plan.spec)
    try:
        element = _elements.assemble(model, map(Tensor, recorder.arguments()))
        pairs = zip(ELEMENTS.flatten(model), ELEMENTS.flatten(element), strict=True)
        own = [leaf if spec is ... else spec._for_boxing(leaf) for spec, leaf in pairs]
        leaves = map(function, own, *map(ELEMENTS.flatten, more))
        result = ELEMENTS.pack(model, list(leaves))
        traced = recorder.finish([leaf._value for leaf in _elements.components_of(result)])
    finally:
        recorder.abandon()
    return plan.map(traced, None), _elements.model_of(result)


def box(leaf: Any) -> Any:
    return leaf._boxed() if isinstance(leaf, Composite) else leaf


def box_rows(leaf: Any) -> Any:
    return leaf._boxed_rows() if isinstance(leaf, Composite) else leaf


def boxed(plan: _core.Plan, model: Any, how: Callable[[Any], Any]) -> Planned:
    """`how` is box() or box_rows()."""
    return (
        map_leaves("box", (plan, model), how) if _elements.has_composites(model) else (plan, model)
    )


def unbox_batches(batches: _core.Plan, row_model: Any) -> Planned:
    """`batches` gives batches of boxes, whose contents are like `row_model`."""
    if not _elements.has_composites(row_model):
        return batches, row_model

    def unbox(leaf: Tensor, row: Any) -> Any:
        return leaf if row is ... else row._with_shape(leaf.shape + row.shape)._unboxed(leaf)

    return map_leaves("unbox", (batches, ELEMENTS.map(lambda _: ..., row_model)), unbox, row_model)


def batch(plan: _core.Plan, model: Any, size: _core.Count, drop_remainder: bool) -> Planned:
    return unbox_batches(boxed(plan, model, box)[0].batch(size, drop_remainder), model)


def unbox_rows(rows: _core.Plan, model: Any) -> Planned:
    """`rows` gives the rows of elements like `model`, after box_rows()."""
    if not _elements.has_composites(model):
        return rows, model

    def unbox(leaf: Tensor, whole: Any) -> Any:
        return leaf if whole is ... else whole._with_shape(whole.shape[1:])._unboxed(leaf)

    return map_leaves("unbox", (rows, ELEMENTS.map(lambda _: ..., model)), unbox, model)


def unbatch(plan: _core.Plan, model: Any) -> Planned:
    return unbox_rows(boxed(plan, model, box_rows)[0].unbatch(), model)


def around_rows(
    plan: _core.Plan, model: Any, stage: Callable[[_core.Plan], _core.Plan], *, adds_one: bool
) -> Planned:
    """Applies a stage that picks rows of each batch, and perhaps adds a last component."""

    def unbox(leaf: Tensor, whole: Any) -> Any:
        return (
            leaf if whole is ... else whole._with_shape(leaf.shape + whole.shape[1:])._unboxed(leaf)
        )

    boxes, boxed_model = boxed(plan, model, box_rows)
    if adds_one:
        model, boxed_model = (model, ...), (boxed_model, ...)
    return map_leaves("unbox", (stage(boxes), boxed_model), unbox, model)


def per_component(model: Any, given: Any, what: str) -> list[Any]:
    """The parts of `given` that lie where the model has leaves. None stands for all below it."""
    if given is None or not ELEMENTS.is_nested(model):
        return [given] * len(ELEMENTS.flatten(model))
    if isinstance(model, Mapping):
        fits = isinstance(given, Mapping) and set(given) == set(model)
        keys = sorted(model)
    else:
        keys = list(range(len(model or ())))
        fits = isinstance(given, (tuple, list)) and len(given) == len(keys)
    if not fits:
        raise WrongTypeError(f"{what} must nest like {ELEMENTS.sketch(model)}, got {given!r}")
    return [part for key in keys for part in per_component(model[key], given[key], what)]


def _padded_dims(shape: Any) -> list[int] | None:
    if shape is None or (isinstance(shape, TensorShape) and shape.rank is None):
        return None
    is_scalar = not hasattr(shape, "__len__") or getattr(shape, "ndim", None) == 0
    dims = [shape] if is_scalar else shape
    return [-1 if dim is None else _convert.to_int(dim, "a padded dimension") for dim in dims]


def _padding_value(value: Any, dtype: int) -> _core.Value | None:
    if value is None:
        return None
    return Tensor(_convert.to_value(value, _dtypes.by_number(dtype)))._concrete(
        "pads with a tensor"
    )


def padding(
    plan: _core.Plan, model: Any, shapes: Any, values: Any, stage: str = "padded_batch"
) -> tuple[list[list[int] | None], list[_core.Value | None]]:
    """The arguments of padded_batch, for each component."""
    try:
        if _elements.has_composites(model):
            raise WrongTypeError(
                "it pads only tensors: use batch, or first map sparse.to_dense, a ragged "
                "tensor's to_tensor, or identity over the rows of one"
            )
        if not isinstance(values, (tuple, list, Mapping)):
            values = ELEMENTS.map(lambda _: values, model)
        dims = [_padded_dims(shape) for shape in per_component(model, shapes, "padded_shapes")]
        given = per_component(model, values, "padding_values")
        return dims, [_padding_value(x, spec[0]) for x, spec in zip(given, plan.spec, strict=True)]
    except OpError as error:
        raise type(error)(f"{stage}: {error}") from None
