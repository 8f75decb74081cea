"""The reference workloads in other libraries, one file for each.

A function has its workload's name, takes the module workloads.py and a form, and returns endless
batches and their size. The library hands over every batch. Beyond that anything is allowed that
makes it faster, vectorised NumPy included, so long as each pass does the work again.
"""

from typing import NamedTuple


class Peer(NamedTuple):
    file: str
    package: str  # It is installed if this can be imported.
    # Where forms came close, or the winner depends on the machine, all are run and the fastest
    # counts. Other workloads have one form.
    forms: dict[str, tuple[str, ...]]
    lacks: str  # What stands in for the parts that it does not have.


PEERS = {
    "Grain": Peer(
        "grain",
        "grain",
        {
            **dict.fromkeys(("png_records", "token_records"), ("in line", "processes")),
            "cyclegan": ("in line", "threads"),
            **dict.fromkeys(("flowers", "imagenet"), ("threads", "processes")),
        },
        "has no ops: NumPy, OpenCV and protobuf compute",
    ),
    "SPDL": Peer(
        "spdl",
        "spdl.pipeline",
        dict.fromkeys(("png_records", "token_records"), ("threads", "processes")),
        "has no TFRecord reader, and its FFmpeg decoders were slower than OpenCV: Python reads "
        "records, and NumPy, OpenCV and protobuf compute",
    ),
    "MLX-data": Peer(
        "mlx_data",
        "mlx.data",
        {
            "cyclegan": ("in line", "threads"),
            **dict.fromkeys(("png_records", "flowers", "imagenet"), ("own ops", "OpenCV")),
        },
        "has no TFRecord reader, arithmetic or nearest resize: Python reads records, and NumPy, "
        "OpenCV and protobuf do the rest",
    ),
    "DALI": Peer(
        "dali",
        "nvidia.dali",
        dict.fromkeys(("token_records", "cyclegan"), ("pipelined", "synchronous")),
        "has no filter, and no cache on the CPU: its Python source does both",
    ),
}
