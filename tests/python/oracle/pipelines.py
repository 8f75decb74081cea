"""Ten whole pipelines, as tf.data's users write them.

Each takes the library, a folder from pipeline_files.py, and whether to shuffle and augment.
"""

import os

import numpy as np


def classification(tf, folder, training):
    class_names = np.array(sorted(path.name for path in (folder / "photos").iterdir()))

    def load(path):
        parts = tf.strings.split(path, os.path.sep)
        label = tf.argmax(parts[-2] == class_names)
        image = tf.io.decode_image(tf.io.read_file(path), channels=3, expand_animations=False)
        if training:
            image = tf.image.random_crop(tf.image.resize(image, [20, 20]), [16, 16, 3])
            image = tf.image.random_flip_left_right(image)
            if tf.random.uniform([]) < 0.5:
                image = tf.image.random_brightness(image, 30)
        else:
            image = tf.image.central_crop(tf.image.resize(image, [32, 32]), 0.5)
        image = (image - [123.7, 116.3, 103.5]) / [58.4, 57.1, 57.4]
        return image, tf.one_hot(label, len(class_names))

    def mix_up(images, labels):
        a, b = tf.unstack(tf.random.gamma([2], alpha=0.2) + 1e-6)
        share = a / (a + b)
        return (
            share * images + (1 - share) * tf.roll(images, 1, axis=0),
            share * labels + (1 - share) * tf.roll(labels, 1, axis=0),
        )

    ds = tf.data.Dataset.list_files(str(folder / "photos/*/*"), shuffle=training)
    ds = ds.map(load, num_parallel_calls=tf.data.AUTOTUNE).batch(4)
    return (ds.map(mix_up) if training else ds).prefetch(tf.data.AUTOTUNE)


def segmentation(tf, folder, training):
    def load(path):
        image = tf.io.decode_png(tf.io.read_file(path), channels=3)
        mask_path = tf.strings.regex_replace(path, r"/images/(\d+)\.png$", r"/masks/\1_mask.png")
        mask = tf.io.decode_png(tf.io.read_file(mask_path), channels=1)
        image = tf.image.resize(image, (24, 24), method="nearest")
        mask = tf.image.resize(mask, (24, 24), method=tf.image.ResizeMethod.NEAREST_NEIGHBOR)
        return {"image": tf.cast(image, tf.float32) / 255.0, "mask": mask - 1}

    def augment(example, seed):
        if tf.random.uniform(()) > 0.5:
            example["image"] = tf.image.flip_left_right(example["image"])
            example["mask"] = tf.image.flip_left_right(example["mask"])
        seed = tf.random.split(seed, num=2)[1]
        example["image"] = tf.image.stateless_random_crop(example["image"], [16, 16, 3], seed)
        example["mask"] = tf.image.stateless_random_crop(example["mask"], [16, 16, 1], seed)
        return example

    def add_weights(example):
        weights = tf.gather(tf.constant([2.0, 2.0, 1.0]), tf.cast(example["mask"], tf.int32))
        return example["image"], example["mask"], weights

    ds = tf.data.Dataset.list_files(str(folder / "images/*.png"), shuffle=False).map(load).cache()
    if training:
        seeds = tf.data.Dataset.random(seed=4).batch(2, drop_remainder=True)
        ds = tf.data.Dataset.zip((ds.shuffle(8), seeds)).map(augment)
    return ds.batch(3).map(add_weights)


