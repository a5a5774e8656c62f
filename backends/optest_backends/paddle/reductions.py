"""Reductions."""

import paddle

from optest_backends.paddle.base import Adapter, Axes, Tensor, kernel, kernels, lacks

_SAME_NAMES = ("all", "any", "argmax", "argmin", "count_nonzero", "mean", "prod", "quantile", "sum", "var")
_MOST_LOGSUMEXP_AXES = 4


def _reduction(function: Adapter) -> Adapter:
    return lambda x, *, axis, keepdims, **others: function(x, axis=axis, keepdim=keepdims, **others)


kernels({op: _reduction(getattr(paddle, op)) for op in _SAME_NAMES})
# paddle.max and paddle.min are documented to give each of several ties the whole gradient.
kernels({"max": _reduction(paddle.amax), "min": _reduction(paddle.amin)})
kernel("vector_norm")(lambda x, *, ord, axis, keepdims: paddle.linalg.vector_norm(x, ord, axis, keepdims))


@kernel("logsumexp")
def logsumexp(x: Tensor, *, axis: Axes, keepdims: bool) -> Tensor:
    lacks(x.ndim > _MOST_LOGSUMEXP_AXES, f"logsumexp of {x.ndim} axes")
    return paddle.logsumexp(x, axis, keepdims)


@kernel("median")
def median(x: Tensor, *, axis: Axes, keepdims: bool) -> Tensor:
    lacks(isinstance(axis, list), "median over a list of axes")
    return paddle.median(x, axis, keepdims)


@kernel("std")
def std(x: Tensor, *, axis: Axes, keepdims: bool, correction: float) -> Tensor:
    lacks(correction not in (0, 1), "correction but 0 and 1 in std")
    return paddle.std(x, axis, unbiased=bool(correction), keepdim=keepdims)
