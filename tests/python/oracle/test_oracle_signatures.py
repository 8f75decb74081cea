"""Mirrored names take TensorFlow's arguments, in its order, with its defaults."""

import functools
import inspect

import pytest
import tensorflow

import feedline
import list_names

MODULES = [
    "",
    "math",
    "dtypes",
    "nest",
    "random",
    "random.experimental",
    "audio",
    "debugging",
    "linalg",
    "data",
    "data.experimental",
    "io",
    "io.gfile",
    "image",
    "sparse",
    "strings",
    "ragged",
]
CLASSES = ["data.Dataset", "TensorShape", "TensorSpec", "DType", "RaggedTensor"]

# Feedline's own names.
ADDED = {
    "ceil",
    "log",
    "data.Dataset.distribute",
    "data.Dataset.explain",
    "data.Dataset.from_indexable",
    "data.Dataset.global_shuffle",
    "data.Dataset.indexed",
    "data.Dataset.iterator",
    "data.Dataset.split",
    "data.Dataset.pack",
    "data.Dataset.progress",
    "get_limits",
    "io.get_store_options",
    "io.set_store_options",
    "set_limits",
    "image.affine",
    "image.random_resized_crop",
    "image.stateless_random_resized_crop",
    # These came after the TensorFlow that the tests use.
    "image.decode_webp",
    "io.decode_webp",
}
# TensorFlow declares these with *args or **kwargs, or Feedline takes every argument.
OPEN_ENDED = {"data.Dataset.range", "nest.map_structure", "function", "meshgrid"}
# Keywords that Feedline adds after TensorFlow's.
EXTRA = {"data.Dataset.as_numpy_iterator": ["epoch"], "data.experimental.Counter": ["name"]}
EXTRA["data.Dataset.cache"] = ["version", "compression"]
EXTRA |= {
    f"data.{name}": ["version"]
    for name in ("Dataset.snapshot", "Dataset.fingerprint", "experimental.snapshot")
}
EXTRA |= {
    f"{module}.{name}": ["apply_exif_orientation"]
    for module in ("io", "image")
    for name in ("decode_image", "decode_jpeg")
}


def find(tf, path):
    return functools.reduce(getattr, filter(None, path.split(".")), tf)


def public_functions():
    paths = ["TensorShape", "TensorSpec", "io.TFRecordWriter", "io.TFRecordOptions"]
    paths += [f"data.{kind}Dataset" for kind in ("TFRecord", "TextLine", "FixedLengthRecord")]
    paths += ["data.experimental.CsvDataset", "RaggedTensorSpec", "io.RaggedFeature"]
    paths += [f"lookup.{name}.__init__" for name in feedline.lookup.__all__ if "Index" not in name]
    paths += [f"RaggedTensor.{name}" for name in vars(feedline.RaggedTensor) if "from_" in name]
    for owner in MODULES + CLASSES:
        for name, _ in inspect.getmembers(find(feedline, owner), inspect.isfunction):
            if not name.startswith("_"):
                paths.append(f"{owner}.{name}".lstrip("."))
    return sorted(set(paths) - ADDED - OPEN_ENDED)


def parameters(function):
    def plain(default):
        is_dtype = isinstance(default, (feedline.DType, tensorflow.DType))
        return default.name if is_dtype else default

    found = inspect.signature(function).parameters.values()
    return [(each.name, each.kind, plain(each.default)) for each in found]


@pytest.mark.parametrize("path", public_functions())
def test_signature(path):
    ours = [each for each in parameters(find(feedline, path)) if each[0] not in EXTRA.get(path, [])]
    assert ours == parameters(find(tensorflow, path))


@pytest.mark.parametrize("module", ["", "math", "dtypes"])
def test_aliases(module):
    """A function or dtype that Feedline has goes by all of TensorFlow's names for it."""
    mirrored = [
        getattr(find(tensorflow, owner), name, None)
        for owner in ("", "math", "dtypes")
        for name in find(feedline, owner).__all__
    ]
    identities = {id(value) for value in mirrored if not inspect.ismodule(value) and value}
    wanted = {name for name, x in vars(find(tensorflow, module)).items() if id(x) in identities}
    assert wanted
    assert not {name for name in wanted if not hasattr(find(feedline, module), name)}


def test_errors_have_tensorflows_names():
    def errors(tf):
        classes = inspect.getmembers(tf.errors, inspect.isclass)
        return {name for name, value in classes if issubclass(value, tf.errors.OpError)}

    assert errors(feedline) - errors(tensorflow) == {"WrongTypeError"}


def test_every_method_of_a_dataset_exists_but_sparse_batch():
    theirs = {name for name in dir(tensorflow.data.Dataset) if not name.startswith("_")}
    assert theirs - set(dir(feedline.data.Dataset)) == {"sparse_batch"}
    with pytest.raises(AttributeError, match="sparse_batch"):
        feedline.data.Dataset.range(3).sparse_batch(2, [3])


def test_the_page_of_names_tells_mirrored_from_added():
    def in_tensorflow(path, name):
        try:
            return hasattr(eval(path, {"tf": tensorflow}), name)
        except AttributeError:
            return False

    wrong = [
        f"{path}.{name}"
        for path, mirrored, added in list_names.rows()
        for name in mirrored + added
        if not path.startswith("tf.datasets") and in_tensorflow(path, name) != (name in mirrored)
    ]
    # These came after the oracle's version, or are on the objects of its classes.
    late = ("decode_webp", "tf.data.Iterator.next")
    assert [name for name in wrong if not name.endswith(late)] == []