def detection(tf, folder, training):
    corners = [f"image/object/bbox/{name}" for name in ("ymin", "xmin", "ymax", "xmax")]
    features = {
        "image/encoded": tf.io.FixedLenFeature((), tf.string),
        "image/source_id": tf.io.FixedLenFeature((), tf.string),
        "image/object/class/label": tf.io.VarLenFeature(tf.int64),
        **{key: tf.io.VarLenFeature(tf.float32) for key in corners},
    }

    def decode(record):
        parsed = tf.io.parse_single_example(record, features)
        image = tf.io.decode_png(parsed["image/encoded"], channels=3)
        boxes = tf.stack([tf.sparse.to_dense(parsed[key]) for key in corners], axis=-1)
        classes = tf.sparse.to_dense(parsed["image/object/class/label"])
        tf.debugging.assert_equal(tf.shape(boxes)[0], tf.shape(classes)[0])
        if training and tf.random.uniform([]) > 0.5:
            image = tf.image.flip_left_right(image)
            top, left, bottom, right = tf.split(boxes, 4, axis=1)
            boxes = tf.concat([top, 1 - right, bottom, 1 - left], axis=1)
        area = (boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1])
        boxes, classes, area = (tf.boolean_mask(x, area > 0.01) for x in (boxes, classes, area))
        order = tf.argsort(area, direction="DESCENDING", stable=True)
        return {
            "id": tf.strings.to_number(parsed["image/source_id"], tf.int64),
            "image": tf.image.resize_with_pad(image, 16, 16),
            "boxes": tf.gather(boxes, order) * 16,
            "classes": tf.cast(tf.gather(classes, order), tf.int32),
        }

    files = tf.data.Dataset.list_files(str(folder / "boxes-*.tfrecord"), shuffle=training)
    ds = files.interleave(tf.data.TFRecordDataset, cycle_length=2, num_parallel_calls=2)
    ds = ds.map(decode, num_parallel_calls=tf.data.AUTOTUNE)
    return ds.filter(lambda example: tf.size(example["classes"]) > 0).ragged_batch(4)


def translation(tf, folder, training):
    start, end, unknown = 1, 2, 3
    vocabulary = tf.lookup.StaticHashTable(
        tf.lookup.TextFileInitializer(
            str(folder / "vocabulary.txt"),
            tf.string,
            tf.lookup.TextFileIndex.WHOLE_LINE,
            tf.int64,
            tf.lookup.TextFileIndex.LINE_NUMBER,
        ),
        default_value=unknown,
    )

    def encode(sentence):
        sentence = tf.strings.regex_replace(tf.strings.lower(sentence), "[.?!,]", r" \0 ")
        ids = vocabulary.lookup(tf.strings.split(tf.strings.strip(sentence)))
        return tf.concat([[start], ids, [end]], axis=0)

    def to_pair(line):
        columns = tf.strings.split(line, "\t")
        return encode(columns[0]), encode(columns[1])

    ds = tf.data.TextLineDataset(str(folder / "pairs.tsv")).map(to_pair)
    ds = ds.filter(lambda source, target: tf.size(source) <= 14 and tf.size(target) <= 14)
    if training:
        ds = ds.shuffle(50)
    ds = ds.bucket_by_sequence_length(
        lambda source, target: tf.maximum(tf.shape(source)[0], tf.shape(target)[0]),
        bucket_boundaries=[8, 11],
        bucket_batch_sizes=[8, 6, 4],
    )
    return ds.map(lambda source, target: ((source, target[:, :-1]), target[:, 1:]))


def language_modelling(tf, folder, training):
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    length, end = 16, 2

    def tokenize(text):
        return np.array([*tokenizer.encode(text.decode()).ids, end], np.int32)

    def to_ids(text):
        return tf.ensure_shape(tf.numpy_function(tokenize, [text], tf.int32), [None])

    def to_example(ids):
        segments = tf.cumsum(tf.cast(ids[:-1] == end, tf.int32), exclusive=True) + 1
        return {"inputs": ids[:-1], "targets": ids[1:], "segment_ids": segments}

    ds = tf.data.TextLineDataset(str(folder / "documents.txt"))
    ds = ds.filter(lambda line: tf.strings.length(line) > 0)
    if training:
        ds = ds.shuffle(20)
    ds = ds.map(to_ids, num_parallel_calls=tf.data.AUTOTUNE).unbatch()
    return ds.batch(length + 1, drop_remainder=True).map(to_example).batch(4)


def time_series(tf, folder, training):
    history, horizon = 12, 3
    readings = np.load(folder / "readings.npy")

    def smooth(average, reading):
        average = 0.75 * average + 0.25 * reading
        return average, tf.concat([reading, average], axis=0)

    ds = tf.data.Dataset.from_tensor_slices(readings).scan(tf.zeros([2]), smooth)
    ds = ds.window(history + horizon, shift=2, drop_remainder=True)
    ds = ds.flat_map(lambda window: window.batch(history + horizon, drop_remainder=True))
    if training:
        ds = ds.shuffle(100)
    return ds.map(lambda window: (window[:-horizon], window[-horizon:, 0])).batch(8).prefetch(1)


