"""Writes docs/names.md from the package."""

import inspect
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

import feedline

PAGE = Path(__file__).resolve().parents[1] / "docs" / "names.md"
HEAD = """\
# Supported names

`scripts/list_names.py` generates this page from the package. With `import feedline as tf`, the
mirrored names have TensorFlow's arguments and results, but for
[these differences](from-tf-data.md#differences). `tf.datasets` mirrors `tensorflow_datasets`.

| Where | Mirrored | Added by Feedline |
|---|---|---|
"""
CLASSES = ["tf.data.Dataset", "tf.data.Iterator", "tf.RaggedTensor", "tf.lookup.StaticHashTable"]

# What TensorFlow lacks. A module stands for all that is in it.
ADDED = {
    "tf": "ceil log get_limits set_limits SlowPathWarning executors feed loop text",
    "tf.data.Dataset": (
        "distribute explain from_indexable global_shuffle indexed iterator pack progress split"
    ),
    "tf.data.Iterator": "close load_state_dict report state_dict stats",
    "tf.datasets": "csv image_folder jsonl parquet webdataset",
    "tf.errors": "LeakWarning SlowPathWarning StallWarning WrongTypeError",
    "tf.image": "affine random_resized_crop stateless_random_resized_crop",
    "tf.io": "get_store_options set_store_options",
}


def rows_of(
    path: str, owner: object, all_added: bool
) -> Iterator[tuple[str, list[str], list[str]]]:
    """The place, its mirrored names and its added ones; then the same for what it holds."""
    names = sorted(getattr(owner, "__all__", None) or dir(owner), key=str.lower)
    members = {name: inspect.getattr_static(owner, name) for name in names if name[0] != "_"}
    added = set(members if all_added else ADDED.get(path, "").split())
    plain = [name for name, member in members.items() if not isinstance(member, ModuleType)]
    yield path, [x for x in plain if x not in added], [x for x in plain if x in added]
    for name, member in members.items():
        if isinstance(member, ModuleType) or f"{path}.{name}" in CLASSES:
            yield from rows_of(f"{path}.{name}", member, name in added)


def rows() -> list[tuple[str, list[str], list[str]]]:
    return list(rows_of("tf", feedline, False))


def page() -> str:
    def cell(names: list[str]) -> str:
        return "".join(f" `{name}`" for name in names)

    lines = (f"| `{path}` |{cell(mirrored)} |{cell(added)} |\n" for path, mirrored, added in rows())
    return HEAD + "".join(lines)


if __name__ == "__main__":
    PAGE.write_text(page())
