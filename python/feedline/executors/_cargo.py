"""Python functions and exceptions, as bytes for another process of the user's."""

import dis
import importlib
import importlib.util
import io
import json
import marshal
import os
import pickle
import sys
from types import CodeType, FunctionType
from typing import Any

import cloudpickle

import feedline
from feedline._detached import Detached
from feedline._functions.draws import nested_code
from feedline.errors import FailedPreconditionError, InvalidArgumentError
from feedline.executors._base import Buffers


def _imported_by(code: CodeType) -> set[str]:
    """The packages that it imports by their full names when it runs."""
    names, constants = set(), [0, 0]
    for part in nested_code(code):
        for instruction in dis.get_instructions(part):
            if instruction.opname == "IMPORT_NAME" and constants[-2] == 0:
                names.add(instruction.argval.partition(".")[0])
            elif instruction.opname != "EXTENDED_ARG":
                constants = [constants[-1], instruction.argval]
    return names


def _can_import(name: str) -> bool:
    return name in sys.modules or importlib.util.find_spec(name) is not None


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """It notes the imports inside functions, which unpickling would not try."""

    def __init__(self, file: io.BytesIO, arrays: list[pickle.PickleBuffer]) -> None:
        super().__init__(file, protocol=5, buffer_callback=arrays.append)
        self.imports: set[str] = set()

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, FunctionType):
            self.imports |= _imported_by(value.__code__)
        if isinstance(value, CodeType):  # cloudpickle drops the file's name, which tracebacks need.
            return marshal.loads, (marshal.dumps(value),)
        return super().reducer_override(value)


def pack(plan: Buffers, functions: list[Any]) -> Buffers:
    """A note in JSON, which any release can read; the functions; their arrays; and the plan."""
    file, arrays = io.BytesIO(), list[pickle.PickleBuffer]()
    pickler = _Pickler(file, arrays)  # One for all, so that what they share is sent once.
    callers = []
    for label, parts in filter(None, functions):
        pickler.imports = set()
        try:
            pickler.dump(parts)
        except Exception as error:
            raise InvalidArgumentError(
                f"{label}: {parts[1]} cannot be sent to a worker, since it cannot be pickled: "
                f"{error}. Make such objects inside the function"
            ) from error
        # One that is missing here too is optional.
        callers.append([label, sorted(filter(_can_import, pickler.imports))])
    note = {
        "versions": _versions(),
        "folder": os.getcwd(),
        "limits": feedline.get_limits(),
        "callers": callers,
        "is_sent": [each is not None for each in functions],
        "arrays": len(arrays),
    }
    return [json.dumps(note).encode(), file.getvalue(), *(each.raw() for each in arrays), *plan]


def _versions() -> dict[str, str]:
    return {"Feedline": feedline.__version__, "Python": "{}.{}".format(*sys.version_info)}


def unpack(cargo: Buffers) -> tuple[Buffers, list[Any]]:
    """The plan, and the parts of each function. It makes this process like the sender."""
    note = json.loads(bytes(cargo[0]))
    for name, own in _versions().items():
        if own != (theirs := note["versions"][name]):
            raise FailedPreconditionError(f"it has {name} {own}, and the pipeline has {theirs}")
    if os.path.isdir(note["folder"]):
        os.chdir(note["folder"])
    feedline.set_limits(**note["limits"])

    end = 2 + note["arrays"]
    # Copies, since the functions may write to them, and the sender's may go.
    unpickler = pickle.Unpickler(io.BytesIO(cargo[1]), buffers=map(bytearray, cargo[2:end]))
    loaded = []
    for label, imports in note["callers"]:
        try:
            loaded.append(unpickler.load())
        except Exception as error:
            raise FailedPreconditionError(f"{label} cannot be loaded: {error!r}") from error
        if missing := [name for name in imports if not _can_import(name)]:
            raise FailedPreconditionError(f"{label} imports {missing[0]!r}, which is missing")
    rest = iter(loaded)
    return cargo[end:], [next(rest) if is_sent else None for is_sent in note["is_sent"]]


def pack_exception(error: BaseException) -> bytes:
    """Empty if it cannot be pickled. Then only its text is passed on."""
    try:
        return bytes(cloudpickle.dumps(Detached(error)))
    except Exception:
        return b""


def unpack_exception(details: bytes) -> BaseException | None:
    try:
        detached: Detached = pickle.loads(details)
        return detached.revive()
    except Exception:
        return None
