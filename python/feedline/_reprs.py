"""The parts of the `repr` of datasets and iterators. They read no data, and are short."""

from typing import TYPE_CHECKING, Any

from feedline import _core
from feedline._credentials import hide_credentials
from feedline._spec import TensorSpec
from feedline._structure import ELEMENTS

if TYPE_CHECKING:
    from feedline._dataset import Dataset

_LONGEST = 300
_INFINITE_CARDINALITY = -1


class _Bare(str):
    """In a container's `repr`, it has no quotes."""

    def __repr__(self) -> str:
        return str(self)


def shortened(text: str) -> str:
    text = hide_credentials(text)
    return text if len(text) <= _LONGEST else f"{text[:_LONGEST]}..."


def _leaf(spec: Any) -> Any:
    if not isinstance(spec, TensorSpec):
        return spec
    dims = "..." if spec.shape.rank is None else ", ".join(map(str, spec.shape.as_list()))
    return _Bare(f"{spec.dtype.name}[{dims}]")


def dataset(dataset: "Dataset") -> str:
    known = dataset._plan.cardinality
    length = known if known >= 0 else "endless" if known == _INFINITE_CARDINALITY else "unknown"
    element = shortened(repr(ELEMENTS.map(_leaf, dataset.element_spec)))
    return f"{_core.outline(dataset._plan)}, length={length}, element={element}"


def place(plan: _core.Plan, received: int, is_at_end: bool, is_closed: bool) -> str:
    total = f" of {plan.cardinality}" if plan.cardinality >= 0 else ""
    return f"at {received}{total}{', ended' if is_at_end else ', closed' if is_closed else ''}"
