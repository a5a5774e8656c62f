"""Quantising to float8_e4m3fn, and matrix products of float8 and of 4-bit weights. Their bytes travel as int8."""

from typing import Any

import ml_dtypes
import numpy as np

from optest_backends import llm_shapes
from optest_backends.arguments import Array, require
from optest_backends.llm_shapes import FP8_LARGEST
from optest_backends.numba_cuda import devmath as m
from optest_backends.numba_cuda.base import backward, forward
from optest_backends.numba_cuda.devmath import like
from optest_backends.numba_cuda.gathers import PerElement
from optest_backends.numba_cuda.linalg import product
from optest_backends.numba_cuda.memory import Shape, Tensor, compute_type, download, load, upload
from optest_backends.numba_cuda.runtime import bits_to_float, device, float_to_bits
from optest_backends.numba_cuda.templates import Elementwise

_SIGN, _NAN = 0x80, 0x7F
_SMALLEST_NORMAL, _SUBNORMAL_STEP = 2.0**-6, 2.0**-9
_DROPPED_BITS = 20
"""A float32 has 23 bits of fraction, and this float8 has 3."""
_REBIAS = (127 - 7) << 3
"""The difference of the two exponents' biases, at the place of float8's exponent."""


@device
def _encoded(x: Any) -> Any:
    """The float8 nearest to a float32, ties to even. It saturates."""
    if m.isnan(x):
        return np.int64(_NAN)
    size = m.minimum(m.fabs(x), like(x, FP8_LARGEST))
    if size < like(x, _SMALLEST_NORMAL):
        code = np.int64(m.rint(size / like(x, _SUBNORMAL_STEP)))
    else:
        bits = np.int64(float_to_bits(size))
        code = ((bits + (1 << _DROPPED_BITS - 1) - 1 + (bits >> _DROPPED_BITS & 1)) >> _DROPPED_BITS) - _REBIAS
    return np.int64(code) | np.int64(float_to_bits(x)) >> 24 & _SIGN


@Elementwise
@device
def _decoded(byte: Any) -> Any:
    code = byte & ~_SIGN & 0xFF
    if code == _NAN:
        return np.float32(m.NAN)
    normal = bits_to_float(int(code + _REBIAS) << _DROPPED_BITS)
    size = normal if code >= 8 else np.float32(code) * np.float32(_SUBNORMAL_STEP)
    return -size if byte & _SIGN else size


@PerElement
@device
def _block_scale(index: Any, x: Any, shape: Any, block: Any, across: Any, eps: Any) -> Any:
    top, left, largest = index // across * block[0], index % across * block[1], eps
    for row in range(top, min(top + block[0], shape[0])):
        for column in range(left, min(left + block[1], shape[1])):
            largest = m.maximum(m.fabs(load(x, row * shape[1] + column)), largest)
    return largest / like(eps, FP8_LARGEST)


@PerElement
@device
def _quantized(index: Any, x: Any, shape: Any, block: Any, across: Any, scale: Any) -> Any:
    return _encoded(load(x, index) / scale[index // shape[1] // block[0] * across + index % shape[1] // block[1]])


def _in_blocks(x: Array, block: Shape, eps: float) -> tuple[Array, Tensor]:
    counts = llm_shapes.block_counts(x, *block)
    arguments = upload(x).data, x.shape, block, counts[1]
    scale = _block_scale(counts, np.float32, *arguments, np.float32(eps))
    return download(_quantized(x.shape, np.int8, *arguments, scale.data)).view(ml_dtypes.float8_e4m3fn), scale


@forward("quantize_fp8_blocks")
def quantize_fp8_blocks(x: Array, *, block_rows: int, block_columns: int, eps: float) -> tuple[Array, Tensor]:
    return _in_blocks(x, (block_rows, block_columns), eps)


@forward("quantize_fp8_per_token")
def quantize_fp8_per_token(x: Array, *, eps: float) -> tuple[Array, Tensor]:
    require(x.ndim > 0 and x.shape[-1] > 0, "x needs a last axis that is not empty")
    quantized, scale = _in_blocks(x.reshape(-1, x.shape[-1]), (1, x.shape[-1]), eps)
    return quantized.reshape(x.shape), scale.reshape((*x.shape[:-1], 1))


@Elementwise
@device
def _rescaled(total: Any, x_scale: Any, weight_scale: Any, bias: Any) -> Any:
    return total * x_scale * weight_scale + bias


@forward("scaled_matmul_fp8")
def scaled_matmul_fp8(x: Array, weight: Array, x_scale: Array, weight_scale: Array, bias: Array) -> Tensor:
    llm_shapes.require_scales(x, weight, x_scale, weight_scale, bias)
    left, right = (_decoded(each.view(np.int8), dtype=np.float32) for each in (x, weight))
    totals = product(left, right, np.float32, b_transposed=True)
    return _rescaled(totals, x_scale[:, None], weight_scale, bias, dtype=bias.dtype)


@PerElement
@device
def _unpacked(index: Any, packed: Any, scale: Any, zero_point: Any, group_size: Any) -> Any:
    level = load(packed, index // 2) >> index % 2 * 4 & 15
    step = load(scale, index // group_size)
    return like(step, level - load(zero_point, index // group_size)) * step


def _int4_weight(x: Array, packed: Array, scale: Array, zero_point: Array) -> Tensor:
    group_size = llm_shapes.int4_group_size(x, packed, scale, zero_point)
    arguments = (upload(each).data for each in (packed.view(np.int8), scale, zero_point.view(np.int8)))
    return _unpacked((len(packed), x.shape[1]), compute_type(x.dtype), *arguments, group_size)


@forward("int4_matmul")
def int4_matmul(x: Array, packed: Array, scale: Array, zero_point: Array) -> Tensor:
    return product(upload(x), _int4_weight(x, packed, scale, zero_point), x.dtype, b_transposed=True)


@backward("int4_matmul")
def int4_matmul_grad(dout: Array, x: Array, packed: Array, scale: Array, zero_point: Array) -> Tensor:
    return product(upload(dout), _int4_weight(x, packed, scale, zero_point), x.dtype)
