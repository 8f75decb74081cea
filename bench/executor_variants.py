"""Pipelines for workers: Python code that holds the GIL, and the reference `imagenet`."""

import glob
import io
import itertools
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from example_runs import DATA
from variants import Pipeline

WORKERS = 2
BATCH_SIZE = 32


def _files(pattern: str) -> list[str]:
    return sorted(glob.glob(f"{DATA}/{pattern}"))


def _sketch(data: bytes) -> Any:
    """Small images through Pillow, with a loop in Python: little of it lets go of the GIL."""
    from PIL import Image, ImageDraw, ImageOps

    image = Image.open(io.BytesIO(data))
    image.draft("RGB", (32, 32))
    image = ImageOps.autocontrast(image.convert("RGB").resize((32, 32)).rotate(10))
    pen = ImageDraw.Draw(image)
    for x, y in itertools.product(range(0, 32, 2), repeat=2):
        pen.point((x, y), (x * 8, y * 8, 0))
    return np.asarray(image)


def _photos() -> list[bytes]:
    return [Path(path).read_bytes() for path in _files("horse2zebra/*/*.jpg")]


def on_workers(tf: Any, dataset: Any, executor: Any) -> Any:
    options = tf.data.Options()
    options.executor = executor
    return dataset.with_options(options)


def pillow(tf: Any, tuned: bool) -> Pipeline:
    def sketch(data: Any) -> Any:
        return tf.ensure_shape(tf.numpy_function(_sketch, [data], tf.uint8), [32, 32, 3])

    ds = tf.data.Dataset.from_tensor_slices(_photos()).shuffle(200).repeat()
    ds = ds.map(sketch, tf.data.AUTOTUNE).batch(BATCH_SIZE)
    return on_workers(tf, ds, tf.executors.Processes(WORKERS)), BATCH_SIZE


def on_ray(tf: Any, tuned: bool) -> Pipeline:
    ds, size = sys.modules["workloads"].imagenet(tf, tuned)
    return on_workers(tf, ds, tf.executors.Ray(WORKERS)), size


def _counting(tf: Any, values: int) -> Any:
    ds = tf.data.Dataset.from_tensor_slices(np.arange(100_000, dtype=np.int32)).shuffle(1000)
    return ds.repeat().map(lambda i: tf.fill([values], i))


def per_recipe(tf: Any, tuned: bool) -> Pipeline:
    """Next to no work or bytes, so that the consumer's time is that of its recipes."""
    return on_workers(tf, _counting(tf, 1).batch(256), tf.executors.Ray(1)), 256


def per_megabyte(tf: Any, tuned: bool) -> Pipeline:
    return on_workers(tf, _counting(tf, 250_000).batch(16), tf.executors.Ray(1)), 16


def torch_loader(name: str, tuned: bool) -> Pipeline:
    import torch

    class Sketches(torch.utils.data.Dataset):  # type: ignore[misc]
        photos = _photos()

        def __len__(self) -> int:
            return 1_000_000  # So that no epoch ends while it is timed.

        def __getitem__(self, index: int) -> Any:
            return _sketch(self.photos[index % len(self.photos)]).copy()

    loader = torch.utils.data.DataLoader(Sketches(), BATCH_SIZE, True, num_workers=WORKERS)
    return loader, BATCH_SIZE


def _crop_with_pillow(rows: dict[str, Any]) -> dict[str, Any]:
    from PIL import Image

    random, images = np.random.default_rng(), []
    for path in rows["path"]:
        image = Image.open(path).convert("RGB")
        area, ratio = random.uniform(0.08, 1), random.uniform(3 / 4, 4 / 3)
        width = min(image.width, (area * image.width * image.height * ratio) ** 0.5)
        height = min(image.height, width / ratio)
        left, top = random.uniform(0, image.width - width), random.uniform(0, image.height - height)
        box = (int(left), int(top), int(left + width), int(top + height))
        pixels = np.asarray(image.resize((224, 224), Image.Resampling.BILINEAR, box), np.float32)
        images.append(pixels[:, ::-1] if random.random() < 0.5 else pixels)
    batch = np.stack(images)
    batch -= np.array([123.675, 116.28, 103.53], np.float32)
    batch /= np.array([58.395, 57.12, 57.375], np.float32)
    return {"image": batch}


def ray_data(name: str) -> Pipeline:
    """The work of `imagenet`, as Ray Data's docs advise: batches of NumPy arrays, in tasks."""
    import ray

    ray.init(include_dashboard=False, num_cpus=WORKERS)
    ray.cloudpickle.register_pickle_by_value(sys.modules[__name__])
    paths = np.random.default_rng(0).permutation(_files("photos/*.JPEG") * 256)
    rows = ray.data.from_items([{"path": str(path)} for path in paths], override_num_blocks=200)

    def batches() -> Iterator[Any]:
        yield from rows.map_batches(_crop_with_pillow, batch_size=64).iter_batches(batch_size=64)

    return batches(), 64
