"""Takes one measurement, which run.py gives as JSON, and prints its figures as JSON."""

import functools
import importlib
import json
import os
import sys
from typing import Any

import expected
import experiments


def data_loader(workloads: Any, name: str) -> tuple[Any, int]:
    """The DataLoader itself, which workloads.py hides in a generator that cannot be restarted."""
    from unittest import mock

    import torch

    batches, size = workloads.torch_loader(name, False)
    with mock.patch("torch.utils.data.DataLoader", wraps=torch.utils.data.DataLoader) as spy:
        next(batches)
    return torch.utils.data.DataLoader(*spy.call_args.args, **spy.call_args.kwargs), size


def main() -> None:
    job = json.loads(sys.argv[1])
    if job["library"] == "tensorflow":
        # It imports JAX if that is installed, which would add to its start-up time and memory.
        sys.modules["jax"] = None  # type: ignore[assignment]
    module_name, name = job["pipeline"].split(".")
    folder, file = os.path.split(job["workloads"])
    if module_name == "workloads" or name == "on_ray":
        sys.path.append(folder)
        sys.dont_write_bytecode = True  # The folder is not ours.
        sys.modules["workloads"] = importlib.import_module(file.removesuffix(".py"))
        sys.dont_write_bytecode = False
    module = importlib.import_module(module_name)

    is_peer = job["library"].startswith("peers.")
    if is_peer:
        peer = importlib.import_module(job["library"])
        build = functools.partial(getattr(peer, name), module, job["form"])
    elif job["library"] == "ray":
        build = functools.partial(module.ray_data, name)
    elif job["library"] != "torch":
        library = importlib.import_module(job["library"])
        build = functools.partial(getattr(module, name), library, job["tuned"])
    elif job["experiment"] == "iterator":
        build = functools.partial(data_loader, module, name)
    else:
        build = functools.partial(module.torch_loader, name, False)

    experiment = getattr(experiments, job["experiment"])
    if module_name == "workloads" and experiment is experiments.throughput:
        channels_first = job["library"] == "torch" and name != "arrays"
        check = functools.partial(expected.check, name, channels_first=channels_first)
        experiment = functools.partial(experiment, check=check)
    print(json.dumps(experiment(build, experiments.Timing(*job["timing"]))), flush=True)
    if is_peer:
        experiments.close_iterators()
    if is_peer or job["library"] in ("tensorflow", "ray"):
        os._exit(0)  # Some hang or abort at exit while their threads are running Python code.


if __name__ == "__main__":
    main()
