"""The fused, paged and quantised ops of language models."""

from typing import Any

import ml_dtypes
import numpy as np

from optest_backends import llm_shapes
from optest_backends.arguments import Array, require
from optest_backends.llm_shapes import FP8_LARGEST
from optest_backends.numpy.base import grad, kernel, like, wide
from optest_backends.numpy.losses import cross_entropy, cross_entropy_grad
from optest_backends.numpy.normalisation import rms_norm, rms_norm_grad
from optest_backends.numpy.softmax import probabilities, probabilities_grad


@kernel("fused_add_rms_norm")
def fused_add_rms_norm(x: Array, residual: Array, weight: Array, *, eps: float) -> tuple[Array, Array]:
    llm_shapes.require_residual(x, residual, weight)
    total = wide(x) + wide(residual)
    return like(rms_norm(total, weight, eps=eps), x), like(total, x)


@grad("fused_add_rms_norm")
def fused_add_rms_norm_grad(
    dout: tuple[Array, Array], x: Array, residual: Array, weight: Array, *, eps: float
) -> tuple[Array, Array, Array]:
    dtotal, dweight = rms_norm_grad(dout[0], wide(x) + wide(residual), weight, eps=eps)
    dx = like(dtotal + wide(dout[1]), x)
    return dx, dx.copy(), dweight


@kernel("fused_linear_cross_entropy")
def fused_linear_cross_entropy(x: Array, weight: Array, target: Array, **attrs: Any) -> Array:
    llm_shapes.require_linear(x, weight)
    return like(cross_entropy(wide(x) @ wide(weight).T, target, **attrs), x)


@grad("fused_linear_cross_entropy")
def fused_linear_cross_entropy_grad(
    dout: Array, x: Array, weight: Array, target: Array, **attrs: Any
) -> tuple[Array, Array]:
    dlogits = cross_entropy_grad(dout, wide(x) @ wide(weight).T, target, **attrs)
    return like(dlogits @ wide(weight), x), like(dlogits.T @ wide(x), weight)


@kernel("paged_attention")
def paged_attention(
    query: Array, key_cache: Array, value_cache: Array, page_table: Array, lengths: Array, *, scale: float | None
) -> Array:
    llm_shapes.require_paged(query, key_cache, value_cache, page_table, lengths)
    _, page_size, key_heads, d = key_cache.shape
    out = np.zeros(query.shape)
    for sequence in np.flatnonzero(lengths):
        page, row = np.divmod(np.arange(lengths[sequence]), page_size)
        keys, values = (wide(each[page_table[sequence, page], row]).swapaxes(0, 1) for each in (key_cache, value_cache))
        scores = wide(query[sequence]).reshape(key_heads, -1, d) @ keys.mT * (d**-0.5 if scale is None else scale)
        out[sequence] = (probabilities(scores, -1) @ values).reshape(-1, d)
    return like(out, query)


@kernel("kv_cache_write")
def kv_cache_write(key_cache: Array, value_cache: Array, key: Array, value: Array, slots: Array) -> None:
    llm_shapes.require_slots(key_cache, value_cache, key, value, slots)
    tokens = np.flatnonzero(slots >= 0)
    at = np.unravel_index(slots[tokens], key_cache.shape[:2])
    key_cache[at], value_cache[at] = key[tokens], value[tokens]


def _routed(logits: Array, k: int, renormalize: bool) -> tuple[Array, tuple[Array, Array]]:
    """The softmax over the experts that count, and where the chosen ones are."""
    llm_shapes.require_experts(logits, k)
    keys = np.where(np.isnan(logits), np.inf, wide(logits))
    at = np.arange(len(logits))[:, None], np.argsort(-keys, axis=1, stable=True)[:, :k]
    counted = np.full(logits.shape, not renormalize)
    counted[at] = True
    return probabilities(np.where(counted, wide(logits), -np.inf), 1), at


@kernel("moe_route")
def moe_route(logits: Array, *, k: int, renormalize: bool) -> tuple[Array, Array]:
    weights, at = _routed(logits, k, renormalize)
    return like(weights[at], logits), at[1].astype(np.int32)


@grad("moe_route")
def moe_route_grad(dout: tuple[Array, None], logits: Array, *, k: int, renormalize: bool) -> Array:
    weights, at = _routed(logits, k, renormalize)
    dweights = np.zeros(logits.shape)
    dweights[at] = wide(dout[0])
    return like(probabilities_grad(dweights, weights, 1), logits)


def _scale_for(largest: Array, eps: float) -> Array:
    return np.asarray(np.maximum(largest, eps) / FP8_LARGEST, np.float32)


def _to_fp8(x: Array, scale: Array) -> Array:
    """The cast alone would turn what is past the largest value into NaN."""
    return np.asarray(np.clip(wide(x) / scale, -FP8_LARGEST, FP8_LARGEST), ml_dtypes.float8_e4m3fn)


@kernel("quantize_fp8_per_token")
def quantize_fp8_per_token(x: Array, *, eps: float) -> tuple[Array, Array]:
    require(x.ndim > 0 and x.shape[-1] > 0, "x needs a last axis that is not empty")
    scale = _scale_for(np.abs(wide(x)).max(-1, keepdims=True), eps)
    return _to_fp8(x, scale), scale


@kernel("quantize_fp8_blocks")
def quantize_fp8_blocks(x: Array, *, block_rows: int, block_columns: int, eps: float) -> tuple[Array, Array]:
    largest = np.zeros(llm_shapes.block_counts(x, block_rows, block_columns))
    block = np.arange(len(x))[:, None] // block_rows, np.arange(x.shape[1]) // block_columns
    np.maximum.at(largest, block, np.abs(wide(x)))
    scale = _scale_for(largest, eps)
    return _to_fp8(x, scale[block]), scale


@kernel("scaled_matmul_fp8")
def scaled_matmul_fp8(x: Array, weight: Array, x_scale: Array, weight_scale: Array, bias: Array) -> Array:
    llm_shapes.require_scales(x, weight, x_scale, weight_scale, bias)
    product = x.astype(np.float64) @ weight.astype(np.float64).T
    return like(product * np.outer(wide(x_scale), wide(weight_scale)) + wide(bias), bias)


def _int4_weight(x: Array, packed: Array, scale: Array, zero_point: Array) -> Array:
    group_size = llm_shapes.int4_group_size(x, packed, scale, zero_point)
    levels = np.empty((len(packed), x.shape[1]))
    levels[:, 1::2], levels[:, ::2] = np.divmod(packed, 16)
    return np.asarray((levels - zero_point.repeat(group_size, 1)) * wide(scale).repeat(group_size, 1))


@kernel("int4_matmul")
def int4_matmul(x: Array, packed: Array, scale: Array, zero_point: Array) -> Array:
    return like(wide(x) @ _int4_weight(x, packed, scale, zero_point).T, x)


@grad("int4_matmul")
def int4_matmul_grad(dout: Array, x: Array, packed: Array, scale: Array, zero_point: Array) -> Array:
    return like(wide(dout) @ _int4_weight(x, packed, scale, zero_point), x)
