"""`audio.decode_wav`."""

from typing import Any, NamedTuple

from feedline import _convert
from feedline._ops import apply
from feedline._tensor import Tensor


class DecodeWav(NamedTuple):
    audio: Tensor
    sample_rate: Tensor


def decode_wav(
    contents: Any, desired_channels: int = -1, desired_samples: int = -1, name: str | None = None
) -> DecodeWav:
    """Float32 samples of shape (samples, channels), with integers scaled to [-1, 1], and the rate.

    Samples that the file lacks are zeros, and channels that it lacks repeat its last.
    """
    results = apply.outputs(
        "decode_wav",
        contents,
        desired_channels=_convert.to_int(desired_channels, "decode_wav: desired_channels"),
        desired_samples=_convert.to_int(desired_samples, "decode_wav: desired_samples"),
    )
    return DecodeWav(*results)
