"""The progress bar of a download."""

import sys

_BAR_WIDTH = 30


class ProgressBar:
    """On standard error. It is drawn again only when it has grown."""

    enabled = True

    def __init__(self, name: str, total: int) -> None:
        self._name = name
        self._total = total
        self._drawn = ""

    def show(self, done: int) -> None:
        if self._total:
            filled = min(_BAR_WIDTH * done // self._total, _BAR_WIDTH)
            line = f"[{'#' * filled:.<{_BAR_WIDTH}}] {100 * filled // _BAR_WIDTH:3}%"
        else:
            line = f"{done >> 20} MiB"
        if self.enabled and line != self._drawn:
            self._drawn = line
            print(f"\r{self._name} {line}", end="", file=sys.stderr, flush=True)

    def end(self) -> None:
        if self._drawn:
            print(file=sys.stderr)


def disable_progress_bar() -> None:
    """Makes downloads silent."""
    ProgressBar.enabled = False


def enable_progress_bar() -> None:
    ProgressBar.enabled = True
