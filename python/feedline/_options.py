"""`data.Options`."""

import enum
import numbers
from collections.abc import Callable
from typing import Any, ClassVar

from feedline import _core
from feedline._missing import refuse_name
from feedline.errors import InvalidArgumentError
from feedline.executors._base import Executor


class AutoShardPolicy(enum.IntEnum):
    """Accepted for TensorFlow's sake. No policy changes the elements of a dataset."""

    OFF = -1
    AUTO = 0
    FILE = 1
    DATA = 2
    HINT = 3


# What a setting takes, in words and as a test.
_Rule = tuple[str, Callable[[Any], bool]]
_FLAG: _Rule = ("True or False", lambda value: isinstance(value, bool))
_THREADS: _Rule = ("0 to 65536", lambda v: isinstance(v, numbers.Integral) and 0 <= int(v) <= 2**16)
_BYTES: _Rule = ("0 or more bytes", lambda v: isinstance(v, numbers.Real) and 0 <= float(v) < 2**62)
_SECONDS: _Rule = ("more than 0 seconds", lambda v: isinstance(v, numbers.Real) and float(v) > 0)
# A setting that cannot change a result, and that Feedline has no use for.
_HINT: _Rule = ("anything", lambda value: True)


class _Group:
    """Settings that read as None until they are set."""

    __slots__ = ("__dict__", "_is_frozen")
    _rules: ClassVar[dict[str, _Rule]] = {}

    def __getattr__(self, name: str) -> Any:
        if name not in self._rules:
            refuse_name("Options", name)
        return None

    def __setattr__(self, name: str, value: Any) -> None:
        if name not in self._rules:
            refuse_name("Options", name)
        if hasattr(self, "_is_frozen"):
            raise InvalidArgumentError(
                f"Options: setting {name} here would not change the dataset; set it on a new "
                "Options, and give that to with_options"
            )
        expected, accepts = self._rules[name]
        if value is not None and not accepts(value):
            raise InvalidArgumentError(f"Options: {name} must be {expected}, got {value!r}")
        vars(self)[name] = value

    def _settings(self) -> dict[str, Any]:
        settings: dict[str, Any] = {}
        for name, value in vars(self).items():
            if isinstance(value, _Group):
                settings |= {f"{name}.{key}": inner for key, inner in value._settings().items()}
            elif value is not None:
                settings[name] = value
        return settings

    def __getstate__(self) -> dict[str, Any]:
        """A copy is not frozen."""
        return vars(self)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Group) and self._settings() == other._settings()

    __hash__ = None  # type: ignore[assignment]

    def __repr__(self) -> str:
        return f"Options({self._settings()})"


def _hints(names: str) -> dict[str, _Rule]:
    return dict.fromkeys(names.split(), _HINT)


class _Threading(_Group):
    _rules: ClassVar = {"private_threadpool_size": _THREADS, **_hints("max_intra_op_parallelism")}


class _Autotune(_Group):
    _rules: ClassVar = {
        "ram_budget": _BYTES,
        **_hints("enabled cpu_budget autotune_algorithm initial_parallelism min_parallelism"),
    }


class _Optimization(_Group):
    _rules = _hints(
        "apply_default_optimizations filter_fusion filter_parallelization inject_prefetch "
        "map_and_batch_fusion map_and_filter_fusion map_fusion map_parallelization "
        "noop_elimination parallel_batch seq_interleave_prefetch shuffle_and_repeat_fusion"
    )


class _Distribute(_Group):
    _rules = _hints("auto_shard_policy num_devices")


class Options(_Group):
    """How iterators run. No option changes the elements.

    Attributes:
        threading.private_threadpool_size: the most threads that compute for one iterator.
        autotune.ram_budget: the most bytes that one iterator computes ahead.
        stall_timeout: seconds without progress after which `next` raises DeadlineExceededError.
            Unset, there is one warning after 60 seconds.
        executor: computes maps in other processes: `executors.Processes(n)` or `executors.Ray(n)`.
        optimize: False turns off rewrites and fusion.
        require_native: True refuses a pipeline that runs any Python.

    TensorFlow's tuning hints are accepted, and have no effect.
    """

    _rules: ClassVar = {
        "stall_timeout": _SECONDS,
        "executor": (
            "executors.Processes(n) or executors.Ray(n)",
            lambda v: isinstance(v, Executor),
        ),
        "optimize": _FLAG,
        "require_native": _FLAG,
        **_hints(
            "deterministic experimental_deterministic experimental_slack experimental_warm_start "
            "experimental_symbolic_checkpoint dataset_name"
        ),
    }

    def __init__(self) -> None:
        vars(self).update(
            threading=_Threading(),
            autotune=_Autotune(),
            experimental_optimization=_Optimization(),
            experimental_distribute=_Distribute(),
        )

    @staticmethod
    def _frozen_from(settings: dict[str, Any]) -> "Options":
        options = Options()
        groups = {"": options, **vars(options)}
        for path, value in settings.items():
            group, _, name = path.rpartition(".")
            setattr(groups[group], name, value)
        for each in groups.values():
            object.__setattr__(each, "_is_frozen", True)
        return options

    @property
    def experimental_threading(self) -> Any:
        return self.threading


def to_core(settings: dict[str, Any]) -> _core.Options:
    options = _core.Options(
        int(settings.get("threading.private_threadpool_size", 0)),
        int(settings.get("autotune.ram_budget", 0)),
        float(settings.get("stall_timeout", 0)),
        settings.get("optimize", True),
        settings.get("require_native", False),
    )
    if executor := settings.get("executor"):
        executor._give_to(options)
    return options
