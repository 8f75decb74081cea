"""Ops on matrices."""

from typing import Any

from feedline._ops import apply
from feedline._ops.create import cast
from feedline._tensor import Tensor
from feedline.errors import InvalidArgumentError


def matmul(
    a: Any,
    b: Any,
    transpose_a: bool = False,
    transpose_b: bool = False,
    adjoint_a: bool = False,
    adjoint_b: bool = False,
    a_is_sparse: bool = False,
    b_is_sparse: bool = False,
    output_type: Any = None,
    grad_a: bool = False,
    grad_b: bool = False,
    name: str | None = None,
) -> Tensor:
    """`a @ b`, over the last two axes. The others broadcast. Sums run in one fixed order."""
    if (transpose_a and adjoint_a) or (transpose_b and adjoint_b):
        raise InvalidArgumentError("matmul: an operand cannot be both transposed and adjoint")
    if output_type is not None:
        a, b = cast(a, output_type), cast(b, output_type)
    return apply.op(
        "matmul",
        *apply.alike("matmul", [a, b]),
        transpose_a=int(bool(transpose_a or adjoint_a)),
        transpose_b=int(bool(transpose_b or adjoint_b)),
    )
