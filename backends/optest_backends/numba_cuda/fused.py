"""Ops of language models that join a norm, a loss or a choice of experts to what comes before it."""

from typing import Any

import numpy as np

from optest_backends import llm_shapes
from optest_backends.arguments import Array
from optest_backends.numba_cuda.base import backward, forward
from optest_backends.numba_cuda.devmath import INF, exp, isnan, like
from optest_backends.numba_cuda.linalg import plus, product
from optest_backends.numba_cuda.losses import cross_entropy, cross_entropy_grad
from optest_backends.numba_cuda.memory import Tensor, compute_type, empty, load, store, upload
from optest_backends.numba_cuda.normalisation import rms_norm, rms_norm_grad
from optest_backends.numba_cuda.runtime import Kernel, cuda, device
from optest_backends.numba_cuda.templates import convert


def _total(x: Array, residual: Array, weight: Array) -> Tensor:
    llm_shapes.require_residual(x, residual, weight)
    return plus(x, residual, dtype=compute_type(x.dtype))


@forward("fused_add_rms_norm")
def fused_add_rms_norm(x: Array, residual: Array, weight: Array, *, eps: float) -> tuple[Tensor, Tensor]:
    total = _total(x, residual, weight)
    return convert(rms_norm(total, weight, eps=eps), dtype=x.dtype), convert(total, dtype=x.dtype)


@backward("fused_add_rms_norm")
def fused_add_rms_norm_grad(
    dout: tuple[Array, Array], x: Array, residual: Array, weight: Array, *, eps: float
) -> tuple[Tensor, Tensor, Tensor]:
    dtotal, dweight = rms_norm_grad(dout[0], _total(x, residual, weight), weight, eps=eps)
    dx = plus(dtotal, dout[1], dtype=x.dtype)
    return dx, dx, dweight


def _logits(x: Array, weight: Array) -> Tensor:
    llm_shapes.require_linear(x, weight)
    return product(upload(x), upload(weight), compute_type(x.dtype), b_transposed=True)


@forward("fused_linear_cross_entropy")
def fused_linear_cross_entropy(x: Array, weight: Array, target: Array, **attrs: Any) -> Tensor:
    return convert(cross_entropy(_logits(x, weight), target, **attrs), dtype=x.dtype)


@backward("fused_linear_cross_entropy")
def fused_linear_cross_entropy_grad(
    dout: Array, x: Array, weight: Array, target: Array, **attrs: Any
) -> tuple[Tensor, Tensor]:
    dlogits = cross_entropy_grad(dout, _logits(x, weight), target, **attrs)
    return product(dlogits, upload(weight), x.dtype), product(dlogits, upload(x), x.dtype, a_transposed=True)


@device
def _rank_key(logits: Any, index: Any) -> Any:
    """NaN ranks first, so that it reaches the weights."""
    logit = load(logits, index)
    return like(logit, INF) if isnan(logit) else logit


@Kernel
def _choose(chosen: Any, logits: Any, tokens: Any, experts: Any, k: Any) -> None:
    """Each pass over a token's logits finds the best expert that ranks below the last one chosen."""
    for token in range(cuda.grid(1), tokens, cuda.gridsize(1)):
        row, last = token * experts, -1
        last_key = like(load(logits, row), INF)
        for place in range(k):
            best, best_key = -1, last_key
            for expert in range(experts):
                key = _rank_key(logits, row + expert)
                if (key < last_key or (key == last_key and expert > last)) and (best < 0 or key > best_key):
                    best, best_key = expert, key
            chosen[token * k + place] = best
            last, last_key = best, best_key


@device
def _normaliser(logits: Any, chosen: Any, token: Any, experts: Any, k: Any, renormalize: Any) -> Any:
    """The token's largest logit, and the sum of exp(logit - largest) over the experts that count."""
    top = load(logits, token * experts + int(chosen[token * k]))
    total = like(top, 0)
    for place in range(k if renormalize else experts):
        expert = int(chosen[token * k + place]) if renormalize else place
        total += exp(load(logits, token * experts + expert) - top)
    return top, total


@Kernel
def _weigh(weights: Any, logits: Any, chosen: Any, tokens: Any, experts: Any, k: Any, renormalize: Any) -> None:
    for token in range(cuda.grid(1), tokens, cuda.gridsize(1)):
        top, total = _normaliser(logits, chosen, token, experts, k, renormalize)
        for at in range(token * k, token * k + k):
            store(weights, at, exp(load(logits, token * experts + int(chosen[at])) - top) / total)


@Kernel
def _weigh_grad(
    dlogits: Any, dout: Any, logits: Any, chosen: Any, tokens: Any, experts: Any, k: Any, renormalize: Any
) -> None:
    for token in range(cuda.grid(1), tokens, cuda.gridsize(1)):
        top, total = _normaliser(logits, chosen, token, experts, k, renormalize)
        row, expected = token * experts, like(top, 0)
        for at in range(token * k, token * k + k):
            expected += load(dout, at) * exp(load(logits, row + int(chosen[at])) - top) / total
        for index in range(row, row + experts):
            store(dlogits, index, like(top, 0) if renormalize else -expected * exp(load(logits, index) - top) / total)
        for at in range(token * k, token * k + k):
            index = row + int(chosen[at])
            store(dlogits, index, (load(dout, at) - expected) * exp(load(logits, index) - top) / total)


def _chosen(logits: Array, k: int) -> tuple[Tensor, Tensor]:
    """The logits on the device, and each token's experts."""
    llm_shapes.require_experts(logits, k)
    uploaded, chosen = upload(logits), empty((len(logits), k), np.int32)
    _choose.over(len(logits), chosen.data, uploaded.data, *logits.shape, k)
    return uploaded, chosen


@forward("moe_route")
def moe_route(logits: Array, *, k: int, renormalize: bool) -> tuple[Tensor, Tensor]:
    uploaded, chosen = _chosen(logits, k)
    weights = empty(chosen.shape, logits.dtype)
    _weigh.over(len(logits), weights.data, uploaded.data, chosen.data, *logits.shape, k, renormalize)
    return weights, chosen


@backward("moe_route")
def moe_route_grad(dout: tuple[Array, None], logits: Array, *, k: int, renormalize: bool) -> Tensor:
    uploaded, chosen = _chosen(logits, k)
    dlogits, inflow = empty(logits.shape, logits.dtype), upload(dout[0])
    _weigh_grad.over(len(logits), dlogits.data, inflow.data, uploaded.data, chosen.data, *logits.shape, k, renormalize)
    return dlogits
