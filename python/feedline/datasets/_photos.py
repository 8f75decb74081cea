"""Datasets that are published as an archive of JPEG files, with a folder for each class."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from feedline._ops.create import constant
from feedline.datasets import features
from feedline.datasets._image_folder import images_under
from feedline.datasets._info import DatasetInfo
from feedline.datasets._raw import Download, Places, Table, one_shard_each, prepared_order
from feedline.errors import NotFoundError


@dataclass(frozen=True)
class Source:
    info: DatasetInfo
    archive: Download  # It unpacks to a folder with the name of its stem.
    labels: dict[str, dict[str, int]]  # For each split, its folders and their labels.
    key_has_folder: bool  # Whether an example goes by "folder/file" or by "file".

    def read_split(self, split: str, places: Places) -> Table:
        root = self._locate(split, places)
        paths: list[bytes] = []
        keys: list[bytes] = []
        labels: list[int] = []
        for folder, label in self.labels[split].items():
            found = list(images_under(str(root / folder)))
            if not found:
                raise NotFoundError(f"{places.name}: '{root / folder}' holds no images")
            prefix = f"{folder}/" if self.key_has_folder else ""
            keys += [os.fsencode(prefix + os.path.basename(path)) for path in found]
            labels += [label] * len(found)
            paths += map(os.fsencode, found)
        order = prepared_order(split, keys)
        return {
            "image": constant([paths[index] for index in order]),
            "label": constant(np.array(labels, np.int64)[order]),
        }

    def _locate(self, split: str, places: Places) -> Path:
        name, folders = self.archive.file_name, places.folders()
        top = Path(name).stem
        for root in (each for folder in folders for each in (folder / top, folder)):
            if all((root / inner).is_dir() for inner in self.labels[split]):
                return root
        root = places.own_folder / top
        if root.exists():
            raise NotFoundError(
                f"{places.name}: '{root}' lacks some of {list(self.labels[split])}; remove it, "
                "and it is made again"
            )
        from feedline.datasets._archive import unpack

        present = (folder / name for folder in folders if (folder / name).is_file())
        unpack(next(present, None) or places.fetch(self.archive, folders), root)
        return root


def _features(class_names: tuple[str, ...]) -> features.FeaturesDict:
    label = features.ClassLabel(names=class_names)
    return features.FeaturesDict({"image": features.Image(), "label": label})


_FLOWERS = ("dandelion", "daisy", "tulips", "sunflowers", "roses")
_HORSES_AND_ZEBRAS = {"trainA": 1067, "trainB": 1334, "testA": 120, "testB": 140}

SOURCES = {
    # Photos from Flickr, sorted by the TensorFlow team.
    "tf_flowers": Source(
        DatasetInfo(
            name="tf_flowers",
            version="3.0.1",
            features=_features(_FLOWERS),
            supervised_keys=("image", "label"),
            splits=one_shard_each({"train": 3670}),
        ),
        Download(
            "flower_photos.tgz",
            "http://download.tensorflow.org/example_images/flower_photos.tgz",
            "4c54ace7911aaffe13a365c34f650e71dd5bf1be0a58b464e5a7183e3e595d9c",
        ),
        {"train": {name: label for label, name in enumerate(_FLOWERS)}},
        key_has_folder=True,
    ),
    # Photos from ImageNet, resized by Zhu, Park, Isola and Efros.
    "cycle_gan/horse2zebra": Source(
        DatasetInfo(
            name="cycle_gan",
            config_name="horse2zebra",
            version="3.0.0",
            features=_features(("A", "B")),
            supervised_keys=("image", "label"),
            splits=one_shard_each(_HORSES_AND_ZEBRAS),
        ),
        Download(
            "horse2zebra.zip",
            "https://efrosgans.eecs.berkeley.edu/cyclegan/datasets/horse2zebra.zip",
            "a74d9d392eecca9966b51287a76ca126af473d9de4f3e8fc0e9cda08fa1730a1",
        ),
        {split: {split: "AB".index(split[-1])} for split in _HORSES_AND_ZEBRAS},
        key_has_folder=False,
    ),
}