def tabular(tf, folder, training):
    ports = tf.lookup.StaticHashTable(
        tf.lookup.KeyValueTensorInitializer(["Cork", "Hull", "Oslo"], [1, 2, 3]), default_value=0
    )

    def prepare(row, label):
        numbers = tf.stack([tf.cast(row[key], tf.float32) for key in ("age", "fare")], axis=-1)
        port = tf.one_hot(ports.lookup(tf.strings.strip(row["port"])), 4)
        crossed = tf.strings.join([row["port"], tf.strings.as_string(row["age"] // 10)], "_")
        return {"dense": tf.concat([numbers / [80.0, 100.0], port], -1), "cross": crossed}, label

    ds = tf.data.experimental.make_csv_dataset(
        str(folder / "passengers.csv"), 8, label_name="returned", num_epochs=1, shuffle=training
    )
    return ds.map(prepare)


def robot_episodes(tf, folder, training):
    features = {
        "steps/image": tf.io.FixedLenSequenceFeature([], tf.string, allow_missing=True),
        "steps/action": tf.io.FixedLenSequenceFeature([3], tf.float32, allow_missing=True),
        "steps/is_terminal": tf.io.FixedLenSequenceFeature([], tf.int64, allow_missing=True),
        "instruction": tf.io.FixedLenFeature([], tf.string),
    }

    def decode_step(step):
        image = tf.ensure_shape(tf.io.decode_png(step["image"], channels=3), [8, 8, 3])
        return {**step, "image": image, "is_terminal": tf.cast(step["is_terminal"], tf.bool)}

    def to_episode(record):
        parsed = tf.io.parse_single_example(record, features)
        instruction = parsed.pop("instruction")
        steps = tf.data.Dataset.from_tensor_slices(
            {key.removeprefix("steps/"): value for key, value in parsed.items()}
        )
        return {"instruction": instruction, "steps": steps.map(decode_step)}

    def to_clips(episode):
        steps = episode["steps"].take_while(lambda step: not step["is_terminal"])
        clips = steps.window(3, shift=1, drop_remainder=True).flat_map(
            lambda window: tf.data.Dataset.zip(window).batch(3, drop_remainder=True)
        )
        return clips.map(
            lambda clip: {
                "images": tf.image.convert_image_dtype(clip["image"][:2], tf.float32),
                "action": tf.clip_by_value(clip["action"][-1], -1, 1),
                "instruction": episode["instruction"],
            }
        )

    ds = tf.data.TFRecordDataset(str(folder / "episodes.tfrecord")).map(to_episode)
    ds = ds.interleave(to_clips, cycle_length=2)
    return (ds.shuffle(10) if training else ds).batch(4)


def balanced_mix(tf, folder, training):
    values = np.arange(200, dtype=np.float32)
    ds = tf.data.Dataset.from_tensor_slices((values, (values % 10 == 0).astype(np.int64)))
    classes = [ds.filter(lambda _, label, wanted=wanted: label == wanted) for wanted in (0, 1)]
    if training:
        endless = [each.shuffle(100).repeat() for each in classes]
        ds = tf.data.Dataset.sample_from_datasets(endless, weights=[0.5, 0.5])
    else:
        turns = tf.data.Dataset.range(2).repeat()
        ds = tf.data.Dataset.choose_from_datasets([each.repeat() for each in classes], turns)
    return ds.batch(50, drop_remainder=True).take(20).prefetch(2)


def generator(tf, folder, training):
    def recordings(count):
        for index in range(count):
            yield {"samples": np.sin(np.arange(3 + index % 7) * index), "name": f"clip {index}"}

    signature = {
        "samples": tf.TensorSpec([None], tf.float32),
        "name": tf.TensorSpec([], tf.string),
    }
    ds = tf.data.Dataset.from_generator(recordings, args=[22], output_signature=signature)
    ds = ds.map(lambda clip: {**clip, "length": tf.shape(clip["samples"])[0]})
    if training:
        ds = ds.shuffle(10)
    return ds.padded_batch(5).prefetch(tf.data.AUTOTUNE)


PIPELINES = [
    classification,
    segmentation,
    detection,
    translation,
    language_modelling,
    time_series,
    tabular,
    robot_episodes,
    balanced_mix,
    generator,
]
