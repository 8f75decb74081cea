"""Each kind of feature in a prepared folder: its description, its values, and its refusal."""

import io
import json
import zlib

import numpy as np
import pytest
from PIL import Image

import feedline as tf
from prepared import DIALECTS, feature, prepare, read, sequence, tensor

tfds = tf.datasets
SKIP = tfds.decode.SkipDecoding()
RANDOM = np.random.default_rng(0)
RGB = RANDOM.integers(256, size=(2, 3, 4, 3), dtype=np.uint8)
DEEP = RANDOM.integers(65536, size=(3, 4), dtype=np.uint16)
DEPTH = RANDOM.random((3, 4, 1), np.float32)
TEXT = feature("Text")
IMAGE = feature("Image", shape=(None, None, 3), dtype="uint8")


def png(pixels):
    out = io.BytesIO()
    Image.fromarray(pixels).save(out, "PNG")
    return out.getvalue()


def strings(*values):
    return np.array(values, object)


def prepared(folder, features, examples, dialect="proto", **info):
    return prepare(folder / "1.0.0", features, {"train": [examples]}, dialect, **info)


def train_of(folder, **options):
    return tfds.builder_from_directory(folder).as_dataset("train", **options)


# The feature, what is stored under "x" (or under "x/<key>"), and the value.
CASES = {
    "int32": (tensor("int32"), [-5], np.int32(-5)),
    "uint64": (feature("Scalar", shape=(), dtype="uint64"), [-1], np.uint64(2**64 - 1)),
    "bool": (tensor("bool", 2), [0, 1], np.array([False, True])),
    "float64": (tensor("float64", 1, 2), [0.5, 2.0], np.array([[0.5, 2.0]])),
    "unknown middle": (
        tensor("int16", 2, None, 1),
        [*range(6)],
        np.arange(6, dtype=np.int16).reshape(2, 3, 1),
    ),
    "optional": (tensor("int8", 2, optional=True), {}, np.array([-128, -128], np.int8)),
    "optional text": (feature("Text", optional=True), {}, b""),
    "bytes": (tensor("uint16", None, 4, encoding="bytes"), [DEEP.tobytes()], DEEP),
    "zlib": (
        tensor("float64", 50_000, encoding="zlib"),
        [zlib.compress(np.ones(50_000).tobytes())],
        np.ones(50_000),
    ),
    "stored shape": (
        tensor("uint16", None, None, encoding="zlib"),
        {"shape": [3, 4], "value": [zlib.compress(DEEP.tobytes())]},
        DEEP,
    ),
    "text": (TEXT, ["é".encode()], "é".encode()),
    "label": (feature("ClassLabel", num_classes=3), [-1], np.int64(-1)),
    "box": (feature("BBoxFeature"), [0.0, 0.25, 0.5, 1.0], np.float32([0, 0.25, 0.5, 1])),
    "audio": (
        feature("Audio", shape=(None,), dtype="int64", sample_rate=8000, encoding="NONE"),
        [3, -4],
        np.array([3, -4]),
    ),
    "image": (IMAGE, [png(RGB[0])], RGB[0]),
    "16 bits": (feature("Image", shape=(3, 4, 1), dtype="uint16"), [png(DEEP)], DEEP[..., None]),
    "float image": (
        feature("Image", shape=(None, None, 1), dtype="float32"),
        [png(DEPTH.view(np.uint8))],
        DEPTH,
    ),
    "mask": (
        feature("LabeledImage", shape=(None, None, 1), dtype="uint8", labels=256),
        [png(RGB[0, ..., 0])],
        RGB[0, ..., :1],
    ),
    "translation": (
        feature("Translation", languages=["en", "de"]),
        {"de": [b"ja"], "en": [b"yes"]},
        {"de": b"ja", "en": b"yes"},
    ),
    "translations": (
        feature("TranslationVariableLanguages", languages=["en"]),
        {"language": [b"en"] * 2, "translation": [b"a", b"b"]},
        {"language": strings(b"en", b"en"), "translation": strings(b"a", b"b")},
    ),
    "objects": (
        sequence({"box": feature("BBoxFeature"), "more": {"name": TEXT}}),
        {"box": [0.5] * 8, "more/name": [b"a", b""]},
        {"box": np.full((2, 4), 0.5, np.float32), "more": {"name": strings(b"a", b"")}},
    ),
    "no objects": (sequence(feature("BBoxFeature")), [], np.zeros((0, 4), np.float32)),
    "images": (sequence(IMAGE, 2), [png(frame) for frame in RGB], RGB),
    "video": (
        feature("Video", shape=(None, 3, 4, 3), dtype="uint8"),
        [png(frame) for frame in RGB],
        RGB,
    ),
    "no images": (sequence(IMAGE), [], np.zeros((0, 0, 0, 3), np.uint8)),
    "encoded rows": (
        sequence(tensor("uint8", None, None, 3, encoding="bytes")),
        {"shape": [3, 4, 3] * 2, "value": [frame.tobytes() for frame in RGB]},
        RGB,
    ),
}


