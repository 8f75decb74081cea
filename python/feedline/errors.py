"""Feedline's exceptions and warnings.

Each exception has TensorFlow's name, and is also the built-in exception that fits it. An exception
from your own Python code keeps its type.
"""

from feedline._credentials import hide_credentials as _hide_credentials
from feedline._missing import module_getattr as _module_getattr

__all__ = [
    "AlreadyExistsError",
    "DataLossError",
    "DeadlineExceededError",
    "FailedPreconditionError",
    "InvalidArgumentError",
    "LeakWarning",
    "NotFoundError",
    "OpError",
    "OutOfRangeError",
    "PermissionDeniedError",
    "ResourceExhaustedError",
    "SlowPathWarning",
    "StallWarning",
    "UnavailableError",
    "UnimplementedError",
    "UnknownError",
    "WrongTypeError",
]


class OpError(Exception):
    """The base of all that Feedline raises."""

    def __init__(self, *args: object, message: str | None = None) -> None:
        # TensorFlow's constructors take a node and an op before the message. PyTorch gives it by
        # name, when it raises a DataLoader worker's error in the main process.
        args = args if message is None else (message,)
        args = args[2:3] if len(args) >= 3 else args
        super().__init__(*(_hide_credentials(x) if isinstance(x, str) else x for x in args))

    @property
    def message(self) -> str:
        return str(self)


class UnknownError(OpError, RuntimeError):
    """A failure with no better class."""


class InvalidArgumentError(OpError, ValueError):
    """A value or shape that cannot be used."""


class WrongTypeError(InvalidArgumentError, TypeError):
    """A dtype that cannot be used. TensorFlow raises either base, depending on when it notices."""


class NotFoundError(OpError, FileNotFoundError):
    """A file that does not exist."""


class AlreadyExistsError(OpError, FileExistsError):
    """A file that would be replaced."""


class PermissionDeniedError(OpError, PermissionError):
    """A file that may not be read or written."""


class UnavailableError(OpError, OSError):
    """Any other I/O failure."""


class DataLossError(OpError, ValueError):
    """Stored bytes that are damaged, cut short or changed."""


class ResourceExhaustedError(OpError, MemoryError):
    """Out of memory, or past a stated limit."""


class FailedPreconditionError(OpError, RuntimeError):
    """A call that is wrong in the present state."""


class DeadlineExceededError(OpError, TimeoutError):
    """A stall that outlasted `Options.stall_timeout`, or a store that stayed silent."""


class UnimplementedError(OpError, NotImplementedError):
    """Something that Feedline does not offer."""


class OutOfRangeError(OpError, IndexError):
    """The end of the data, from `get_next()`, or a position past the end of what it indexes."""


class SlowPathWarning(UserWarning):
    """A function could not be traced, and runs as Python for each element."""


class LeakWarning(UserWarning):
    """What look like a training and a validation set share elements."""


class StallWarning(UserWarning):
    """A pipeline has made no progress for a minute."""


__getattr__ = _module_getattr(__name__)
