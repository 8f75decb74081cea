"""Ops that call a function many times. Inside a traced function they are native."""

from collections.abc import Callable
from typing import Any

from feedline import _batching, _convert, _core, _dtypes, _elements, _spec
from feedline._composite import CompositeSpec
from feedline._functions import branches, carried, context
from feedline._ops import array, create
from feedline._ops.apply import ensure_shape
from feedline._ops.tensor_array import TensorArray
from feedline._spec import PlainSpec, TensorShape, TensorSpec
from feedline._structure import GENERAL
from feedline._tensor import Tensor
from feedline.errors import InvalidArgumentError, OpError, UnimplementedError, WrongTypeError


def _values_of(nest: Any) -> list[_core.Value]:
    return [_convert.to_value(leaf) for leaf in _elements.expand(GENERAL.flatten(nest))]


def _model_of(nest: Any) -> Any:
    return GENERAL.map(_elements.leaf_model, nest)


def _assemble(model: Any, values: list[_core.Value]) -> Any:
    tensors = map(Tensor, values)
    return GENERAL.map(lambda leaf: _elements.take_leaf(leaf, tensors), model)


def _trace(
    function: Callable[[Any], Any], model: Any, spec: list[PlainSpec], users: list[Any]
) -> tuple[_core.Function, Any]:
    """Also gives the model of its result. `function` calls the `users` functions."""
    return branches.record(
        lambda: _core.Trace.begin("turn", spec),
        lambda arguments: function(_assemble(model, arguments)),
        lambda recorder, result: (recorder.finish(_values_of(result)), _model_of(result)),
        inner=users,
    )


def _as_variables(given: Any, before: Any) -> Any:
    """What the body gave, nested like the variables before it and with their dtypes."""

    def convert(leaf: Any, old: Any) -> Any:
        if not isinstance(old, Tensor) or _elements.leaf_model(leaf) is not ...:
            return leaf
        tensor = Tensor(_convert.to_value(leaf, old.dtype))
        if tensor.dtype is not old.dtype:
            raise WrongTypeError(f"a {old.dtype.name} variable becomes {tensor.dtype.name}")
        return tensor

    try:
        variables = given if isinstance(given, (list, tuple)) else [given]
        GENERAL.require_same(before, variables, check_types=False)
        return GENERAL.pack(before, list(map(convert, *map(GENERAL.flatten, (variables, before)))))
    except OpError as error:
        raise type(error)(f"while_loop: the body must give the next variables: {error}") from None


def _invariants(variables: Any, invariants: Any) -> list[TensorShape | None]:
    """For each leaf. One that is not a plain tensor has none."""
    leaves = GENERAL.flatten(variables)
    shapes = [None] * len(leaves) if invariants is None else GENERAL.flatten(invariants)
    if len(shapes) != len(leaves):
        raise InvalidArgumentError("while_loop: shape_invariants must be nested like loop_vars")
    return [
        TensorShape(shape.shape if isinstance(shape, TensorSpec) else shape)
        if shape is not None and isinstance(leaf, Tensor)
        else None
        for leaf, shape in zip(leaves, shapes, strict=True)
    ]


def _keeping_to(invariants: list[TensorShape | None], variables: Any) -> Any:
    def ensure(leaf: Any, shape: TensorShape | None) -> Any:
        if shape is not None and not shape.is_compatible_with(leaf.shape):
            raise InvalidArgumentError(
                f"while_loop: a variable of shape {leaf.shape} has the invariant {shape}"
            )
        return leaf if shape is None else Tensor(ensure_shape(leaf._value, shape))

    return GENERAL.pack(variables, list(map(ensure, GENERAL.flatten(variables), invariants)))


def _loop_spec(variables: Any, invariants: list[TensorShape | None]) -> list[PlainSpec]:
    spec = []
    for leaf, shape in zip(GENERAL.flatten(variables), invariants, strict=True):
        if shape is None:
            spec += carried.spec_of(_values_of(leaf))
        else:
            spec.append(_spec.to_plain(TensorSpec(shape, leaf.dtype)))
    return spec


def _native_loop(
    test: Callable[[Any], Any],
    step: Callable[[Any], Any],
    variables: Any,
    spec: list[PlainSpec],
    users: list[Any],
) -> Any:
    model = _model_of(variables)
    while True:
        body, given = _trace(step, model, spec, users)
        leaves = map(_elements.common_leaf, GENERAL.flatten(model), GENERAL.flatten(given))
        covering = GENERAL.pack(model, list(leaves)), carried.covering(spec, body.spec)
        if covering == (model, spec):
            break
        model, spec = covering
    condition, _ = _trace(test, model, spec, users)
    inputs = [*_values_of(variables), *_core.captures_of(condition), *_core.captures_of(body)]
    results = _core.apply("while_loop", inputs, condition=condition, body=body, ordinal=0)
    return _assemble(model, results)


