"""A dataset as JAX arrays."""

from typing import Any

import jax
import numpy as np
from numpy.typing import NDArray

from feedline._dataset import Dataset
from feedline._structure import ELEMENTS, lists_to_tuples
from feedline.errors import InvalidArgumentError, WrongTypeError
from feedline.feed._base import Feed, require_dense


def _place_of_each_leaf(sharding: Any, model: Any) -> list[Any]:
    """`sharding` is a prefix of the element's nest, as for `jax.device_put`."""

    def spread(place: Any, part: Any) -> Any:
        if not (place is None or isinstance(place, (jax.sharding.Sharding, jax.Device))):
            raise WrongTypeError(
                f"feed.jax: expected a Sharding or a Device, or a nest of them, got {place!r}"
            )
        return ELEMENTS.map(lambda _: [place], part)  # In a list, None is a leaf too.

    try:
        boxed = jax.tree.map(spread, lists_to_tuples(sharding), model, is_leaf=lambda x: x is None)
    except WrongTypeError:
        raise
    except ValueError:
        raise InvalidArgumentError(
            f"feed.jax: the shardings nest as {ELEMENTS.sketch(lists_to_tuples(sharding))}, and "
            f"the elements as {ELEMENTS.sketch(model)}"
        ) from None
    return [box[0] for box in ELEMENTS.flatten(boxed)]


def _platform(place: Any) -> str:
    if isinstance(place, jax.sharding.Sharding):
        place = next(iter(place.device_set))
    return str(jax.default_backend() if place is None else place.platform)


def _narrowed(array: NDArray[Any]) -> NDArray[Any]:
    """Unless told otherwise JAX cuts integers to 32 bits, and would wrap large ones silently."""
    if array.dtype.kind not in "iu" or array.itemsize < 8:
        return array
    narrow = array.astype(jax.dtypes.canonicalize_dtype(array.dtype), copy=False)
    if narrow is not array and (changed := narrow != array).any():
        raise InvalidArgumentError(
            f"feed.jax: {array[changed].flat[0]} does not fit the {narrow.dtype} that JAX makes of "
            f"{array.dtype}; cast it in a map, or set jax_enable_x64"
        )
    return narrow


class JaxFeed(Feed):
    """JAX keeps a NumPy array alive, and so out of the pool, for as long as it reads from it."""

    _name = "feed.jax"

    def __init__(self, dataset: Dataset, sharding: Any) -> None:
        require_dense(self._name, dataset)
        super().__init__(dataset)
        self._places = _place_of_each_leaf(sharding, dataset._model)
        self._ahead = int(any(_platform(place) != "cpu" for place in self._places))

    def _send(self, element: Any) -> Any:
        places = iter(self._places)
        return ELEMENTS.map(lambda leaf: self._put(leaf, next(places)), element)

    def _put(self, leaf: Any, place: Any) -> Any:
        if isinstance(leaf, bytes) or leaf.dtype == object:
            return leaf
        array = _narrowed(np.asarray(leaf))
        if not isinstance(place, jax.sharding.Sharding):
            return jax.device_put(array, place)
        shape = array.shape
        if shape and not place.is_fully_addressable:
            shape = (shape[0] * self._replicas, *shape[1:])
        try:
            place.shard_shape(shape)
        except (ValueError, IndexError):
            advice = (
                'use a batch size that does, with distribute(remainder="pad") or '
                "batch(drop_remainder=True) for the last batch"
                if shape
                else "batch the dataset, or give a nest with a sharding for each part"
            )
            raise InvalidArgumentError(
                f"feed.jax: an array of shape {shape} does not divide over the "
                f"{place.num_devices} devices of {place}; {advice}"
            ) from None
        if shape == array.shape:
            return jax.make_array_from_callback(shape, place, array.__getitem__)
        self._require_own_rows(place, shape, len(array))
        return jax.make_array_from_process_local_data(place, array, shape)

    def _require_own_rows(self, sharding: Any, shape: tuple[int, ...], rows: int) -> None:
        indexes = sharding.addressable_devices_indices_map(shape).values()
        spans = {index[0].indices(shape[0])[:2] for index in indexes}
        if (held := sum(stop - start for start, stop in spans)) != rows:
            raise InvalidArgumentError(
                f"feed.jax: distribute gives this process {rows} of {shape[0]} rows, but its "
                f"devices hold {held} under {sharding}; use as many replicas as there are "
                "processes with different rows"
            )
