"""The references of quantile and median. np.quantile is slow on small arrays, and gives NaN beside an infinity."""

import math

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

# A kernel may round q to float32, and then its product with n - 1.
POSITION_ERROR = 2 * float(np.finfo(np.float32).eps)


def quantile(x, *, q, axis, keepdims):
    axes = tuple(range(x.ndim)) if axis is None else normalize_axis_tuple(axis, x.ndim)
    kept = [each for each in range(x.ndim) if each not in axes]
    n = math.prod(x.shape[each] for each in axes)
    rows = np.sort(x.transpose(*kept, *axes).reshape([x.shape[each] for each in kept] + [n]))
    if keepdims:
        rows = rows.reshape([1 if each in axes else size for each, size in enumerate(x.shape)] + [n])
    return np.stack([_interpolate(rows, each) for each in q]) if isinstance(q, list) else _interpolate(rows, q)


def _interpolate(rows, q):
    if not 0 <= q <= 1:
        raise ValueError("q is outside [0, 1]")
    position = q * (rows.shape[-1] - 1)
    low, high, weight = rows[..., math.floor(position)], rows[..., math.ceil(position)], position % 1
    # Weighting each end, and not their difference, is right at infinities and cannot overflow.
    between = np.where(low == high, low, (1 - weight) * low + weight * high)
    return np.where(np.isnan(rows[..., -1]), np.nan, between)


def median(x, *, axis, keepdims):
    return quantile(x, q=0.5, axis=axis, keepdims=keepdims)


def beside_infinity(x, *, q, axis, keepdims):
    """Where rounding q can move the result to or from an infinity."""
    if not np.isinf(x).any():
        return False
    error = np.where(np.float32(q) == np.float64(q), 0, POSITION_ERROR)
    below, above = (
        quantile(x, q=np.minimum(np.multiply(q, scale), 1).tolist(), axis=axis, keepdims=keepdims)
        for scale in (1 - error, 1 + error)
    )
    return (below != above) & (np.isinf(below) | np.isinf(above))
