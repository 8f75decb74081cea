"""Crops. Each but `crop_and_resize` is a `slice`, whose box comes from the image's shape alone."""

from typing import Any, NamedTuple

from feedline import _convert, _dtypes
from feedline._image.arguments import ranked, shape_of
from feedline._image.geometry import ResizeMethod, resize
from feedline._ops import apply
from feedline._ops.create import convert_to_tensor, floats
from feedline._ops.seed import Seed
from feedline._tensor import Tensor


class DistortedBoundingBox(NamedTuple):
    """The arguments for `slice`, and the same box as fractions, with shape (1, 1, 4)."""

    begin: Tensor
    size: Tensor
    bboxes: Tensor


def crop_to_bounding_box(
    image: Any, offset_height: Any, offset_width: Any, target_height: Any, target_width: Any
) -> Tensor:
    tensor = ranked(image)
    offset, size = [offset_height, offset_width], [target_height, target_width]
    return apply.op(
        "slice", tensor, *apply.outputs("crop_to_bounding_box", shape_of(tensor), offset, size)
    )


def central_crop(image: Any, central_fraction: Any) -> Tensor:
    """Keeps that fraction of the height and of the width."""
    tensor, fraction = ranked(image), floats(central_fraction, _dtypes.float64)
    return apply.op("slice", tensor, *apply.outputs("central_crop", shape_of(tensor), fraction))


def _random_crop(value: Any, size: Any, seed: Seed) -> Tensor:
    tensor = convert_to_tensor(value)
    dims = Tensor(apply.per_axis("random_crop", size))
    return apply.op("slice", tensor, seed.draw("random_crop", shape_of(tensor), dims)[0], dims)


def random_crop(value: Any, size: Any, seed: int | None = None, name: str | None = None) -> Tensor:
    """A box with a `size` for every axis, at a uniform offset.

    In a dataset, crops with one `seed` agree along the leading axes that have the same room.
    """
    return _random_crop(value, size, Seed(seed))


def stateless_random_crop(value: Any, size: Any, seed: Any, name: str | None = None) -> Tensor:
    return _random_crop(value, size, Seed(seed, stateless=True))


def _distorted_box(
    seed: Seed,
    image_size: Any,
    boxes: Any,
    covered: Any,
    ratios: Any,
    areas: Any,
    attempts: Any,
    use_image: Any,
) -> DistortedBoundingBox:
    op = "sample_distorted_bounding_box"
    ranges = (0.75, 1.33) if ratios is None else ratios, (0.05, 1.0) if areas is None else areas
    results = seed.draw(
        op,
        image_size,
        *map(floats, (*ranges, boxes, covered)),
        max_attempts=100 if attempts is None else _convert.to_int(attempts, f"{op}: max_attempts"),
        use_image_if_no_bounding_boxes=int(bool(use_image)),
    )
    return DistortedBoundingBox(*results)


def sample_distorted_bounding_box(
    image_size: Any,
    bounding_boxes: Any,
    seed: int | None = 0,
    min_object_covered: Any = 0.1,
    aspect_ratio_range: Any = None,
    area_range: Any = None,
    max_attempts: int | None = None,
    use_image_if_no_bounding_boxes: bool | None = None,
    name: str | None = None,
) -> DistortedBoundingBox:
    """A random box that holds enough of one of `bounding_boxes`, or else the whole image.

    As in TensorFlow, a `seed` of 0 means none.
    """
    limits = min_object_covered, aspect_ratio_range, area_range, max_attempts
    return _distorted_box(
        Seed(seed or None), image_size, bounding_boxes, *limits, use_image_if_no_bounding_boxes
    )


def stateless_sample_distorted_bounding_box(
    image_size: Any,
    bounding_boxes: Any,
    seed: Any,
    min_object_covered: Any = 0.1,
    aspect_ratio_range: Any = None,
    area_range: Any = None,
    max_attempts: int | None = None,
    use_image_if_no_bounding_boxes: bool | None = None,
    name: str | None = None,
) -> DistortedBoundingBox:
    limits = min_object_covered, aspect_ratio_range, area_range, max_attempts
    pair = Seed(seed, stateless=True)
    return _distorted_box(pair, image_size, bounding_boxes, *limits, use_image_if_no_bounding_boxes)


def _training_crop(image: Any, scale: Any, ratio: Any, seed: Seed) -> Tensor:
    tensor = ranked(image)
    box = seed.draw("random_resized_crop", shape_of(tensor), floats(ratio), floats(scale))
    return apply.op("slice", tensor, *box)


def random_resized_crop(
    image: Any,
    size: Any,
    scale: Any = (0.08, 1.0),
    ratio: Any = (3 / 4, 4 / 3),
    method: str = ResizeMethod.BILINEAR,
    antialias: bool = False,
    seed: int | None = None,
) -> Tensor:
    """Resizes a random box to `size`. The images of a batch share the box.

    Its share of the area is uniform in `scale`, and its width over its height is log-uniform in
    `ratio`. If ten such boxes do not fit, it is the largest central box with an allowed ratio.
    """
    return resize(_training_crop(image, scale, ratio, Seed(seed)), size, method, False, antialias)


def stateless_random_resized_crop(
    image: Any,
    size: Any,
    seed: Any,
    scale: Any = (0.08, 1.0),
    ratio: Any = (3 / 4, 4 / 3),
    method: str = ResizeMethod.BILINEAR,
    antialias: bool = False,
) -> Tensor:
    crop = _training_crop(image, scale, ratio, Seed(seed, stateless=True))
    return resize(crop, size, method, False, antialias)


def crop_and_resize(
    image: Any,
    boxes: Any,
    box_indices: Any,
    crop_size: Any,
    method: str = "bilinear",
    extrapolation_value: Any = 0.0,
    name: str | None = None,
) -> Tensor:
    """A float32 crop for each box, which is (top, left, bottom, right) in fractions of an image."""
    size, outside = apply.per_axis("crop_and_resize", crop_size), floats(extrapolation_value)
    return apply.op(
        "crop_and_resize", image, floats(boxes), box_indices, size, outside, method=method
    )