def stored_example(key, stored):
    if isinstance(stored, dict):
        return {f"{key}/{inner}": values for inner, values in stored.items()}
    return {key: stored}


def assert_same(found, wanted, spec, shape, dtype):
    if isinstance(wanted, dict):
        assert set(found) == set(wanted)
        for key in wanted:
            assert_same(found[key], wanted[key], spec[key], shape[key], dtype[key])
    else:
        np.testing.assert_array_equal(found, wanted, strict=True)
        assert spec == tf.TensorSpec(shape, dtype)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_feature(tmp_path, dialect):
    values = {"unlisted": [1]}
    for key, (_, stored, _) in CASES.items():
        values |= stored_example(key, stored)
    folder = prepared(
        tmp_path, {key: case[0] for key, case in CASES.items()}, [values] * 3, dialect
    )
    features, dataset = tfds.builder_from_directory(folder).info.features, train_of(folder)
    wanted = {key: case[2] for key, case in CASES.items()}
    for found in read(dataset) + read(train_of(folder, batch_size=2).unbatch()):
        assert_same(found, wanted, dataset.element_spec, features.shape, features.dtype)
    assert (features["objects"]["box"].shape, features["video"].shape) == ((4,), (None, 3, 4, 3))
    assert (features["mask"].num_classes, features["audio"].sample_rate) == (256, 8000)
    assert features["translation"].languages == ["de", "en"]
    assert features.np_dtype["objects"]["box"] == np.float32


def test_class_names(tmp_path):
    label = feature("ClassLabel", num_classes=2)
    folder = prepared(tmp_path, {"a/b": sequence({"c": label}), "plain": label}, [])
    (folder / "a.b-c.labels.txt").write_bytes("crème brûlée\r\n\r\npie\r\n".encode())
    features = tfds.builder_from_directory(folder).info.features
    named, plain = features["a/b"]["c"], features["plain"]
    assert (named.names, named.num_classes) == (["crème brûlée", "pie"], 2)
    assert (named.int2str(tf.constant(1)), named.str2int("pie")) == ("pie", 1)
    assert (plain.names, plain.int2str(1), plain.str2int("1")) == (["0", "1"], "1", 1)
    with pytest.raises(ValueError, match="2 is not one of 2 classes"):
        plain.str2int("2")
    assert "'c': ClassLabel(shape=(), dtype=int64, num_classes=2)," in repr(features)
    (folder / "plain.labels.txt").write_text("one\n")
    with pytest.raises(tf.errors.DataLossError, match=r"plain\.labels\.txt' names 1"):
        tfds.builder_from_directory(folder)


def test_decoders(tmp_path):
    features = {"frames": sequence({"image": IMAGE}), "image": IMAGE}
    files = [png(frame) for frame in RGB]
    folder = prepared(tmp_path, features, [{"frames/image": files, "image": files[:1]}])
    (found,) = read(train_of(folder, decoders={"frames": {"image": SKIP}}))
    assert (found["frames"]["image"].tolist(), found["image"].shape) == (files, (3, 4, 3))
    assert read(train_of(folder, decoders={"image": SKIP}))[0]["image"] == files[0]
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"among \['frames', 'image'\].*imgae"):
        train_of(folder, decoders={"imgae": SKIP})
    with pytest.raises(tf.errors.UnimplementedError, match="decoder of 'image'"):
        train_of(folder, decoders={"image": tf.io.decode_png})


