"""Reductions."""

from collections.abc import Callable

import numpy as np

from optest_backends.arguments import Array, Axes
from optest_backends.onnxruntime.base import SUM_DTYPES, Adapter, kernel, kernels, lacks, node
from optest_backends.onnxruntime.runtime import constant

_NORMS: dict[float, str] = {1: "ReduceL1", 2: "ReduceL2"}


def _reduction(op_type: str) -> Callable[..., Array]:
    def reduce(x: Array, *, axis: Axes, keepdims: bool) -> Array:
        return node(op_type, x, None if axis is None else constant(np.ravel(axis)), keepdims=keepdims)

    return reduce


def _position(op_type: str) -> Adapter:
    def find(x: Array, *, axis: int | None, keepdims: bool) -> Array:
        lacks(axis is None and x.ndim != 1, f"{op_type} over all axes")
        return node(op_type, x, axis=axis, keepdims=keepdims)

    return find


kernels(
    {
        "argmax": _position("ArgMax"),
        "argmin": _position("ArgMin"),
        "logsumexp": _reduction("ReduceLogSumExp"),
        "max": _reduction("ReduceMax"),
        "mean": _reduction("ReduceMean"),
        "min": _reduction("ReduceMin"),
    }
)
kernels({"prod": _reduction("ReduceProd"), "sum": _reduction("ReduceSum")}, SUM_DTYPES)
kernels({"all": _reduction("ReduceMin"), "any": _reduction("ReduceMax")}, ["bool"])


@kernel("vector_norm")
def vector_norm(x: Array, *, axis: Axes, keepdims: bool, ord: float) -> Array:
    lacks(ord not in _NORMS, f"norm of order {ord}")
    return _reduction(_NORMS[ord])(x, axis=axis, keepdims=keepdims)
