"""Scans and sorting."""

from optest_backends.arguments import Array
from optest_backends.onnxruntime.base import SUM_DTYPES, kernel, kernels, node, outputs
from optest_backends.onnxruntime.runtime import constant


@kernel("topk")
def topk(x: Array, *, k: int, axis: int, largest: bool) -> tuple[Array, ...]:
    return tuple(outputs(2, "TopK", x, constant([k]), axis=axis, largest=largest))


def _sorted(x: Array, axis: int, descending: bool) -> tuple[Array, ...]:
    """ONNX sorts with a TopK of the whole axis."""
    # An axis that x lacks is left for the runtime to refuse.
    return topk(x, k=x.shape[axis] if -x.ndim <= axis < x.ndim else 1, axis=axis, largest=descending)


kernels(
    {
        "argsort": lambda x, *, axis, descending: _sorted(x, axis, descending)[1],
        "sort": lambda x, *, axis, descending: _sorted(x, axis, descending)[0],
    }
)
kernels(
    {
        "cumprod": lambda x, *, axis: node("CumProd", x, constant(axis)),
        "cumsum": lambda x, *, axis: node("CumSum", x, constant(axis)),
    },
    SUM_DTYPES,
)
