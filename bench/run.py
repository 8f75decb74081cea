"""Runs the same pipelines on Feedline and its peers, and prints medians, ratios and targets.

Each measurement has a process of its own, and one runs at a time. A missed target is reported,
but only a failed measurement makes the exit status nonzero.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import report
from report import Results, Run
from rows import FEEDLINE, OTHERS, RAY_DATA, TARGETS, TF, THREADS, TORCH, TUNED

HERE = Path(__file__).resolve().parent
LIBRARIES = {FEEDLINE: "feedline", TF: "tensorflow", TUNED: "tensorflow", TORCH: "torch"}
LIBRARIES |= {THREADS: "feedline", RAY_DATA: "ray"}
GROUPS = {"targets": TARGETS, "others": OTHERS}
SET_UP_SECONDS = 300  # The most that a measurement may take beyond its timed part.


def parse_arguments() -> argparse.Namespace:
    data = Path(os.environ.get("FEEDLINE_TEST_DATA") or HERE.parent / "../shared/data")
    names = [*GROUPS, *(row.name for row in TARGETS + OTHERS)]
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--rows", nargs="+", choices=names, default=list(GROUPS), metavar="ROW", help="%(choices)s")
    add("--repeats", type=int, default=3, help="measurements of each (default: %(default)s)")
    add("--seconds", type=float, default=1, help="length of each (default: %(default)s)")
    add("--warm-up", type=float, default=0.5, help="seconds before each (default: %(default)s)")
    add(
        "--workloads",
        type=Path,
        default=data.resolve().parent / "workloads.py",
        help="the reference pipelines (default: workloads.py, above $FEEDLINE_TEST_DATA)",
    )
    add("--torch-python", default=sys.executable, help="an interpreter that has PyTorch")
    arguments = parser.parse_args()
    if arguments.repeats < 1 or arguments.seconds <= 0:
        parser.error("--repeats and --seconds must be positive")
    return arguments


def why_no_torch(python: str) -> str | None:
    try:
        result = subprocess.run(
            [python, "-c", "import torch, torchvision"], capture_output=True, text=True
        )
    except OSError as error:
        return str(error)
    if result.returncode == 0:
        return None
    return result.stderr.strip().rpartition("\n")[2] or f"exit status {result.returncode}"


def needs_torch(run: Run) -> bool:
    """Whether it needs the environment that has the frameworks."""
    is_heavy = run.pipeline.startswith(("example_", "executor_", "store_"))
    return is_heavy or run.contender == TORCH


def ray_on_loopback(home: str) -> dict[str, str]:
    """By default Ray reports its use, and asks outside addresses where it is."""
    Path(home, "ray_bootstrap_config.yaml").write_text("{}")
    return {
        "HOME": home,
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_USAGE_STATS_REPORT_URL": "nowhere:",
    }


def measure(run: Run, arguments: argparse.Namespace, scratch: str) -> dict[str, float]:
    python = arguments.torch_python if needs_torch(run) else sys.executable
    environment = {**os.environ, "NO_GCE_CHECK": "true", "TMPDIR": scratch}
    pipeline, timing = run.pipeline, [arguments.warm_up, arguments.seconds]
    if pipeline.startswith("executor_"):
        environment |= ray_on_loopback(scratch)
        timing = [6 * each for each in timing]  # Their batches come in bursts.
        pipeline = "workloads.imagenet" if run.contender == THREADS else pipeline
    job = {
        "experiment": run.experiment,
        "pipeline": pipeline,
        "library": LIBRARIES[run.contender],
        "tuned": run.contender == TUNED,
        "workloads": str(arguments.workloads.resolve()),
        "timing": [time.monotonic(), *timing],
    }
    result = subprocess.run(
        [python, HERE / "worker.py", json.dumps(job)],
        env=environment,
        capture_output=True,
        text=True,
        timeout=SET_UP_SECONDS + sum(timing),
    )
    if result.returncode:
        sys.exit(f"{result.stderr}\n{run} failed with exit status {result.returncode}")
    figures: dict[str, float] = json.loads(result.stdout.splitlines()[-1])
    return figures


def main() -> None:
    arguments = parse_arguments()
    targets, others = (
        [row for row in rows if group in arguments.rows or row.name in arguments.rows]
        for group, rows in GROUPS.items()
    )
    # In this order the libraries take turns, so a drift in the machine's speed affects all alike.
    results: Results = {
        Run(row.measure.experiment, row.pipeline, contender): []
        for row in targets + others
        for contender in (FEEDLINE, *row.peers)
    }
    needs_workloads = any(run.pipeline.startswith("workloads.") for run in results)
    if needs_workloads and not arguments.workloads.is_file():
        sys.exit(
            f"'{arguments.workloads}' does not exist: give --workloads, set FEEDLINE_TEST_DATA to "
            "a folder beside it, or choose '--rows others', which do not need it"
        )
    no_torch = why_no_torch(arguments.torch_python) if any(map(needs_torch, results)) else None
    if no_torch:
        results = {run: [] for run in results if not needs_torch(run)}
        ran = {(run.experiment, run.pipeline) for run in results}
        targets, others = (
            [row for row in rows if (row.measure.experiment, row.pipeline) in ran]
            for rows in (targets, others)
        )

    start = time.monotonic()
    with tempfile.TemporaryDirectory() as scratch:
        for repeat in range(1, arguments.repeats + 1):
            print(f"Repeat {repeat} of {arguments.repeats} ", end="", flush=True)
            for run, figures in results.items():
                figures.append(measure(run, arguments, scratch))
                print(".", end="", flush=True)
            print()

    print(
        f"\nMedians of {arguments.repeats} x {arguments.seconds:g} s on "
        f"{len(os.sched_getaffinity(0))} cores, taken in {time.monotonic() - start:.0f} s. "
        "Speeds are in examples."
    )
    if no_torch:
        print(f"{TORCH}, workers, stores and examples were NOT run: no torch ({no_torch}).")
    for title, rows in (("Targets", targets), ("Other pipelines of the same kinds", others)):
        if rows:
            print(f"\n{title}\n{report.summary(rows, results)}")
    print("\nEvery library (and its CPU time for an example, with child processes)")
    print(report.details(targets + others, results))


if __name__ == "__main__":
    main()
