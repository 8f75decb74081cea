"""Writes folders as TensorFlow Datasets prepares them, in any dialect of features.json."""

import json

import feedline as tf

DIALECTS = ["old", "mixed", "proto"]
_CLASSES = {
    "FeaturesDict": ("features_dict", "featuresDict"),
    "Tensor": ("tensor_feature", "tensor"),
    "Scalar": ("scalar", "tensor"),
    "Text": ("text_feature", "text"),
    "ClassLabel": ("class_label_feature", "classLabel"),
    "Image": ("image_feature", "image"),
    "LabeledImage": ("labeled_image", "image"),
    "Video": ("video_feature", "video"),
    "Audio": ("audio_feature", "audio"),
    "BBoxFeature": ("bounding_boxes", "boundingBox"),
    "Sequence": ("sequence_feature", "sequence"),
    "Dataset": ("dataset_feature", "sequence"),
    "Translation": ("translation_feature", "translation"),
    "TranslationVariableLanguages": ("translation_feature", "translation"),
}


def feature(kind, **fields):
    return kind, fields


def tensor(dtype, *shape, **fields):
    return feature("Tensor", shape=shape, dtype=dtype, **fields)


def sequence(inner, length=None):
    return feature("Sequence", feature=inner, length=length)


def _proto_field(name, value):
    def number(size):
        return str(-1 if size is None else size)

    if name == "shape":
        return name, {"dimensions": list(map(number, value))} if value else {}
    if name == "labels":
        return "label", {"numClasses": number(value)}
    first, *rest = name.split("_")
    is_number = name in ("length", "num_classes", "sample_rate")
    return first + "".join(map(str.title, rest)), number(value) if is_number else value


def to_json(node, dialect):
    """A node is a dict of nodes, or from `feature`. The mixed dialect is old at the top only."""
    inner = "old" if dialect == "old" else "proto"
    if isinstance(node, dict):
        kind, children = "FeaturesDict", {key: to_json(node[key], inner) for key in node}
        content = children if dialect == "old" else {"features": children}
    else:
        kind, fields = node
        content = {k: to_json(v, inner) if k == "feature" else v for k, v in fields.items()}
        if dialect != "old":
            content = dict(_proto_field(*item) for item in content.items())
    module, key = _CLASSES[kind]
    name = f"tensorflow_datasets.core.features.{module}.{kind}"
    if dialect == "proto":
        return {"pythonClassName": name, key: content, "description": ""}
    protocol = {"proto_cls": f"tensorflow_datasets.{kind}"} if dialect == "mixed" else {}
    return {"type": name, "content": content, **protocol}


def example(values):
    """A serialised Example, from lists of bytes, floats or integers. An empty one has no kind."""

    def entry(items):
        if not items:
            return tf.train.Feature()
        if isinstance(items[0], bytes):
            return tf.train.Feature(bytes_list=tf.train.BytesList(value=items))
        if isinstance(items[0], float):
            return tf.train.Feature(float_list=tf.train.FloatList(value=items))
        return tf.train.Feature(int64_list=tf.train.Int64List(value=items))

    features = tf.train.Features(feature={key: entry(items) for key, items in values.items()})
    return tf.train.Example(features=features).SerializeToString()


def prepare(folder, features, splits, dialect="proto", **info):
    """`splits` has, for each name, the examples of each shard. The dataset is called "toy"."""
    folder.mkdir(parents=True, exist_ok=True)
    for split, shards in splits.items():
        for index, shard in enumerate(shards):
            name = f"toy-{split}.tfrecord-{index:05}-of-{len(shards):05}"
            with tf.io.TFRecordWriter(str(folder / name)) as writer:
                for values in shard:
                    writer.write(example(values))
    described = [
        {"name": split, "shardLengths": [str(len(shard)) for shard in shards]}
        for split, shards in splits.items()
    ]
    info = {"name": "toy", "version": folder.name, "splits": described} | info
    (folder / "dataset_info.json").write_text(json.dumps(info))
    (folder / "features.json").write_text(json.dumps(to_json(features, dialect)))
    return folder


def read(dataset):
    options = tf.data.Options()
    options.require_native = True
    return list(dataset.with_options(options).as_numpy_iterator())
