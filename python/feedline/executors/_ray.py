"""`executors.Ray`. It imports Ray only when one is made."""

from typing import Any

from feedline import _core
from feedline.errors import InvalidArgumentError
from feedline.executors._base import Buffers, Executor, Workers, require


class Ray(Executor):
    """Computes in `workers` Ray actors: on the cluster that Ray finds, or else on a new local one.

    A worker that gives no answer in `timeout` seconds is replaced. `actor_options` are Ray's, such
    as `resources` or `runtime_env`; by default an actor takes one CPU.
    """

    _seconds_worth_sending = 0.04

    def __init__(self, workers: Any, *, timeout: float = 300, **actor_options: Any) -> None:
        super().__init__(workers, timeout)
        if actor_options.get("max_concurrency") not in (None, 1):
            raise InvalidArgumentError(
                "Ray: max_concurrency must be 1, since a worker computes one request at a time; "
                "ask for more workers instead"
            )
        require("ray", "ray")
        require("cloudpickle", "ray")
        self._actor_options = actor_options

    def _give_to(self, options: _core.Options) -> None:
        from feedline.executors import _ray_cluster

        _ray_cluster.join()
        super()._give_to(options)

    def _open(self, cargo: Buffers, *, is_first: bool) -> Workers:
        from feedline.executors import _ray_cluster, _ray_workers

        # Nothing may wait for CPUs that its own iterator holds, or that only this program can free.
        options = {"num_cpus": 0 if _ray_cluster.is_ours() else 1, "scheduling_strategy": "SPREAD"}
        options |= self._actor_options | ({} if is_first else {"num_cpus": 0})
        return _ray_workers.RayWorkers(cargo, options)
