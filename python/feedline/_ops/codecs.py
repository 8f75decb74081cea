"""Decoding and encoding images. Every decoder reads every format, which it tells by content."""

from typing import Any

from feedline import _convert, _dtypes
from feedline._dtypes import DType
from feedline._image.colour import convert_image_dtype
from feedline._ops import apply
from feedline._tensor import Tensor
from feedline.errors import InvalidArgumentError, WrongTypeError


def decode_image(
    contents: Any,
    channels: int | None = None,
    dtype: Any = _dtypes.uint8,
    name: str | None = None,
    expand_animations: bool = True,
    *,
    apply_exif_orientation: bool = False,
) -> Tensor:
    """Decodes a JPEG, PNG, BMP, GIF or WebP image to [height, width, channels].

    A GIF or WebP has an axis of frames before those, so tracing does not know the rank. With
    `expand_animations=False` it gives its first frame. `channels` is 1, 3, 4, or None for those
    that are stored. Floats are in [0, 1]. `apply_exif_orientation` turns the image upright.
    """
    wanted = _dtypes.as_dtype(dtype)
    is_native = wanted in (_dtypes.uint8, _dtypes.uint16, _dtypes.float32)
    image = apply.op(
        "decode_image",
        contents,
        channels=_convert.to_optional_int(channels, "decode_image: channels"),
        dtype=(wanted if is_native else _dtypes.uint16)._number,
        first_frame=int(not expand_animations),
        apply_exif_orientation=int(bool(apply_exif_orientation)),
    )
    return image if is_native else convert_image_dtype(image, wanted)


def decode_jpeg(
    contents: Any,
    channels: int = 0,
    ratio: int = 1,
    fancy_upscaling: bool = True,
    try_recover_truncated: bool = False,
    acceptable_fraction: float = 1,
    dct_method: str = "",
    name: str | None = None,
    *,
    apply_exif_orientation: bool = False,
) -> Tensor:
    """Decodes an image to uint8 [height, width, channels].

    `ratio` shrinks a JPEG by 2, 4 or 8 as it is decoded. `dct_method` is "INTEGER_FAST", the
    default, or "INTEGER_ACCURATE". A file that is cut short is an error, unless it has
    `acceptable_fraction` of its rows, and then the rest is black; or with
    `try_recover_truncated`, and then the rest is grey, or less sharp if it is progressive.
    """
    options = (channels, ratio, fancy_upscaling, try_recover_truncated, acceptable_fraction)
    return apply.op(
        "decode_jpeg",
        contents,
        apply_exif_orientation=int(bool(apply_exif_orientation)),
        **_jpeg_attributes("decode_jpeg", *options, dct_method),
    )


def decode_and_crop_jpeg(
    contents: Any,
    crop_window: Any,
    channels: int = 0,
    ratio: int = 1,
    fancy_upscaling: bool = True,
    try_recover_truncated: bool = False,
    acceptable_fraction: float = 1,
    dct_method: str = "",
    name: str | None = None,
) -> Tensor:
    """The part [top, left, height, width] of what `decode_jpeg` gives, for less work."""
    op = "decode_and_crop_jpeg"
    options = (channels, ratio, fancy_upscaling, try_recover_truncated, acceptable_fraction)
    window = apply.per_axis(op, crop_window)
    return apply.op(op, contents, window, **_jpeg_attributes(op, *options, dct_method))


def extract_jpeg_shape(
    contents: Any, output_type: Any = _dtypes.int32, name: str | None = None
) -> Tensor:
    """[height, width, channels] as stored, from the header alone. CMYK has 4 channels."""
    return apply.op("extract_jpeg_shape", contents, dtype=_dtypes.as_dtype(output_type)._number)


def is_jpeg(contents: Any, name: str | None = None) -> Tensor:
    """Whether each string starts as a JPEG does."""
    return apply.op("is_jpeg", contents)