def while_loop(
    cond: Callable[..., Any],
    body: Callable[..., Any],
    loop_vars: Any,
    shape_invariants: Any = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    maximum_iterations: Any = None,
    name: str | None = None,
) -> Any:
    """Replaces `loop_vars` with `body(*loop_vars)` for as long as `cond(*loop_vars)` is true.

    A variable may change its shape, within its entry of `shape_invariants` if it has one.
    """
    if not callable(cond) or not callable(body):
        raise WrongTypeError("while_loop: cond and body must be functions")
    if not isinstance(loop_vars, (list, tuple)) or not loop_vars:
        raise WrongTypeError(f"while_loop: loop_vars must list some values, got {loop_vars!r}")

    def is_plain(leaf: Any) -> bool:
        return not isinstance(leaf, TensorArray) and _elements.leaf_model(leaf) is ...

    variables = GENERAL.map(lambda x: Tensor(_convert.to_value(x)) if is_plain(x) else x, loop_vars)
    invariants = _invariants(variables, shape_invariants)
    variables = _keeping_to(invariants, variables)
    # The turns that are left come first in the state, if there is a limit.
    left = [] if maximum_iterations is None else [Tensor(_convert.to_value(maximum_iterations))]
    if left and left[0].shape.rank not in (0, None):
        raise InvalidArgumentError("while_loop: maximum_iterations must be a scalar")

    def test(state: Any) -> Any:
        verdict = Tensor(_convert.to_value(cond(*state[1])))
        return verdict & (state[0][0] > 0) if left else verdict

    def step(state: Any) -> Any:
        given = _as_variables(body(*state[1]), state[1])
        return [count - 1 for count in state[0]], _keeping_to(invariants, given)

    state = left, variables
    has_arrays = any(isinstance(leaf, TensorArray) for leaf in GENERAL.flatten(variables))
    if context.local.attempts and not has_arrays:
        spec = carried.spec_of(_values_of(left)) + _loop_spec(variables, invariants)
        return _native_loop(test, step, state, spec, [cond, body])[1]
    while not (verdict := test(state))._value.is_symbolic:
        if not _core.cond_choice(verdict._value):
            return state[1]
        state = step(state)
    raise context.untraceable("carries a TensorArray through a loop of traced length")


def _conform(result: Any, signature: Any) -> Any:
    def conform(leaf: Any, wanted: Any) -> Tensor:
        dtype = _dtypes.as_dtype(wanted.dtype if isinstance(wanted, TensorSpec) else wanted)
        value = _convert.to_value(leaf, dtype)
        if value.dtype != dtype._number:
            raise WrongTypeError(f"expected {dtype.name}, got {Tensor(value).dtype.name}")
        return Tensor(
            ensure_shape(value, wanted.shape) if isinstance(wanted, TensorSpec) else value
        )

    try:
        GENERAL.require_same(signature, result, check_types=False)
        return GENERAL.pack(signature, [*map(conform, *map(GENERAL.flatten, (result, signature)))])
    except OpError as error:
        raise type(error)(f"map_fn: a result does not fit fn_output_signature: {error}") from None


def _no_rows(wanted: Any) -> Tensor:
    spec = wanted if isinstance(wanted, TensorSpec) else TensorSpec([], wanted)
    return create.zeros(
        [0, *(size or 0 for size in (spec.shape if spec.shape.rank else ()))], spec.dtype
    )


def _unboxed_row(whole: CompositeSpec, box: Tensor) -> Any:
    """As users see it: a row of a ragged tensor is a plain one."""
    spec = whole._with_shape(whole.shape[1:])
    return spec._from_components(spec._unboxed(box)._components())


def map_fn(
    fn: Callable[[Any], Any],
    elems: Any,
    dtype: Any = None,
    parallel_iterations: int | None = None,
    back_prop: bool = True,
    swap_memory: bool = False,
    infer_shape: bool = True,
    name: str | None = None,
    fn_output_signature: Any = None,
) -> Any:
    """Stacks the results of `fn` on each row of a tensor, or of a nest of tensors.

    The results must be dense, and all of one shape.
    """
    if not callable(fn):
        raise WrongTypeError(f"map_fn: fn must be a function, got {fn!r}")
    signature = dtype if fn_output_signature is None else fn_output_signature
    if any(_elements.leaf_model(leaf) is not ... for leaf in GENERAL.flatten(signature)):
        raise UnimplementedError(f"map_fn: fn_output_signature={signature!r} is not supported")
    wholes = GENERAL.flatten(_model_of(elems))
    inputs = _values_of(GENERAL.map(_batching.box_rows, elems))
    if not inputs or any(value.dims == [] for value in inputs):
        raise InvalidArgumentError("map_fn: elems must be tensors that have rows")

    def call(rows: list[Tensor]) -> Any:
        leaves = [
            row if whole is ... else _unboxed_row(whole, row)
            for row, whole in zip(rows, wholes, strict=True)
        ]
        result = fn(GENERAL.pack(elems, leaves))
        if any(_elements.leaf_model(leaf) is not ... for leaf in GENERAL.flatten(result)):
            raise UnimplementedError("map_fn: the results must be dense tensors")
        return result if signature is None else _conform(result, signature)

    if context.local.attempts:
        spec = [(value.dtype, None if value.dims is None else value.dims[1:]) for value in inputs]
        body, model = _trace(call, [...] * len(inputs), spec, [fn])
        captures = _core.captures_of(body)
        attributes = {"body": body, "captures": len(captures), "ordinal": 0}
        return _assemble(model, _core.apply("map_rows", inputs + captures, **attributes))

    tensors = list(map(Tensor, inputs))
    if len(lengths := {len(each) for each in tensors}) > 1:
        raise InvalidArgumentError(f"map_fn: the inputs have {sorted(lengths)} rows")
    results = [call(list(rows)) for rows in zip(*tensors, strict=True)]
    if not results:
        like_rows = GENERAL.pack(elems, [TensorSpec(x.shape[1:], x.dtype) for x in tensors])
        return GENERAL.map(_no_rows, like_rows if signature is None else signature)
    columns = zip(*map(GENERAL.flatten, results), strict=True)
    try:
        return GENERAL.pack(results[0], [array.stack(list(column)) for column in columns])
    except OpError as error:
        raise type(error)(f"map_fn: the results must all have one shape: {error}") from None
