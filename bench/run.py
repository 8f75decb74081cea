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
from peers import PEERS
from report import Results, Run
from rows import FEEDLINE, OTHERS, PINNED, RAY_DATA, TARGETS, TF, THREADS, TORCH, TUNED, Row

HERE = Path(__file__).resolve().parent
LIBRARIES = {FEEDLINE: "feedline", TF: "tensorflow", TUNED: "tensorflow", TORCH: "torch"}
LIBRARIES |= {THREADS: "feedline", RAY_DATA: "ray"} | dict.fromkeys(PINNED, "feedline")
LIBRARIES |= {name: f"peers.{peer.file}" for name, peer in PEERS.items()}
LOOPBACK_ONLY = HERE.parent / "scripts/loopback_only.sh"
CORES = sorted(os.sched_getaffinity(0))
# Otherwise glibc may map each large array anew, which made the peers' `cyclegan` 3 times as costly.
KEEP_FREED_MEMORY = dict.fromkeys(("MALLOC_MMAP_THRESHOLD_", "MALLOC_TRIM_THRESHOLD_"), str(2**30))
GROUPS = {"targets": TARGETS, "others": OTHERS}
SET_UP_SECONDS = 300  # The most that a measurement may take beyond its timed part.


def parse_arguments() -> argparse.Namespace:
    data = Path(os.environ.get("FEEDLINE_TEST_DATA") or HERE.parent / "../shared/data")
    names = [*GROUPS, *(row.name for row in TARGETS + OTHERS)]
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--rows", nargs="+", choices=names, metavar="ROW", help="%(choices)s")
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
    add("--peers-python", help=f"one that has {', '.join(PEERS)} (default: they are not run)")
    add("--json", type=Path, metavar="FILE", help="also save the medians, which chart.py draws")
    arguments = parser.parse_args()
    if arguments.rows is None:
        arguments.rows = list(GROUPS) if arguments.workloads.is_file() else ["others"]
        if "targets" not in arguments.rows:
            print(f"The rows with targets are NOT run: '{arguments.workloads}' does not exist.")
    if arguments.json and not arguments.json.parent.is_dir():
        parser.error(f"--json: '{arguments.json.parent}' is not a folder")
    if arguments.repeats < 1 or arguments.seconds <= 0:
        parser.error("--repeats and --seconds must be positive")
    return arguments


class MeasurementError(Exception):
    pass


def why_no_import(python: str, packages: str) -> str | None:
    command = [str(LOOPBACK_ONLY), python, "-c", f"import {packages}"]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode == 0:
        return None
    return result.stderr.strip().rpartition("\n")[2] or f"exit status {result.returncode}"


def why_no_peer(name: str, python: str | None) -> str | None:
    if python is None:
        return "there is no --peers-python"
    return why_no_import(python, f"{PEERS[name].package}, cv2, google.protobuf")


def runs_of(row: Row) -> list[Run]:
    return [
        Run(row.measure.experiment, row.pipeline, name, form)
        for name in row.contenders
        for form in (PEERS[name].forms.get(row.name, [""]) if name in PEERS else [""])
        if PINNED.get(name, 0) <= len(CORES)
    ]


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
    python = [arguments.torch_python if needs_torch(run) else sys.executable]
    environment = {**os.environ, "NO_GCE_CHECK": "true", "TMPDIR": scratch}
    if run.contender in PEERS:
        python = [LOOPBACK_ONLY, arguments.peers_python]
        environment |= KEEP_FREED_MEMORY
    if run.contender in PINNED:
        # FEEDLINE_THREADS=1 would not do: a consumer that waits computes too, on a second core.
        environment.pop("FEEDLINE_THREADS", None)
        python = ["taskset", "-c", ",".join(map(str, CORES[: PINNED[run.contender]])), *python]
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
        "form": run.form,
        "workloads": str(arguments.workloads.resolve()),
        "timing": [time.monotonic(), *timing],
    }
    try:
        result = subprocess.run(
            [*python, HERE / "worker.py", json.dumps(job)],
            env=environment,
            capture_output=True,
            text=True,
            timeout=SET_UP_SECONDS + sum(timing),
        )
    except subprocess.TimeoutExpired as error:
        raise MeasurementError(f"{run} did not end in {error.timeout:g} s") from None
    if result.returncode:
        raise MeasurementError(f"{result.stderr}\n{run} failed, with status {result.returncode}")
    figures: dict[str, float] = json.loads(result.stdout.splitlines()[-1])
    return figures


