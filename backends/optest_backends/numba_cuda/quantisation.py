"""Linear quantisation to int8 and back."""

from typing import Any

import numpy as np

from optest_backends.arguments import Array, one_axis, require
from optest_backends.numba_cuda import devmath as m
from optest_backends.numba_cuda.base import backward, forward
from optest_backends.numba_cuda.devmath import like
from optest_backends.numba_cuda.memory import Shape, Tensor
from optest_backends.numba_cuda.runtime import device
from optest_backends.numba_cuda.templates import Elementwise, Reduction


@device
def _quantized(x: Any, scale: Any, zero_point: Any) -> Any:
    if m.isnan(x / scale):
        return zero_point
    level = m.rint(x / scale) + like(x, zero_point)
    return np.int64(m.minimum(m.maximum(level, like(x, -128)), like(x, 127)))


@device
def _scaled_level(factor: Any, x: Any, zero_point: Any) -> Any:
    return factor * like(factor, x - zero_point)


_quantize = Elementwise(_quantized)
_dequantize = Elementwise(_scaled_level)
_scale_gradient = Reduction(_scaled_level)


def _channels(x: Array, scale: Array, zero_point: Array, axis: int) -> Shape:
    """The shape in which scale and zero_point broadcast along `axis` of x."""
    axis = one_axis(axis, x.ndim)
    require(scale.shape in ((1,), (x.shape[axis],)), "scale needs one element, or one for each index along axis")
    require(zero_point.shape == scale.shape, "zero_point must have the shape of scale")
    return scale.shape + (1,) * (x.ndim - 1 - axis)


@forward("quantize_linear")
def quantize_linear(x: Array, scale: Array, zero_point: Array, *, axis: int) -> Tensor:
    shape = _channels(x, scale, zero_point, axis)
    return _quantize(x, scale.reshape(shape), zero_point.reshape(shape), dtype=np.int8)


@forward("dequantize_linear")
def dequantize_linear(x: Array, scale: Array, zero_point: Array, *, axis: int) -> Tensor:
    shape = _channels(x, scale, zero_point, axis)
    return _dequantize(scale.reshape(shape), x, zero_point.reshape(shape))


@backward("dequantize_linear")
def dequantize_linear_gradient(dout: Array, x: Array, scale: Array, zero_point: Array, *, axis: int) -> Tensor:
    shape = _channels(x, scale, zero_point, axis)
    return _scale_gradient.onto(scale.reshape(shape), dout, x, zero_point.reshape(shape)).reshape(scale.shape)
