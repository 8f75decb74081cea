"""Python functions and exceptions, as bytes for another process of the user's."""

import importlib
import importlib.util
import io
import itertools
import json
import marshal
import os
import pickle
import sys
from types import CodeType
from typing import Any

import cloudpickle

import feedline
from feedline._detached import Detached
from feedline.errors import FailedPreconditionError, InvalidArgumentError
from feedline.executors._base import Buffers
from feedline.executors._reach import GENERATORS, Reach

_MOST_CAUSES = 8


def _can_import(name: str) -> bool:
    return name in sys.modules or importlib.util.find_spec(name) is not None


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """One for all the functions, so that what they share is sent once, and stays shared."""

    def __init__(self, file: io.BytesIO, arrays: list[pickle.PickleBuffer]) -> None:
        super().__init__(file, protocol=5, buffer_callback=arrays.append)
        self.reach = Reach()
        self.generators: list[Any] = []

    def reducer_override(self, value: Any) -> Any:
        self.reach.add(value)
        if isinstance(value, GENERATORS):
            self.generators.append(value)
        if isinstance(value, CodeType):  # cloudpickle drops the file's name, which tracebacks need.
            return marshal.loads, (marshal.dumps(value),)
        return super().reducer_override(value)

    def dump_function(self, parts: Any) -> list[str]:
        """Writes it, then lists of settings up to an empty one. Returns what it imports."""
        self.dump(parts)
        while True:  # Settings may lead to more.
            settings, self.reach.settings = self.reach.settings, []
            self.dump(settings := list(filter(_can_pickle, settings)))
            if not settings:
                break
        imports, self.reach.imports = self.reach.imports, set()
        return sorted(filter(_can_import, imports))  # One that is missing here too is optional.


def _can_pickle(value: Any) -> bool:
    try:
        cloudpickle.dumps(value, 5, lambda _: None)
    except Exception:
        return False
    return True


def pack(plan: Buffers, functions: list[Any]) -> Buffers:
    """A note in JSON, which any release can read; the functions; their arrays; and the plan."""
    file, arrays = io.BytesIO(), list[pickle.PickleBuffer]()
    pickler = _Pickler(file, arrays)
    callers = []
    for label, parts in filter(None, functions):
        try:
            callers.append([label, pickler.dump_function(parts)])
        except Exception as error:
            raise InvalidArgumentError(
                f"{label}: {parts[1]} cannot be sent to a worker, since it cannot be pickled: "
                f"{error}. Make such objects inside the function"
            ) from error
    pickler.dump(list(pickler.generators))
    note = {
        "versions": _versions(),
        "folder": os.getcwd(),
        "limits": feedline.get_limits(),
        "store_options": feedline.io.get_store_options(),
        "callers": callers,
        "is_sent": [each is not None for each in functions],
        "arrays": len(arrays),
    }
    return [json.dumps(note).encode(), file.getvalue(), *(each.raw() for each in arrays), *plan]


def _versions() -> dict[str, str]:
    return {"Feedline": feedline.__version__, "Python": "{}.{}".format(*sys.version_info)}


def unpack(cargo: Buffers) -> tuple[Buffers, list[Any], list[Any]]:
    """The plan, each function's parts, and their generators. It takes on the sender's settings."""
    note = json.loads(bytes(cargo[0]))
    for name, own in _versions().items():
        if own != (theirs := note["versions"][name]):
            raise FailedPreconditionError(f"it has {name} {own}, and the pipeline has {theirs}")
    if os.path.isdir(note["folder"]):
        os.chdir(note["folder"])
    feedline.set_limits(**note["limits"])
    feedline.io.set_store_options(**note["store_options"])

    end = 2 + note["arrays"]
    # Copies, since the functions may write to them, and the sender's may go.
    unpickler = pickle.Unpickler(io.BytesIO(cargo[1]), buffers=map(bytearray, cargo[2:end]))
    loaded = []
    for label, imports in note["callers"]:
        try:
            loaded.append(unpickler.load())
            for owner, name, value in itertools.chain.from_iterable(iter(unpickler.load, [])):
                setattr(owner, name, value)
        except Exception as error:
            raise FailedPreconditionError(f"{label} cannot be loaded: {error!r}") from error
        if missing := [name for name in imports if not _can_import(name)]:
            raise FailedPreconditionError(f"{label} imports {missing[0]!r}, which is missing")
    rest = iter(loaded)
    return (
        cargo[end:],
        [next(rest) if is_sent else None for is_sent in note["is_sent"]],
        unpickler.load(),
    )


def pack_exception(error: BaseException | None) -> bytes:
    """With its causes, less whatever cannot be pickled. If it is empty, only its text is told."""
    chain: list[Detached] = []
    while error is not None and len(chain) < _MOST_CAUSES:
        for name in [name for name, value in vars(error).items() if not _can_pickle(value)]:
            del vars(error)[name]
        if not _can_pickle(detached := Detached(error)):
            break
        chain.append(detached)
        error = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
    return bytes(cloudpickle.dumps(chain)) if chain else b""


def unpack_exception(details: bytes) -> BaseException | None:
    try:
        chain: list[BaseException] = [each.revive() for each in pickle.loads(details)]
    except Exception:
        return None
    for error, cause in itertools.pairwise(chain):
        error.__cause__ = cause
    return chain[0]
