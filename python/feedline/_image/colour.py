"""Ops on the values of pixels. They are built from element-wise ops where they can be, to fuse."""

from collections.abc import Callable
from typing import Any

from feedline import _dtypes
from feedline._ops import apply, array, math
from feedline._ops.create import cast, convert_to_tensor, floats
from feedline._ops.seed import Seed
from feedline._tensor import Tensor
from feedline.errors import InvalidArgumentError, WrongTypeError


def convert_image_dtype(
    image: Any, dtype: Any, saturate: bool = False, name: str | None = None
) -> Tensor:
    """Rescales between floats in [0, 1] and integers from 0 to their dtype's maximum.

    A float that is out of range always saturates. A negative integer does so only with `saturate`.
    """
    tensor, target = convert_to_tensor(image), _dtypes.as_dtype(dtype)
    source = tensor.dtype
    if not all(each.is_floating or each.is_integer for each in (source, target)):
        raise WrongTypeError(f"convert_image_dtype: cannot make {source.name} {target.name}")
    if source is target or (source.is_floating and target.is_floating):
        return cast(tensor, target)
    largest = max(float(source.max), float(target.max))
    if _dtypes.float16 in (source, target) and largest > float(_dtypes.float16.max):
        return convert_image_dtype(convert_image_dtype(tensor, _dtypes.float32), target)
    if target.is_floating:
        return math.multiply(cast(tensor, target), 1 / source.max)
    if source.is_floating:
        return cast(tensor * (target.max + 0.5), target)
    if saturate and source.min < 0 == target.min:
        tensor = math.maximum(tensor, 0)
    if source.max > target.max:
        return cast(tensor // ((source.max + 1) // (target.max + 1)), target)
    return math.multiply(cast(tensor, target), (target.max + 1) // (source.max + 1))


def _as_floats(image: Any, adjust: Callable[[Tensor], Tensor]) -> Tensor:
    """As in TensorFlow, float16 is adjusted as it is, and every other dtype as float32."""
    tensor = convert_to_tensor(image)
    working = tensor.dtype if tensor.dtype is _dtypes.float16 else _dtypes.float32
    return convert_image_dtype(adjust(convert_image_dtype(tensor, working)), tensor.dtype)


def _require_images(op: str, tensor: Tensor) -> None:
    if tensor.ndim is not None and tensor.ndim < 3:
        raise InvalidArgumentError(f"{op}: it needs three axes or more, got shape {tensor.shape}")


def per_image_standardization(image: Any) -> Tensor:
    """Gives each image, as float32, a mean of 0 and a variance of 1. A flat one becomes zeros."""
    values = cast(image, _dtypes.float32)
    _require_images("per_image_standardization", values)
    axes = [-3, -2, -1]
    centred = values - math.reduce_mean(values, axes, keepdims=True)
    deviation = math.sqrt(math.reduce_mean(math.square(centred), axes, keepdims=True))
    height, width, depth = (floats(array.shape(values)[axis]) for axis in axes)
    return centred / math.maximum(deviation, 1 / math.sqrt(height * width * depth))


def rgb_to_grayscale(images: Any, name: str | None = None) -> Tensor:
    tensor = convert_to_tensor(images)
    grey = apply.op("rgb_to_grayscale", convert_image_dtype(tensor, _dtypes.float32))
    return convert_image_dtype(grey, tensor.dtype)


def grayscale_to_rgb(images: Any, name: str | None = None) -> Tensor:
    return apply.op("grayscale_to_rgb", images)


def rgb_to_hsv(images: Any, name: str | None = None) -> Tensor:
    """For floats in [0, 1]. Hue, saturation and value are in that range too."""
    return apply.op("rgb_to_hsv", images)


def hsv_to_rgb(images: Any, name: str | None = None) -> Tensor:
    return apply.op("hsv_to_rgb", images)


def adjust_brightness(image: Any, delta: Any) -> Tensor:
    """Adds `delta`. For integers, 1 stands for the whole range."""
    return _as_floats(image, lambda x: x + cast(floats(delta), x.dtype))


def adjust_contrast(images: Any, contrast_factor: Any) -> Tensor:
    """Scales each value's distance from the mean of its channel in its image."""

    def adjust(image: Tensor) -> Tensor:
        _require_images("adjust_contrast", image)
        values, factor = cast(image, _dtypes.float32), floats(contrast_factor)
        if factor.ndim:
            raise InvalidArgumentError("adjust_contrast: contrast_factor must be a scalar")
        # Down and then across is quicker than both at once, whose sums wait for each other.
        mean = math.reduce_mean(math.reduce_mean(values, -3, keepdims=True), -2, keepdims=True)
        return cast((values - mean) * factor + mean, image.dtype)

    return _as_floats(images, adjust)


def adjust_saturation(image: Any, saturation_factor: Any, name: str | None = None) -> Tensor:
    return _as_floats(image, lambda x: apply.op("adjust_saturation", x, floats(saturation_factor)))


def adjust_hue(image: Any, delta: Any, name: str | None = None) -> Tensor:
    """Turns the hue by `delta` of a full circle."""
    _require_order("adjust_hue", "delta must be in [-1, 1]", -1, delta, 1)
    return _as_floats(image, lambda x: apply.op("adjust_hue", x, floats(delta)))


def _require_order(op: str, rule: str, *values: Any) -> None:
    """Raises unless the values rise or stay level. Those that are traced are left out."""
    tensors = [floats(value, _dtypes.float64) for value in values]
    known = [float(tensor) for tensor in tensors if not tensor._value.is_symbolic]
    if known != sorted(known):
        raise InvalidArgumentError(f"{op}: {rule}")


def _draw_delta(op: str, max_delta: Any, most: float, seed: Seed) -> Tensor:
    _require_order(op, f"max_delta must be in [0, {most}]", 0, max_delta, most)
    return seed.uniform(-floats(max_delta), max_delta)


def _draw_factor(op: str, lower: Any, upper: Any, seed: Seed) -> Tensor:
    _require_order(op, "it needs 0 <= lower <= upper", 0, lower, upper)
    return seed.uniform(lower, upper)


def _random_brightness(image: Any, max_delta: Any, seed: Seed) -> Tensor:
    return adjust_brightness(image, _draw_delta("random_brightness", max_delta, float("inf"), seed))


def random_brightness(image: Any, max_delta: Any, seed: int | None = None) -> Tensor:
    """This and the next three make one draw, which the images of a batch share."""
    return _random_brightness(image, max_delta, Seed(seed))


def random_contrast(image: Any, lower: Any, upper: Any, seed: int | None = None) -> Tensor:
    return adjust_contrast(image, _draw_factor("random_contrast", lower, upper, Seed(seed)))


def random_saturation(image: Any, lower: Any, upper: Any, seed: int | None = None) -> Tensor:
    return adjust_saturation(image, _draw_factor("random_saturation", lower, upper, Seed(seed)))


def random_hue(image: Any, max_delta: Any, seed: int | None = None) -> Tensor:
    return adjust_hue(image, _draw_delta("random_hue", max_delta, 0.5, Seed(seed)))


def stateless_random_brightness(image: Any, max_delta: Any, seed: Any) -> Tensor:
    return _random_brightness(image, max_delta, Seed(seed, stateless=True))


def stateless_random_contrast(image: Any, lower: Any, upper: Any, seed: Any) -> Tensor:
    factor = _draw_factor("random_contrast", lower, upper, Seed(seed, stateless=True))
    return adjust_contrast(image, factor)


def stateless_random_saturation(image: Any, lower: Any, upper: Any, seed: Any = None) -> Tensor:
    factor = _draw_factor("random_saturation", lower, upper, Seed(seed, stateless=True))
    return adjust_saturation(image, factor)


def stateless_random_hue(image: Any, max_delta: Any, seed: Any) -> Tensor:
    return adjust_hue(image, _draw_delta("random_hue", max_delta, 0.5, Seed(seed, stateless=True)))
