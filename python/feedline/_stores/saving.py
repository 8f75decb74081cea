"""`Dataset.save` to a URL."""

import os
import re
import tempfile
from collections.abc import Callable

from feedline._file_systems import look
from feedline._stores.remote import REMOTE

_MANIFEST = "dataset.feedline"
_CHUNKS = re.compile(r"saved-[0-9a-f]{16}")


def save_to(url: str, save: Callable[[bytes], None]) -> None:
    """`save` writes a local folder. Its manifest goes up last, so a reader sees one whole save."""
    url = url.rstrip("/")
    REMOTE.make_folder(url)
    earlier = [*filter(_CHUNKS.fullmatch, REMOTE.list(url))] if look(REMOTE, url) else []
    with tempfile.TemporaryDirectory(prefix="feedline-save-") as local:
        save(os.fsencode(local))
        for folder in filter(_CHUNKS.fullmatch, os.listdir(local)):
            for name in os.listdir(f"{local}/{folder}"):
                if name.startswith("chunk-"):
                    REMOTE.upload(f"{url}/{folder}/{name}", f"{local}/{folder}/{name}")
        REMOTE.upload(f"{url}/{_MANIFEST}", f"{local}/{_MANIFEST}")
    for folder in earlier:
        REMOTE.remove_tree(f"{url}/{folder}")
