"""Writes what pipelines.py reads, with TensorFlow, NumPy and tokenizers."""

import numpy as np
import tensorflow as tf
from tokenizers import Tokenizer, models, pre_tokenizers

WORDS = ["the", "a", "cat", "dog", "sees", "likes", "small", "house", "naïve", "river"]
VOCABULARY = ["<pad>", "<s>", "</s>", "<unk>", ".", ",", *WORDS[:-1]]


def write_all(folder):
    random = np.random.default_rng(0)
    for write in (_photos, _masks, _boxes, _text, _tables, _episodes):
        write(folder, random)
    return folder


def _png(pixels):
    return tf.io.encode_png(np.asarray(pixels, np.uint8)).numpy()


def _noise(random, height, width):
    return _png(random.integers(256, size=(height, width, 3)))


def _save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def _example(strings, floats, integers):
    example = tf.train.Example()
    for kind, lists in (("bytes", strings), ("float", floats), ("int64", integers)):
        for key, values in lists.items():
            getattr(example.features.feature[key], f"{kind}_list").value.extend(values)
    return example.SerializeToString()


def _photos(folder, random):
    for index in range(10):
        name = ("daisy", "rose", "tulip")[index % 3]
        _save(folder / f"photos/{name}/{index}.png", _noise(random, 20 + index, 40 - index))


def _masks(folder, random):
    """A pixel's class, from 1, is its red value over 86."""
    for index in range(8):
        image = random.integers(256, size=(30 + index, 30, 3))
        _save(folder / f"images/{index}.png", _png(image))
        _save(folder / f"masks/{index}_mask.png", _png(image[..., :1] // 86 + 1))


def _boxes(folder, random):
    for shard in range(3):
        with tf.io.TFRecordWriter(str(folder / f"boxes-{shard}.tfrecord")) as writer:
            for count in range(5):
                low, size = random.uniform(0, 0.5, (2, 2, count))
                corners = zip(("ymin", "xmin", "ymax", "xmax"), [*low, *(low + size)], strict=True)
                strings = {
                    "image/encoded": [_noise(random, 24, 12 + 6 * count)],
                    "image/source_id": [b"%d" % (10 * shard + count)],
                }
                floats = {f"image/object/bbox/{name}": values for name, values in corners}
                labels = {"image/object/class/label": random.integers(80, size=count)}
                writer.write(_example(strings, floats, labels))


def _text(folder, random):
    def sentence():
        return " ".join(random.choice(WORDS, random.integers(1, 14))).capitalize() + "."

    def write_lines(name, lines):
        (folder / name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")

    write_lines("vocabulary.txt", VOCABULARY)
    write_lines("pairs.tsv", (f"{sentence()}\t {sentence()}" for _ in range(120)))
    write_lines("documents.txt", (sentence() if index % 5 else "" for index in range(60)))
    ids = {word: index for index, word in enumerate(VOCABULARY)}
    tokenizer = Tokenizer(models.WordLevel(ids, unk_token="<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(str(folder / "tokenizer.json"))


def _tables(folder, random):
    np.save(folder / "readings.npy", random.normal(size=(100, 2)).astype(np.float32))
    rows = ["age,fare,port,returned"]
    for index in range(30):
        port = ("Cork", '"Hull"', " Oslo", '"Vigo, Spain"', "")[index % 5]
        rows.append(f"{random.integers(80)},{random.uniform(0, 100):.2f},{port},{index % 2}")
    (folder / "passengers.csv").write_text("\n".join(rows))


def _episodes(folder, random):
    with tf.io.TFRecordWriter(str(folder / "episodes.tfrecord")) as writer:
        for steps in (7, 2, 9, 4, 0, 6):
            strings = {
                "steps/image": [_noise(random, 8, 8) for _ in range(steps)],
                "instruction": [b"move it %d times" % steps],
            }
            floats = {"steps/action": random.normal(size=3 * steps)}
            ends = {"steps/is_terminal": [int(step == steps - 1) for step in range(steps)]}
            writer.write(_example(strings, floats, ends))
