"""Linear quantisation to int8 and back, for a whole tensor or for each index along one axis."""

import numpy as np

from optest_backends.arguments import Array, one_axis, require
from optest_backends.numpy.base import grad, kernel, like, unbroadcast, wide

_INT8 = np.iinfo(np.int8)


def _aligned(x: Array, scale: Array, zero_point: Array, axis: int) -> tuple[Array, Array]:
    """The scale and the zero point as float64, shaped to broadcast along `axis` of x."""
    axis = one_axis(axis, x.ndim)
    require(scale.shape in ((1,), (x.shape[axis],)), f"scale needs 1 or {x.shape[axis]} elements, not {scale.shape}")
    require(zero_point.shape == scale.shape, f"zero_point {zero_point.shape} and scale {scale.shape} differ in shape")
    shape = (len(scale),) + (1,) * (x.ndim - axis - 1)
    return wide(scale).reshape(shape), zero_point.astype(np.float64).reshape(shape)


@kernel("quantize_linear")
def quantize_linear(x: Array, scale: Array, zero_point: Array, *, axis: int) -> Array:
    step, zero = _aligned(x, scale, zero_point, axis)
    level = np.rint(wide(x) / step) + zero
    return np.asarray(np.fmin(np.fmax(level, _INT8.min), _INT8.max), dtype=np.int8)


@kernel("dequantize_linear")
def dequantize_linear(x: Array, scale: Array, zero_point: Array, *, axis: int) -> Array:
    step, zero = _aligned(x, scale, zero_point, axis)
    return like((x - zero) * step, scale)


@grad("dequantize_linear")
def dequantize_linear_grad(dout: Array, x: Array, scale: Array, zero_point: Array, *, axis: int) -> Array:
    step, zero = _aligned(x, scale, zero_point, axis)
    return like(unbroadcast(wide(dout) * (x - zero), step).reshape(scale.shape), scale)
