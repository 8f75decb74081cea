"""Where a pipeline's maps are computed, for `Options.executor`. The bytes are the same anywhere."""

from feedline.executors._processes import Processes
from feedline.executors._ray import Ray

__all__ = ["Processes", "Ray"]
