"""WAV files as real programs write them, and damaged ones."""

import io
import wave

import numpy as np
import pytest

import feedline as tf
from wav_files import chunk, format_chunk, riff

SOUND = np.array([[-1, 0.5], [0, -0.25], [127 / 128, 1 / 128]])
PCM = (SOUND * 2**15).astype("<i2").tobytes()
STEREO, DATA = format_chunk(2), chunk(b"data", PCM)


def assert_decodes(file):
    audio, rate = tf.audio.decode_wav(file)
    assert (audio.dtype, audio.numpy().tolist(), rate.numpy()) == (tf.float32, SOUND.tolist(), 8000)


@pytest.mark.parametrize("width", [1, 2, 3, 4])
def test_integers_from_pythons_writer(width):
    samples = (SOUND * 2**31).astype("<i4").view(np.uint8).reshape(-1, 4)[:, -width:]
    file = io.BytesIO()
    with wave.open(file, "wb") as writer:
        writer.setparams((2, width, 8000, 0, "NONE", ""))
        writer.writeframes((samples ^ (128 if width == 1 else 0)).tobytes())
    assert_decodes(file.getvalue())


FILES = {
    "floats": riff(
        format_chunk(2, 32, 3),
        chunk(b"fact", bytes(4)),
        chunk(b"data", SOUND.astype("<f4").tobytes()),
    ),
    "doubles": riff(format_chunk(2, 64, 3, extensible=True), chunk(b"data", SOUND.tobytes())),
    "extensible": riff(format_chunk(2, extensible=True), DATA),
    "other chunks": riff(
        chunk(b"JUNK", bytes(28)), STEREO, chunk(b"LIST", b"INFOdata!"), DATA, chunk(b"id3 ", b"x")
    ),
    "no pad byte": riff(STEREO, chunk(b"LIST", b"odd")[:-1], DATA),
    "no RIFF size": b"RIFF\0\0\0\0WAVE" + STEREO + DATA,
    "half a last frame": riff(STEREO, chunk(b"data", PCM + b"ab")),
    **{
        f"piped {size:x}": riff(STEREO, chunk(b"data", PCM, size))
        for size in (2**32 - 1, 2**31, 0x7FFFF000)
    },
}


@pytest.mark.parametrize("kind", FILES)
def test_headers(kind):
    assert_decodes(FILES[kind])


@pytest.mark.parametrize(
    ("file", "message"),
    [
        (b"OggS" + bytes(20), 'expected a WAV file, but the 24 bytes start with "OggS'),
        (b"RF64" + bytes(20), "RF64 form of WAV is not supported"),
        (riff(DATA, STEREO), "no format before its samples"),
        (riff(format_chunk(bits=8, encoding=7), DATA), "encoding is 0x7"),
        (riff(format_chunk(channels=0), DATA), "0 channels"),
        (riff(format_chunk(bits=64), DATA), "samples of 64 bits"),
        (riff(format_chunk(rate=0), DATA), "0 samples a second"),
        (riff(STEREO, DATA)[:-2], "it has 10 of its 12 bytes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refused(file, message):
    with pytest.raises(tf.errors.OpError, match=message):
        tf.audio.decode_wav(file)


def test_a_file_cut_anywhere_is_refused():
    file = FILES["extensible"]
    for size in range(len(file)):
        with pytest.raises(ValueError, match=r"cut short|expected a WAV"):
            tf.audio.decode_wav(file[:size])


def test_a_small_file_cannot_claim_much_memory():
    file = riff(format_chunk(channels=30_000), chunk(b"data", b""))
    with pytest.raises(MemoryError, match=r"decoded audio has 1920000000 bytes.*record_bytes"):
        tf.audio.decode_wav(file, desired_samples=16_000)


def test_an_error_names_the_file(tmp_path):
    (tmp_path / "bad.wav").write_bytes(riff(STEREO))
    paths = tf.data.Dataset.list_files(str(tmp_path / "*.wav"))
    with pytest.raises(ValueError, match=r"bad\.wav.*no data chunk"):
        list(paths.map(lambda path: tf.audio.decode_wav(tf.io.read_file(path))))
