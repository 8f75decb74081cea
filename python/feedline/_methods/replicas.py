"""`Dataset.distribute`."""

from typing import TYPE_CHECKING, Any

from feedline import _batching, _convert, _core, _dtypes, _elements, _groups
from feedline.errors import InvalidArgumentError

if TYPE_CHECKING:
    from feedline._dataset import Dataset


def _place(num_replicas: Any, rank: Any) -> tuple[int, int]:
    count = _convert.to_optional_int(num_replicas, "distribute: num_replicas")
    own = _convert.to_optional_int(rank, "distribute: rank")
    if count is not None and (own is not None or count <= 1):
        return count, own or 0
    processes, process = _groups.default_place()
    if count not in (None, processes):
        raise InvalidArgumentError(
            f"distribute: num_replicas is {count}, but this is one of {processes} processes, "
            "so give rank too"
        )
    return processes, process if own is None else own


def _is_first(name: str, value: Any, first: str, second: str) -> bool:
    if not isinstance(value, str) or value not in (first, second):
        raise InvalidArgumentError(
            f"distribute: {name} must be {first!r} or {second!r}, got {value!r}"
        )
    return value == first


def ends_with_mask(plan: _core.Plan, model: Any) -> bool:
    """Whether elements still have the form `(batch, mask)`."""
    is_pair = type(model) is tuple and len(model) == 2 and model[1] is ...
    return is_pair and plan.spec[-1] == (_dtypes.as_dtype("bool")._number, [-1])


def distribute(
    self: "Dataset",
    num_replicas: Any = None,
    rank: Any = None,
    *,
    remainder: str,
    by: str = "batch",
    mask_errors: bool = False,
) -> "Dataset":
    """This replica's rows of each batch, in as many steps as every other replica takes.

    Args:
        num_replicas, rank: by default from torch.distributed, JAX, or WORLD_SIZE and RANK.
        remainder: "pad" yields `(batch, mask)`, where the mask marks the real rows. "drop" yields
            `batch` and drops short ones; the batch size must divide.
        by: with "batch", the replicas' rows joined are the undistributed batch. With "source",
            each replica reads its own files or records, and so repeats no work above a barrier.
        mask_errors: whether a row that fails is masked, and counted in `stats()` as a fault.
    """
    pads = _is_first("remainder", remainder, "pad", "drop")
    by_source = not _is_first("by", by, "batch", "source")
    place = _place(num_replicas, rank)

    def divide(plan: _core.Plan) -> _core.Plan:
        return _core.distribute(plan, *place, pads, by_source, bool(mask_errors))

    if _elements.has_composites(self._model):
        plan, model = _batching.around_rows(self._plan, self._model, divide, adds_one=pads)
    else:
        plan, model = divide(self._plan), (self._model, ...) if pads else self._model
    dataset = self._then(plan, model)
    dataset._is_masked = pads
    return dataset