def test_batches_are_padded(tmp_path):
    examples = [
        {"image": [png(RGB[0, :1])], "words": [b"a", b"b"]},
        {"image": [png(RGB[1, :, :2])], "words": []},
    ]
    keys = {"input": "image", "output": "words"}
    features = {"image": IMAGE, "words": sequence(TEXT)}
    folder = prepared(tmp_path, features, examples, supervisedKeys=keys)
    images, words = tfds.as_numpy(train_of(folder, batch_size=-1, as_supervised=True))
    wanted = RGB.copy()
    wanted[0, 1:] = wanted[1, :, 2:] = 0
    np.testing.assert_array_equal(images, wanted)
    assert words.tolist() == [[b"a", b"b"], [b"", b""]]


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (feature("Dataset", feature={"a": sequence(TEXT)}, length=None), "'bad/a' is ragged"),
        (sequence({"a": sequence(TEXT)}), "'bad/a' is ragged"),
        (sequence(tensor("int32", None)), "'bad' is ragged"),
        (tensor("complex64"), "'bad' is a tensor of complex64"),
        (feature("Text", use_encoder=True), "'bad' is text with a built-in tokenizer"),
        (
            feature("Audio", shape=(None,), dtype="int64", lazy_decode=True),
            "'bad' is an audio file",
        ),
    ],
)
def test_a_feature_that_cannot_be_read_is_named_and_spares_the_others(tmp_path, bad, message):
    keys = {
        "tuple": {"items": [{"dict": {"dict": {"in": {"featureKey": "a"}}}}, {"featureKey": "a"}]}
    }
    folder = prepared(tmp_path, {"a": TEXT, "bad": bad}, [{"a": [b"a"]}], supervisedKeys=keys)
    with pytest.raises(tf.errors.UnimplementedError, match=message):
        train_of(folder)
    assert read(train_of(folder, as_supervised=True)) == [({"in": b"a"}, b"a")]


def test_a_feature_of_its_authors_own_is_named(tmp_path):
    folder = prepared(tmp_path, {"a": TEXT}, [{"a": [b"a"]}])
    stored = json.loads((folder / "features.json").read_text())
    own = {"pythonClassName": "lab.Text", "jsonFeature": {"json": "{}"}}
    stored["featuresDict"]["features"]["a"] = own
    (folder / "features.json").write_text(json.dumps(stored))
    with pytest.raises(tf.errors.UnimplementedError, match=r"'a' is a lab\.Text"):
        train_of(folder)


@pytest.mark.parametrize(
    ("kind", "stored", "message"),
    [
        (sequence(IMAGE), [png(RGB[0]), png(RGB[0, :1])], r"row 1 has shape \(1, 4, 3\)"),
        (sequence(IMAGE), [png(RGB[0]), b"<html>"], "row 1"),
        (feature("Image", shape=(9, 9, 3), dtype="uint8"), [png(RGB[0])], r"\(9, 9, 3\)"),
        (tensor("uint8", 9, encoding="zlib"), [zlib.compress(bytes(9))[:-1]], "zlib stream"),
        (tensor("uint8", 9, encoding="zlib"), [zlib.compress(bytes(8))], "reshape"),
        (
            tensor("uint8", None, None, encoding="bytes"),
            {"shape": [2**30] * 2, "value": [b""]},
            "reshape",
        ),
    ],
)
def test_a_bad_value_names_its_shard(tmp_path, kind, stored, message):
    folder = prepared(tmp_path, {"x": kind}, [stored_example("x", stored)])
    with pytest.raises(tf.errors.OpError, match=f"{message}.*toy-train.tfrecord-00000"):
        read(train_of(folder))
