"""Values that each step of a loop or a scan hands to the next."""

from feedline import _core, _spec
from feedline._spec import PlainSpec
from feedline.errors import WrongTypeError


def spec_of(values: list[_core.Value]) -> list[PlainSpec]:
    return [(value.dtype, value.dims) for value in values]


def covering(before: list[PlainSpec], after: list[PlainSpec]) -> list[PlainSpec]:
    """What is known of them both before and after a step, which is traced until that is settled."""

    def cover(old: PlainSpec, new: PlainSpec) -> PlainSpec:
        (dtype, a), b = old, new[1]
        if dtype != new[0]:
            names = (_spec.from_plain(each).dtype.name for each in (old, new))
            raise WrongTypeError("a step changes a dtype from {} to {}".format(*names))
        if a is None or b is None or len(a) != len(b):
            return dtype, None
        return dtype, [x if x == y else -1 for x, y in zip(a, b, strict=True)]

    return list(map(cover, before, after))
