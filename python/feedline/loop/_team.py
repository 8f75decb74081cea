"""The processes that run one loop together."""

import time
from typing import Any

from feedline import _core, _groups

_SECONDS_BETWEEN_VOTES = 1.0


class Team:
    """The replicas of a distributed dataset, if a process group joins them, or this process."""

    def __init__(self, data: Any) -> None:
        dataset = getattr(data, "_dataset", data)
        place = dataset._plan.replica if hasattr(dataset, "_plan") else None
        self.rank = 0
        self._others = None
        if place and (group := _groups.group_of(place)):
            self.rank = place[1]
            self._others = _core.Conversation(group, dataset._settings.get("stall_timeout", 0))
        self._steps_between_votes = 1
        self._steps_to_vote = 0
        self._voted_at = time.monotonic()

    @property
    def is_alone(self) -> bool:
        return self._others is None

    def gather(self, topic: str, own: int = 0) -> list[int]:
        """Every member's number, once all have given theirs."""
        return self._others.gather(topic, own) if self._others else [own]

    def agrees_to_stop(self, wants_to: bool) -> bool:
        """Call it before each step. All stop at one step, within about a second of any's wish."""
        if self.is_alone:
            return wants_to
        self._steps_to_vote -= 1
        if self._steps_to_vote > 0:
            return False
        now = time.monotonic()
        fitting = self._steps_between_votes * _SECONDS_BETWEEN_VOTES / (now - self._voted_at + 1e-9)
        proposal = max(1, min(int(fitting), 2 * self._steps_between_votes))
        agreed = min(self.gather("take a step", 0 if wants_to else proposal))
        self._steps_between_votes = self._steps_to_vote = agreed
        self._voted_at = now
        return agreed == 0
