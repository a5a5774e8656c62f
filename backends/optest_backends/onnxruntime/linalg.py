"""Linear algebra."""

from string import ascii_uppercase

from optest_backends.arguments import Array
from optest_backends.onnxruntime.base import kernel, kernels, lacks, node, operator

kernels({"matmul": operator("MatMul"), "outer": operator("Einsum", equation="i,j->ij")})


@kernel("linear")
def linear(x: Array, weight: Array, bias: Array | None) -> Array:
    lacks(x.ndim != 2, "Gemm of anything but matrices")
    return node("Gemm", x, weight, bias, transB=True)


@kernel("vecdot")
def vecdot(x: Array, y: Array, *, axis: int) -> Array:
    lacks(x.ndim != y.ndim, "Einsum whose ellipses differ in length")
    after = ascii_uppercase[: -axis - 1]
    return node("Einsum", x, y, equation=f"...i{after},...i{after}->...{after}")
