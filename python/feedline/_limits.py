"""The limits past which input is refused."""

from feedline import _convert, _core

# In the order of the C++ enum.
_NAMES = ("record_bytes", "line_bytes", "image_pixels", "nesting")


def get_limits() -> dict[str, int]:
    """The limits in force, as arguments for `set_limits`."""
    return {name: _core.get_limit(which) for which, name in enumerate(_NAMES)}


def set_limits(
    *,
    record_bytes: int | None = None,
    line_bytes: int | None = None,
    image_pixels: int | None = None,
    nesting: int | None = None,
) -> None:
    """Changes limits for the whole process. Each is checked before memory is allocated."""
    for which, value in enumerate((record_bytes, line_bytes, image_pixels, nesting)):
        if value is not None:
            _core.set_limit(which, _convert.to_int(value, f"set_limits: {_NAMES[which]}"))
