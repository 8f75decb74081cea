"""MNIST and Fashion-MNIST, from their IDX files."""

import os
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

from feedline import _core, _dtypes
from feedline._dataset import Dataset
from feedline._ops.array import expand_dims
from feedline._ops.create import cast
from feedline._spec import TensorSpec
from feedline._tensor import Tensor
from feedline.errors import DataLossError, NotFoundError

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


def _cache_folder(source: Source) -> Path:
    root = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(root, "feedline", "datasets", source.name)


def _existing(folder: Path, stem: str) -> Path | None:
    return next((path for path in (folder / f"{stem}.gz", folder / stem) if path.is_file()), None)


def _locate(
    source: Source, stems: tuple[str, ...], data_dir: Path | None, download: bool
) -> list[Path]:
    """Images and labels come from one folder, so that they belong together."""
    given = [] if data_dir is None else [data_dir / source.name, data_dir]
    folders = [*given, source.system_folder, _cache_folder(source)]
    for folder in folders:
        paths = [path for stem in stems if (path := _existing(folder, stem))]
        if len(paths) == len(stems):
            return paths
    if not download:
        raise NotFoundError(
            f"datasets.load: download is False, and {' and '.join(stems)} are in none of "
            f"{[str(folder) for folder in folders]}"
        )
    from feedline.datasets._download import fetch

    target = given[0] if given else folders[-1]
    return [
        _existing(target, stem)
        or fetch(f"{source.url}{stem}.gz", source.sha256[stem], target / f"{stem}.gz")
        for stem in stems
    ]


def read_split(
    source: Source, split: str, data_dir: Path | None, download: bool, as_supervised: bool
) -> Dataset:
    paths = _locate(source, SPLITS[split][0], data_dir, download)
    images, labels = (Tensor(_core.read_idx(os.fsencode(path))) for path in paths)
    if images.ndim != 3 or labels.shape != images.shape[:1]:
        raise DataLossError(
            f"datasets.load: '{paths[0]}' and '{paths[1]}' have shapes {images.shape} and "
            f"{labels.shape}, which are not images and their labels"
        )
    # Nothing else can see these tensors, so they need no copy.
    values = [expand_dims(images, -1)._value, cast(labels, _dtypes.int64)._value]
    model = (..., ...) if as_supervised else {"image": ..., "label": ...}
    return Dataset._make(_core.Plan.from_tensor_slices(values), model)


def info(source: Source, sizes: dict[str, int]) -> SimpleNamespace:
    """`sizes` are those of the splits that were read."""
    names = list(source.class_names)
    return SimpleNamespace(
        name=source.name,
        supervised_keys=("image", "label"),
        splits={
            split: SimpleNamespace(name=split, num_examples=sizes.get(split, published))
            for split, (_, published) in SPLITS.items()
        },
        features={
            "image": TensorSpec((28, 28, 1), _dtypes.uint8),
            "label": SimpleNamespace(
                shape=(), dtype=_dtypes.int64, num_classes=len(names), names=names
            ),
        },
    )
