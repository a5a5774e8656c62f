"""Reductions."""

import torch

from optest_backends.torch.base import Adapter, Axes, Tensor, dims, kernel, kernels, lacks

_QUANTILE_DTYPES = ("float32", "float64")


def _reduction(function: Adapter) -> Adapter:
    return lambda x, *, axis, keepdims, **others: function(x, dim=axis, keepdim=keepdims, **others)


kernels({op: _reduction(getattr(torch, op)) for op in ("all", "any", "argmax", "argmin", "mean", "std", "sum", "var")})
kernels(
    {
        "logsumexp": lambda x, *, axis, keepdims: torch.logsumexp(x, dims(x, axis), keepdims),
        "max": _reduction(torch.amax),
        "min": _reduction(torch.amin),
        "vector_norm": _reduction(torch.linalg.vector_norm),
    }
)


def _one_dim(axis: Axes, op: str) -> int | None:
    if not isinstance(axis, list):
        return axis
    lacks(len(axis) != 1, f"{op} over a list of axes")
    return axis[0]


@kernel("count_nonzero")
def count_nonzero(x: Tensor, *, axis: Axes, keepdims: bool) -> Tensor:
    lacks(keepdims, "keepdim in count_nonzero")
    return torch.count_nonzero(x, axis)


@kernel("prod")
def prod(x: Tensor, *, axis: Axes, keepdims: bool) -> Tensor:
    lacks(axis is None and keepdims, "keepdim in prod over all axes")
    return torch.prod(x) if axis is None else torch.prod(x, _one_dim(axis, "prod"), keepdims)


@kernel("quantile", _QUANTILE_DTYPES)
def quantile(x: Tensor, *, q: float | list[float], axis: Axes, keepdims: bool) -> Tensor:
    levels = x.new_tensor(q) if isinstance(q, list) else q
    return torch.quantile(x, levels, _one_dim(axis, "quantile"), keepdims)


@kernel("median", _QUANTILE_DTYPES)
def median(x: Tensor, *, axis: Axes, keepdims: bool) -> Tensor:
    # torch.median takes the lower middle, and its manual names this call for the mean of the two.
    return quantile(x, q=0.5, axis=axis, keepdims=keepdims)