def decode_png(
    contents: Any, channels: int = 0, dtype: Any = _dtypes.uint8, name: str | None = None
) -> Tensor:
    """Decodes an image to uint8 or uint16 [height, width, channels]."""
    return _decode("decode_png", contents, channels, dtype, (_dtypes.uint8, _dtypes.uint16))


def decode_bmp(contents: Any, channels: int = 0, name: str | None = None) -> Tensor:
    """Decodes an image to uint8 [height, width, channels]."""
    return _decode("decode_bmp", contents, channels)


def decode_gif(contents: Any, name: str | None = None) -> Tensor:
    """Decodes an image or an animation to uint8 [frames, height, width, 3]."""
    return _decode("decode_gif", contents, 3)


def decode_webp(
    contents: Any, channels: int = 0, dtype: Any = _dtypes.uint8, name: str | None = None
) -> Tensor:
    """Decodes an image or an animation to uint8 [frames, height, width, channels]."""
    return _decode("decode_webp", contents, channels, dtype)


def encode_jpeg(
    image: Any,
    format: str = "",
    quality: int = 95,
    progressive: bool = False,
    optimize_size: bool = False,
    chroma_downsampling: bool = True,
    density_unit: str = "in",
    x_density: int = 300,
    y_density: int = 300,
    xmp_metadata: str = "",
    name: str | None = None,
) -> Tensor:
    """Encodes uint8 [height, width, 1 or 3]. `format`, if given, must agree with the channels."""
    return apply.op(
        "encode_jpeg",
        *apply.alike("encode_jpeg", [image], _dtypes.uint8),
        format=_text(format),
        quality=_convert.to_optional_int(quality, "encode_jpeg: quality"),
        progressive=_flag(progressive),
        optimize_size=_flag(optimize_size),
        chroma_downsampling=_flag(chroma_downsampling),
        density_unit=_text(density_unit),
        x_density=_convert.to_optional_int(x_density, "encode_jpeg: x_density"),
        y_density=_convert.to_optional_int(y_density, "encode_jpeg: y_density"),
        xmp_metadata=_text(xmp_metadata),
    )


def encode_png(image: Any, compression: int = -1, name: str | None = None) -> Tensor:
    """Encodes uint8 or uint16 [..., height, width, 1 to 4], to a string for each image."""
    level = _convert.to_optional_int(compression, "encode_png: compression")
    return apply.op("encode_png", image, compression=level)


def _decode(
    op: str,
    contents: Any,
    channels: int,
    dtype: Any = None,
    offered: tuple[DType, ...] = (_dtypes.uint8,),
) -> Tensor:
    wanted = _dtypes.uint8 if dtype is None else _dtypes.as_dtype(dtype)
    if wanted not in offered:
        names = " or ".join(each.name for each in offered)
        raise WrongTypeError(f"{op}: dtype must be {names}, got {wanted.name}")
    count = _convert.to_optional_int(channels, f"{op}: channels")
    return apply.op(op, contents, channels=count, dtype=wanted._number)


def _jpeg_attributes(
    op: str,
    channels: int,
    ratio: int,
    fancy_upscaling: bool,
    try_recover_truncated: bool,
    acceptable_fraction: float | None,
    dct_method: str,
) -> dict[str, Any]:
    fraction = 1.0 if acceptable_fraction is None else float(acceptable_fraction)
    if not fraction >= 0:
        raise InvalidArgumentError(f"{op}: acceptable_fraction must be 0 to 1, got {fraction}")
    return {
        "channels": _convert.to_optional_int(channels, f"{op}: channels"),
        "ratio": _convert.to_optional_int(ratio, f"{op}: ratio"),
        "fancy_upscaling": _flag(fancy_upscaling),
        "try_recover_truncated": _flag(try_recover_truncated),
        "acceptable_millionths": int(min(fraction, 1) * 1_000_000),
        "dct_method": _text(dct_method),
    }


# As in TensorFlow's generated wrappers, None stands for an argument's default.
def _flag(value: bool | None) -> int | None:
    return None if value is None else int(bool(value))


def _text(value: str | bytes | None) -> str | None:
    return value.decode() if isinstance(value, bytes) else value
