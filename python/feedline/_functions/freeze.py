"""Makes a function that runs as Python see its names as tracing would have."""

import dis
import functools
from collections.abc import Callable
from types import CellType, FunctionType, MethodType
from typing import Any

from feedline._functions.inspection import nested_code

_UNBOUND = object()


class _FrozenGlobals(dict[str, Any]):
    """A copy of some of a module's globals. Any other name is looked up live."""

    def __init__(self, live: dict[str, Any], names: set[str]) -> None:
        # Python reads the dunders straight from the dict. A full copy would keep everything alive.
        super().__init__(
            item for item in list(live.items()) if item[0] in names or item[0][:2] == "__"
        )
        self.live = live

    def __missing__(self, name: str) -> Any:
        return self.live[name]


def freeze_bindings(function: Callable[..., Any]) -> Callable[..., Any]:
    """A copy in which each outer name that `function` never assigns keeps its present value."""
    if isinstance(function, functools.partial):
        return functools.partial(
            freeze_bindings(function.func), *function.args, **function.keywords
        )
    if isinstance(function, MethodType):
        return MethodType(freeze_bindings(function.__func__), function.__self__)
    if not isinstance(function, FunctionType):
        return function

    code = function.__code__
    assigned_cells = _names(function, "STORE_DEREF", "DELETE_DEREF")
    closure = tuple(
        cell if name in assigned_cells else _frozen_cell(cell)
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True)
    )
    frozen_globals = _FrozenGlobals(function.__globals__, _names(function, "LOAD_GLOBAL"))
    copy = FunctionType(code, frozen_globals, function.__name__, function.__defaults__, closure)
    copy.__kwdefaults__ = function.__kwdefaults__
    assigned_globals = _names(function, "STORE_GLOBAL", "DELETE_GLOBAL")
    return _sharing(assigned_globals, frozen_globals, copy) if assigned_globals else copy


def _names(function: FunctionType, *opnames: str) -> set[str]:
    return {
        instruction.argval
        for code in nested_code(function.__code__)
        for instruction in dis.get_instructions(code)
        if instruction.opname in opnames
    }


def _frozen_cell(cell: CellType) -> CellType:
    try:
        return CellType(cell.cell_contents)
    except ValueError:  # It is not bound yet.
        return cell


def _sharing(names: set[str], frozen: _FrozenGlobals, function: FunctionType) -> Callable[..., Any]:
    """Keeps `names` the same in the copy and the module: storing a global calls no hook."""
    agreed = {name: frozen.get(name, _UNBOUND) for name in names}

    def pass_changes(source: dict[str, Any], target: dict[str, Any]) -> None:
        for name in names:
            value = source.get(name, _UNBOUND)
            if value is not agreed[name] and value is not _UNBOUND:
                target[name] = agreed[name] = value

    def call(*args: Any, **kwargs: Any) -> Any:
        pass_changes(frozen.live, frozen)
        try:
            return function(*args, **kwargs)
        finally:
            pass_changes(frozen, frozen.live)

    vars(call)["without_sharing"] = function  # For a worker, which has no such module.
    return call
