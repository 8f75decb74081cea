"""A training loop that ends, and goes on after an interruption."""

from feedline.loop._run import Result, run

__all__ = ["Result", "run"]
