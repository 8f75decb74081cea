"""Flips, turns, pads, resizes and warps."""

from typing import Any

from feedline._image.arguments import ranked, shape_of
from feedline._ops import apply
from feedline._ops.create import convert_to_tensor, floats, zeros
from feedline._ops.seed import Seed
from feedline._tensor import Tensor


class ResizeMethod:
    """The values that `resize` takes as its `method`."""

    BILINEAR = "bilinear"
    NEAREST_NEIGHBOR = "nearest"
    BICUBIC = "bicubic"
    AREA = "area"
    LANCZOS3 = "lanczos3"
    LANCZOS5 = "lanczos5"
    GAUSSIAN = "gaussian"
    MITCHELLCUBIC = "mitchellcubic"


def flip_left_right(image: Any) -> Tensor:
    return apply.op("flip", image, True)


def flip_up_down(image: Any) -> Tensor:
    return apply.op("flip", image, True, vertical=1)


def _random_flip(image: Any, seed: Seed, vertical: bool) -> Tensor:
    tensor = convert_to_tensor(image)
    batch = () if tensor.ndim == 3 else shape_of(tensor)[:-3]
    return apply.op("flip", tensor, seed.uniform(0, 1, batch) < 0.5, vertical=int(vertical))


def random_flip_left_right(image: Any, seed: int | None = None) -> Tensor:
    """Flips half of the images. Each image of a batch has its own draw."""
    return _random_flip(image, Seed(seed), vertical=False)


def random_flip_up_down(image: Any, seed: int | None = None) -> Tensor:
    return _random_flip(image, Seed(seed), vertical=True)


def stateless_random_flip_left_right(image: Any, seed: Any) -> Tensor:
    return _random_flip(image, Seed(seed, stateless=True), vertical=False)


def stateless_random_flip_up_down(image: Any, seed: Any) -> Tensor:
    return _random_flip(image, Seed(seed, stateless=True), vertical=True)


def rot90(image: Any, k: Any = 1, name: str | None = None) -> Tensor:
    """Makes `k` quarter turns, counter-clockwise."""
    return apply.op("rot90", image, k)


def transpose(image: Any, name: str | None = None) -> Tensor:
    """Swaps height and width."""
    return apply.op("transpose_image", image)


def pad_to_bounding_box(
    image: Any, offset_height: Any, offset_width: Any, target_height: Any, target_width: Any
) -> Tensor:
    """Puts the image at an offset among zeros."""
    size, offset = [target_height, target_width], [offset_height, offset_width]
    return apply.outputs("pad_image", ranked(image), size, offset)[0]


def resize_with_crop_or_pad(image: Any, target_height: Any, target_width: Any) -> Tensor:
    """Keeps the middle of a side that is too long, and puts zeros around one that is too short."""
    tensor, size = ranked(image), [target_height, target_width]
    cropped = apply.op("slice", tensor, *apply.outputs("crop_to_size", shape_of(tensor), size))
    return apply.outputs("pad_image", cropped, size)[0]


def resize(
    images: Any,
    size: Any,
    method: str = ResizeMethod.BILINEAR,
    preserve_aspect_ratio: bool = False,
    antialias: bool = False,
    name: str | None = None,
) -> Tensor:
    """Gives float32, except that "nearest" keeps the dtype.

    With `preserve_aspect_ratio`, the result is the largest that fits within `size`. `antialias`
    widens the filter when an image shrinks, and makes no difference to "nearest" and "area".
    """
    if preserve_aspect_ratio:
        images = ranked(images)
        [size] = apply.outputs("fitted_size", shape_of(images), size)
    dims = apply.per_axis("resize", size)
    return apply.op("resize", images, dims, method=method, antialias=int(bool(antialias)))


def resize_with_pad(
    image: Any,
    target_height: Any,
    target_width: Any,
    method: str = ResizeMethod.BILINEAR,
    antialias: bool = False,
) -> Tensor:
    """Resizes the image to fit the target without distortion, and centres it among zeros."""
    tensor, target = ranked(image), [target_height, target_width]
    size, offset = apply.outputs("letterbox", shape_of(tensor), target)
    resized = resize(tensor, size, method, antialias=antialias)
    return apply.op("pad_image", resized, apply.per_axis("pad_image", target), offset)


def affine(
    image: Any,
    angle: Any = 0.0,
    translate: Any = (0.0, 0.0),
    scale: Any = 1.0,
    shear: Any = (0.0, 0.0),
    interpolation: str = "bilinear",
    fill_mode: str = "constant",
    fill_value: Any = 0,
) -> Tensor:
    """Scales, shears and rotates an image about its centre, in that order, and then translates it.

    `angle` is counter-clockwise, in radians, and `translate` is (down, right), in pixels. `shear`
    moves a pixel right by `shear[1]` times its y, and then down by `shear[0]` times its x. All four
    may be tensors, and for a batch may have a first axis with an entry for each image.

    `interpolation` is "bilinear" or "nearest". `fill_mode` says what lies outside the image:
    "constant" (`fill_value`), "nearest", "reflect" or "wrap". Shape and dtype are kept.
    """
    tensor = convert_to_tensor(image)
    if isinstance(fill_value, (int, float)) and fill_value == 0:
        fill_value = zeros([], tensor.dtype)
    _, fill = apply.alike("affine", [tensor, fill_value])
    motion = map(floats, (angle, translate, scale, shear))
    return apply.op(
        "affine", tensor, *motion, fill, interpolation=interpolation, fill_mode=fill_mode
    )
