"""MNIST and Fashion-MNIST, in the order of their IDX files."""

import os
from dataclasses import dataclass
from pathlib import Path

from feedline import _core, _dtypes
from feedline._ops.array import expand_dims
from feedline._ops.create import cast
from feedline._tensor import Tensor
from feedline.datasets import features
from feedline.datasets._info import DatasetInfo
from feedline.datasets._raw import Download, Places, Table, one_shard_each
from feedline.errors import DataLossError

# The files of each split, and its published size.
SPLITS = {
    "train": (("train-images-idx3-ubyte", "train-labels-idx1-ubyte"), 60_000),
    "test": (("t10k-images-idx3-ubyte", "t10k-labels-idx1-ubyte"), 10_000),
}


@dataclass(frozen=True)
class Source:
    name: str
    system_folder: Path
    url: str
    sha256: dict[str, str]  # Of the gzipped files as published.
    class_names: tuple[str, ...]

    @property
    def info(self) -> DatasetInfo:
        image = features.Image(shape=(28, 28, 1))
        label = features.ClassLabel(names=self.class_names)
        return DatasetInfo(
            name=self.name,
            version="3.0.1",
            features=features.FeaturesDict({"image": image, "label": label}),
            supervised_keys=("image", "label"),
            splits=one_shard_each({split: size for split, (_, size) in SPLITS.items()}),
        )

    def read_split(self, split: str, places: Places) -> Table:
        paths = self._locate(SPLITS[split][0], places)
        images, labels = (Tensor(_core.read_idx(os.fsencode(path))) for path in paths)
        if images.ndim != 3 or labels.shape != images.shape[:1]:
            raise DataLossError(
                f"{self.name}: '{paths[0]}' and '{paths[1]}' have shapes {images.shape} and "
                f"{labels.shape}, which are not images and their labels"
            )
        return {"image": expand_dims(images, -1), "label": cast(labels, _dtypes.int64)}

    def _locate(self, stems: tuple[str, ...], places: Places) -> list[Path]:
        """Images and labels come from one folder, so that they belong together."""
        folders = places.folders(self.system_folder)
        for folder in folders:
            paths = [path for stem in stems if (path := _existing(folder, stem))]
            if len(paths) == len(stems):
                return paths
        return [
            _existing(places.own_folder, stem)
            or places.fetch(
                Download(f"{stem}.gz", f"{self.url}{stem}.gz", self.sha256[stem]), folders
            )
            for stem in stems
        ]


def _existing(folder: Path, stem: str) -> Path | None:
    return next((path for path in (folder / f"{stem}.gz", folder / stem) if path.is_file()), None)


SOURCES = {
    # By LeCun, Cortes and Burges. The Common Visual Data Foundation hosts it for them.
    "mnist": Source(
        "mnist",
        Path("/usr/share/datasets/mnist"),
        "https://storage.googleapis.com/cvdf-datasets/mnist/",
        {
            "train-images-idx3-ubyte": (
                "440fcabf73cc546fa21475e81ea370265605f56be210a4024d2ca8f203523609"
            ),
            "train-labels-idx1-ubyte": (
                "3552534a0a558bbed6aed32b30c495cca23d567ec52cac8be1a0730e8010255c"
            ),
            "t10k-images-idx3-ubyte": (
                "8d422c7b0a1c1c79245a5bcf07fe86e33eeafee792b84584aec276f5a2dbc4e6"
            ),
            "t10k-labels-idx1-ubyte": (
                "f7ae60f92e00ec6debd23a6088c31dbd2371eca3ffa0defaefb259924204aec6"
            ),
        },
        tuple("0123456789"),
    ),
    # By Zalando Research.
    "fashion_mnist": Source(
        "fashion_mnist",
        Path("/usr/share/datasets/fashion-mnist"),
        "https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion/",
        {
            "train-images-idx3-ubyte": (
                "3aede38d61863908ad78613f6a32ed271626dd12800ba2636569512369268a84"
            ),
            "train-labels-idx1-ubyte": (
                "a04f17134ac03560a47e3764e11b92fc97de4d1bfaf8ba1a3aa29af54cc90845"
            ),
            "t10k-images-idx3-ubyte": (
                "346e55b948d973a97e58d2351dde16a484bd415d4595297633bb08f03db6a073"
            ),
            "t10k-labels-idx1-ubyte": (
                "67da17c76eaffca5446c3361aaab5c3cd6d1c2608764d35dfb1850b086bf8dd5"
            ),
        },
        (
            "T-shirt/top",
            "Trouser",
            "Pullover",
            "Dress",
            "Coat",
            "Sandal",
            "Shirt",
            "Sneaker",
            "Bag",
            "Ankle boot",
        ),
    ),
}
