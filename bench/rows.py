"""What the benchmark compares, and the targets. A new workload is one more Row."""

from dataclasses import dataclass

from peers import PEERS

FEEDLINE, TF, TUNED, TORCH = "Feedline", "tf.data", "tf.data tuned", "DataLoader"
THREADS, RAY_DATA = "Feedline threads", "Ray Data"
# Feedline in a process that is pinned to so many cores.
PINNED = {"1 core": 1, "2 cores": 2}


@dataclass(frozen=True)
class Measure:
    experiment: str  # Its function in experiments.py. Rows with the same one share their runs.
    figure: str  # Its key in that function's result.
    format: str
    higher_is_better: bool = False


SPEED = Measure("throughput", "per_s", "{:,.0f}/s", higher_is_better=True)
CURSOR = Measure("cursor", "per_s", "{:,.0f}/s", higher_is_better=True)
START = Measure("throughput", "start_s", "{:.2f} s")
MEMORY = Measure("throughput", "peak_mb", "{:,.0f} MB")
ITERATOR = Measure("iterator", "ms", "{:.3f} ms")
WAIT = Measure("wait", "share", "{:.2%}")
REPLICA = Measure("replicas", "share", "{:.1%}")
EXAMPLE = Measure("example", "share", "{:.2%}")
CONSUMER = Measure("throughput", "own_cpu_us", "{:.2f} us")
LATENCY = Measure("latency", "loss", "{:.0%}")
RESTORE = Measure("restore", "s", "{:.3f} s")
STATE = Measure("restore", "state_kb", "{:.1f} KB")
TIME_GROWTH = Measure("growth", "time", "{:.1f}x")
MEMORY_GROWTH = Measure("growth", "memory", "{:.1f}x")


@dataclass(frozen=True)
class Row:
    name: str
    pipeline: str  # "module.function", from workloads.py or one of the variants files.
    measure: Measure
    peers: tuple[str, ...]
    gain: float | None = None  # The target: this many times better than the best peer.
    limit: float | None = None  # Or a target that needs no peer: a figure that beats this.
    is_reference: bool = False  # Whether it also runs on all of PEERS, and PINNED.

    @property
    def contenders(self) -> tuple[str, ...]:
        return (FEEDLINE, *self.peers, *((*PEERS, *PINNED) if self.is_reference else ()))


REFERENCE = [
    Row(name, f"workloads.{name}", SPEED, peers, gain=gain, is_reference=True)
    for name, peers, gain in (
        ("arrays", (TF, TUNED, TORCH), 15),
        ("filtered", (TF, TUNED), 15),
        # This and `flowers` have a tuned form that is the same as the plain one.
        ("generator", (TF,), 80),
        ("png_records", (TF, TUNED), 12),
        ("token_records", (TF, TUNED), 8),
        ("cyclegan", (TF, TUNED), 20),
        ("flowers", (TF, TORCH), 1.6),
        ("imagenet", (TF, TUNED, TORCH), 2.1),
    )
]

TARGETS = [
    *REFERENCE,
    Row("cursor-limit", "workloads.arrays", CURSOR, (), limit=10_000_000),
    Row("buckets", "text_variants.buckets", SPEED, (TF, TUNED), gain=5),
    Row("warm-cache-images", "file_variants.warm_cache_images", SPEED, (TF,), gain=3),
    Row("warm-cache-tokens", "file_variants.warm_cache_tokens", SPEED, (TF,), gain=3),
    Row("iterator-arrays", "workloads.arrays", ITERATOR, (TF, TUNED, TORCH), gain=20),
    Row("iterator-range", "variants.range_of_ten", ITERATOR, (TF,), gain=20),
    Row("start-up", "workloads.arrays", START, (TF, TUNED, TORCH), gain=4),
    Row("memory", "workloads.arrays", MEMORY, (TF, TUNED, TORCH), gain=2),
    Row("waiting", "workloads.filtered", WAIT, (), limit=0.02),
    Row("restore", "large_variants.globally_shuffled", RESTORE, (), limit=1),
    Row("restore-state", "large_variants.globally_shuffled", STATE, (), limit=100),
    Row("replica-cpu", "workloads.imagenet", REPLICA, (), limit=1 / 6),
    Row("processes-pillow", "executor_variants.pillow", SPEED, (TORCH,), gain=1),
    Row("ray-imagenet", "executor_variants.on_ray", SPEED, (THREADS, RAY_DATA), gain=0.7),
    # Under 50 ms of added latency, records must keep 70% of their rate.
    Row("store-latency", "store_variants.in_turn", LATENCY, (), limit=0.3),
    Row("store-latency-interleaved", "store_variants.interleaved", LATENCY, (), limit=0.3),
]
TARGETS += [
    Row(f"waiting-{name}", f"example_runs.{name.replace('-', '_')}", EXAMPLE, (), limit=0.02)
    for name in ("mnist-one", "mnist-jax", "mnist-ddp", "cyclegan", "dcgan", "retrain")
]
# Linear time is exactly 10x, so its limit leaves a tenth for the noise between two timings.
TARGETS += [
    Row(f"10x-{name}-{measure.figure}", f"large_variants.{name}", measure, (), limit=limit)
    for name in ("windows", "groups", "mixing", "packing", "buckets", "unique", "cache")
    for measure, limit in ((TIME_GROWTH, 11), (MEMORY_GROWTH, 10))
]

OTHERS = [
    Row("dicts", "variants.dicts", SPEED, (TF,)),
    Row("augment", "variants.augment", SPEED, (TF,)),
    Row("scalars", "variants.scalars", SPEED, (TF,)),
    Row("dict-generator", "variants.dict_generator", SPEED, (TF,)),
    Row("flat-map", "variants.flat_map", SPEED, (TF,)),
    Row("time-series", "nested_variants.time_series", SPEED, (TF,)),
    Row("window-columns", "nested_variants.window_columns", SPEED, (TF,)),
    Row("window-sums", "nested_variants.window_sums", SPEED, (TF,)),
    Row("group-by-window", "nested_variants.group_by_window", SPEED, (TF,)),
    Row("gzip-shards", "file_variants.gzip_shards", SPEED, (TF,)),
    Row("segmentation", "file_variants.segmentation", SPEED, (TF,)),
    Row("csv", "file_variants.csv", SPEED, (TF,)),
    Row("warm-cache-photos", "file_variants.warm_cache_photos", SPEED, (TF,)),
    Row("packed", "text_variants.packed", SPEED, (TF,)),
    Row("ray-per-recipe", "executor_variants.per_recipe", CONSUMER, ()),
    Row("ray-per-megabyte", "executor_variants.per_megabyte", CONSUMER, ()),
    Row("10x-inputs-time", "large_variants.wider_mixing", TIME_GROWTH, ()),
]
