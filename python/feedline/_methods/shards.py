"""What the `reader_func` of `load` and `snapshot` is given."""

from collections.abc import Callable
from typing import Any

from feedline._dataset import Dataset, _require_dataset
from feedline._tensor import Tensor
from feedline.errors import UnimplementedError


class _Shards:
    """Stands for a dataset of shards. It holds their numbers, so no shard is ever in memory."""

    def __init__(self, numbers: Dataset, open_shard: Callable[[Tensor], Dataset]) -> None:
        self._numbers, self._open_shard = numbers, open_shard

    def _reading(self, function: Callable[[Dataset], Dataset]) -> Callable[[Tensor], Dataset]:
        def read_shard(number: Tensor) -> Dataset:
            return function(self._open_shard(number))

        return read_shard

    def flat_map(self, map_func: Callable[[Dataset], Dataset], name: str | None = None) -> Dataset:
        return self._numbers.flat_map(self._reading(map_func))

    def interleave(
        self, map_func: Callable[[Dataset], Dataset], *args: Any, **kwargs: Any
    ) -> Dataset:
        return self._numbers.interleave(self._reading(map_func), *args, **kwargs)

    def map(self, map_func: Callable[[Dataset], Dataset], *args: Any, **kwargs: Any) -> "_Shards":
        return _Shards(self._numbers, self._reading(map_func))

    def cardinality(self) -> Tensor:
        return self._numbers.cardinality()

    def __getattr__(self, name: str) -> Callable[..., "_Shards"]:
        if name.startswith("_"):
            raise AttributeError(name)
        if name not in ("shuffle", "repeat", "take", "skip", "shard", "prefetch", "with_options"):
            raise UnimplementedError(
                f"reader_func: the shards can be reordered, selected and mapped, and then read by "
                f"interleave or flat_map; {name} is not supported"
            )
        method = getattr(self._numbers, name)
        return lambda *args, **kwargs: _Shards(method(*args, **kwargs), self._open_shard)


def read(
    reader_func: Callable[[Any], Any], numbers: Dataset, open_shard: Callable[[Tensor], Dataset]
) -> Dataset:
    return _require_dataset("reader_func", reader_func(_Shards(numbers, open_shard)))