def measure_all(runs: list[Run], arguments: argparse.Namespace) -> tuple[Results, dict[Run, str]]:
    """The figures, and the errors of those of PEERS that failed. Any other failure is the end."""
    results: Results = {run: [] for run in runs}
    failures = {}
    with tempfile.TemporaryDirectory() as scratch:
        for repeat in range(1, arguments.repeats + 1):
            print(f"Repeat {repeat} of {arguments.repeats} ", end="", flush=True)
            for run in list(results):
                try:
                    results[run].append(measure(run, arguments, scratch))
                except MeasurementError as error:
                    if run.contender not in PEERS:
                        sys.exit(str(error))
                    failures[run] = str(error)
                    del results[run]
                print("." if run in results else "F", end="", flush=True)
            print()
    return results, failures


def print_tables(targets: list[Row], others: list[Row], results: Results) -> None:
    rows = targets + others
    usual = list(dict.fromkeys(name for row in rows for name in (FEEDLINE, *row.peers)))
    reference = [row for row in rows if row.is_reference]
    ran = [name for name in PEERS if any(run.contender == name for run in results)]
    cpu = "(and CPU time for an example, with child processes)"
    tables = {
        "Targets": report.summary(targets, results),
        "Against the fastest of the other peers": report.other_peers(rows, results),
        "Other pipelines of the same kinds": report.summary(others, results),
        f"Feedline pinned to cores {cpu}": report.scaling(rows, results),
        f"Every library {cpu}": report.details(rows, results, usual),
        f"The other peers, each in its best form {cpu}": (
            report.details(reference, results, [FEEDLINE, *ran]) if ran else ""
        ),
    }
    for title, table in tables.items():
        if table:
            print(f"\n{title}\n{table}")
    for name in ran:
        print(f"{name} {PEERS[name].lacks}.")


def main() -> None:
    arguments = parse_arguments()
    targets, others = (
        [row for row in rows if group in arguments.rows or row.name in arguments.rows]
        for group, rows in GROUPS.items()
    )
    # In this order the libraries take turns, so a drift in the machine's speed affects all alike.
    runs = list(dict.fromkeys(run for row in targets + others for run in runs_of(row)))
    needs_workloads = any(run.pipeline.startswith("workloads.") for run in runs)
    if needs_workloads and not arguments.workloads.is_file():
        sys.exit(
            f"'{arguments.workloads}' does not exist: give --workloads, set FEEDLINE_TEST_DATA to "
            "a folder beside it, or choose '--rows others', which do not need it"
        )
    no_torch = any(map(needs_torch, runs)) and why_no_import(
        arguments.torch_python, "torch, torchvision"
    )
    if no_torch:
        runs = [run for run in runs if not needs_torch(run)]
        ran = {(run.experiment, run.pipeline) for run in runs}
        targets, others = (
            [row for row in rows if (row.measure.experiment, row.pipeline) in ran]
            for rows in (targets, others)
        )
    wanted = [name for name in PEERS if any(run.contender == name for run in runs)]
    absent = {name: why for name in wanted if (why := why_no_peer(name, arguments.peers_python))}
    runs = [run for run in runs if run.contender not in absent]

    start = time.monotonic()
    results, failures = measure_all(runs, arguments)
    method = f"Medians of {arguments.repeats} x {arguments.seconds:g} s on {len(CORES)} cores"
    print(f"\n{method}, taken in {time.monotonic() - start:.0f} s. Speeds are in examples.")
    if no_torch:
        print(f"{TORCH}, workers, stores and examples were NOT run: no torch ({no_torch}).")
    for name, why in absent.items():
        print(f"{name} was NOT run: {why}.")
    print_tables(targets, others, results)
    if arguments.json:
        medians = report.as_json(targets + others, results)
        saved = {"method": method, "not_run": absent, "rows": medians}
        arguments.json.write_text(json.dumps(saved, indent=1) + "\n")
    if failures:
        sys.exit("\n".join(["\nThese failed, and are NOT in the tables:", *failures.values()]))


if __name__ == "__main__":
    main()
