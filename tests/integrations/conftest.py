"""Tests with the heavy frameworks, and with several processes. See `make test-integrations`."""

import os
import socket
import subprocess
import textwrap

import pytest

os.environ.update(JAX_PLATFORMS="cpu", KERAS_BACKEND="jax", GLOO_SOCKET_IFNAME="lo")
# Tests have a private cache folder, and some a private home, but the models stay where they are.
CACHE = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
os.environ.setdefault("HF_HOME", os.path.join(CACHE, "huggingface"))

JOIN = {
    None: "",
    "torch": """
import datetime, torch, torch.distributed as dist
torch.set_num_threads(1)
dist.init_process_group(
    "gloo", os.environ["RENDEZVOUS"], datetime.timedelta(seconds=30), WORLD_SIZE, RANK
)
""",
    "jax": """
import jax
address = os.environ["COORDINATOR"]
jax.distributed.initialize(address, WORLD_SIZE, RANK, coordinator_bind_address=address)
""",
}
LEAVE = {None: "", "torch": "\ndist.barrier()\ndist.destroy_process_group()\n", "jax": ""}


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Ranks:
    """Runs code in several processes, after the `scripts` preamble, with RANK and WORLD_SIZE."""

    def __init__(self, scripts, folder):
        self._scripts, self._folder = scripts, folder
        self.started = []

    def start(self, code, count, framework="torch", **environment):
        place = "RANK, WORLD_SIZE = int(os.environ['RANK']), int(os.environ['WORLD_SIZE'])\n"
        command = self._scripts.command(
            place + JOIN[framework] + textwrap.dedent(code) + LEAVE[framework]
        )
        environment |= {
            "WORLD_SIZE": str(count),
            "RENDEZVOUS": (self._folder / f"rendezvous_{len(self.started)}").as_uri(),
            "COORDINATOR": f"127.0.0.1:{free_port()}",
        }
        self.started += [
            subprocess.Popen(
                command,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                text=True,
                env=os.environ | environment | {"RANK": str(rank)},
            )
            for rank in range(count)
        ]
        return self.started[-count:]

    def run(self, code, count, framework="torch", timeout=180, **environment):
        """Each one's standard output. All must succeed, with nothing on standard error."""
        processes = self.start(code, count, framework, **environment)
        outputs = [process.communicate(timeout=timeout) for process in processes]
        ends = [(each.returncode, err) for each, (_, err) in zip(processes, outputs, strict=True)]
        assert ends == [(0, "")] * count, "\n".join(err for _, err in outputs)
        # Some builds of gloo announce each connection.
        lines = (out.splitlines(keepends=True) for out, _ in outputs)
        return ["".join(line for line in each if "[Gloo]" not in line) for each in lines]


@pytest.fixture
def ranks(scripts, tmp_path):
    runner = Ranks(scripts, tmp_path)
    yield runner
    for process in runner.started:
        process.kill()
        process.communicate()
