"""What each of torch's ops is to a budget: exact, one rounding, or a formula of several steps."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, Literal

import torch
from torch._decomp import decomposition_table

Kind = Literal["view", "exact", "rounds", "fused", "composite", "random", "opaque"]


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


# They move, select, compare or make values.
_EXACT = _names("""
    _local_scalar_dense _reshape_alias _to_copy _unsafe_index _unsafe_view abs adaptive_max_pool2d adaptive_max_pool3d
    amax amin aminmax any all arange argmax argmin as_strided_scatter broadcast_in_dim bucketize cat ceil clamp
    clamp_max clamp_min clone collapse_view constant_pad_nd convert_element_type copy copysign count_nonzero cummax
    cummin diag_embed diagonal_backward embedding empty empty_like empty_permuted empty_strided eq equal eye fill flip
    floor floor_divide fmax fmin fmod full full_like gather ge gt hardshrink hardtanh hardtanh_backward heaviside
    im2col index index_copy index_fill index_put _index_put_impl index_select isinf isnan kthvalue le lift_fresh
    logical_and logical_not logical_or lt masked_fill masked_scatter masked_select max max_pool2d_with_indices
    max_pool3d_with_indices maximum median min minimum nan_to_num ne neg new_empty new_empty_strided new_full new_ones
    new_zeros nextafter nonzero ones ones_like pixel_shuffle pixel_unshuffle reflection_pad1d reflection_pad2d relu
    remainder repeat repeat_interleave replication_pad1d replication_pad2d roll round scalar_tensor scatter
    searchsorted select_backward select_scatter sgn sign slice_backward slice_scatter sort split_dim squeeze stack
    threshold threshold_backward topk tril triu trunc unsafe_split upsample_nearest1d upsample_nearest2d
    upsample_nearest3d view_of where zero zeros zeros_like
""")
# torch has a decomposition of each, which is much what a kernel does.
_FUSED = _names("""
    _fused_rms_norm _fused_rms_norm_backward _log_softmax _log_softmax_backward_data _native_batch_norm_legit
    _native_batch_norm_legit_no_training _prelu_kernel _safe_softmax _softmax _softmax_backward_data addcdiv addcmul
    addmm addmv baddbmm binary_cross_entropy binary_cross_entropy_backward binary_cross_entropy_with_logits celu elu
    elu_backward gelu gelu_backward glu glu_backward hardsigmoid hardsigmoid_backward hardswish hardswish_backward
    huber_loss huber_loss_backward leaky_relu leaky_relu_backward lerp linalg_vector_norm log_sigmoid_backward
    log_sigmoid_forward logaddexp logit logit_backward logsumexp mish mish_backward mse_loss mse_loss_backward
    native_batch_norm native_batch_norm_backward native_group_norm native_group_norm_backward native_layer_norm
    native_layer_norm_backward nll_loss2d_backward nll_loss2d_forward nll_loss_backward nll_loss_forward
    sigmoid_backward silu silu_backward smooth_l1_loss smooth_l1_loss_backward softplus softplus_backward
    tanh_backward xlogy
""")
PRODUCTS = _names("bmm convolution convolution_backward dot mm mv addmm addmv baddbmm")
MEANS = _names("_adaptive_avg_pool2d _adaptive_avg_pool3d avg_pool2d avg_pool3d mean")
# A kernel needs no constant of its own for these.
ARITHMETIC = PRODUCTS | _names("""
    add cumprod cumsum div embedding_dense_backward index_add mul nansum prod reciprocal rsqrt rsub scatter_add sqrt
    sub sum
""")


@dataclass(frozen=True)
class Step:
    name: str
    """Without the mark of an op that works in place."""
    kind: Kind
    formula: Callable[..., Any] | None = None
    """For a fused op: the same in simpler ones, which writes to no argument but a running statistic."""


@cache
def step_of(op: Any) -> Step:
    name = op.overloadpacket.__name__.removesuffix("_")
    if op.has_kernel_for_dispatch_key(torch._C.DispatchKey.CompositeImplicitAutograd):
        return Step(name, "composite")
    if op.is_view:
        return Step(name, "view")
    if name in _EXACT:
        return Step(name, "exact")
    if op.namespace == "aten" and "out" not in op._overloadname:
        if name in _SPREADS and op._overloadname == "correction":
            return Step(name, "fused", _SPREADS[name])
        functional = getattr(getattr(torch.ops.aten, name, None), op._overloadname, None)
        if name in _FUSED and functional in decomposition_table:
            return Step(name, "fused", decomposition_table[functional])
    if torch.Tag.nondeterministic_seeded in op.tags:
        return Step(name, "random")
    rounds = name in ARITHMETIC | MEANS | _FUSED or torch.Tag.pointwise in op.tags
    return Step(name, "rounds" if rounds else "opaque")


def _spread(
    x: Any,
    dim: Sequence[int] | None = None,
    *,
    correction: float | None = None,
    keepdim: bool = False,
    root: bool,
    with_mean: bool,
) -> Any:
    """torch's own decomposition of a variance ends in a single step, which would hide the rounding of the mean."""
    deviation = x - x.mean(dim, keepdim=True)
    squares = (deviation * deviation).sum(dim, keepdim=keepdim)
    variance = squares / max(0, x.numel() / max(1, squares.numel()) - (1 if correction is None else correction))
    spread = variance.sqrt() if root else variance
    return (spread, x.mean(dim, keepdim=keepdim)) if with_mean else spread


_SPREADS = {
    name: partial(_spread, root=name.startswith("std"), with_mean=name.endswith("mean"))
    for name in ("var", "std", "var_mean", "std_mean")
}


def scales_exactly(step: Step, arguments: Sequence[Any]) -> bool:
    """Whether the step only multiplies or divides by a power of two."""
    factor = arguments[1] if step.name in ("mul", "div") else None
    return isinstance(factor, int | float) and abs(math.frexp(factor)[0]) == 0.5


def products_in(step: Step, arguments: Sequence[Any], result: Any) -> float:
    """The multiplications in a matrix product or a convolution."""
    if step.name == "convolution":
        source, weight, transposed = arguments[0], arguments[1], arguments[6]
        return float((source if transposed else result).numel() * math.prod(weight.shape[1:]))
    return float(result.numel() * arguments[1 if step.kind == "fused" else 0].shape[-1])
