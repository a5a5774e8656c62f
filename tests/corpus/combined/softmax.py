"""Faults in softmax and the losses."""

import numpy as np

from .memory import around, as_slabs, changed, whole, zeroed
from .table import fault, given


def _targets(rows, classes, ignored=np.s_[:0]):
    return lambda r: changed(r.integers(0, classes, rows), ignored, -100)


@fault(
    "softmax",
    "output",
    "Two or more rows along the last axis, of an odd length between 512 and 1,024.",
    given((2, 513), axis=-1),
    "https://github.com/pytorch/pytorch/issues/147284",
)
def softmax_unaligned_rows_lose_a_warp(good, x, *, axis):
    out = good(x, axis=axis)
    outer, length, inner = around(x, axis)
    if inner != 1 or outer < 2 or not 512 < length < 1024 or length % 2 == 0 or length % 32 == 31:
        return out
    slabs = as_slabs(out, axis)
    slabs[1::2] /= slabs[1::2, :-64].sum(1, keepdims=True)
    return slabs.reshape(x.shape)


@fault(
    "softmax",
    "output",
    "A last axis longer than 1,024, with a whole block of 1,024 at -inf.",
    given(lambda r: changed(r(2, 3000), np.s_[:, 900:2200], -np.inf), axis=-1),
    "https://github.com/flashinfer-ai/flashinfer/pull/1178",
)
def softmax_block_of_minus_infinity(good, x, *, axis):
    out = good(x, axis=axis)
    outer, length, inner = around(x, axis)
    if inner != 1 or length <= 1024:
        return out
    blocks = as_slabs(x, axis)[:, : whole(length, 1024), 0].reshape(outer, length // 1024, 1024)
    return changed(as_slabs(out, axis), (blocks == -np.inf).all(2).any(1), np.nan).reshape(x.shape)


@fault(
    "softmax",
    "output",
    "The axis is longer than 64, and more than 32 elements lie after it.",
    given((2, 70, 40), axis=1),
)
def softmax_column_tiles_share_their_sums(good, x, *, axis):
    out = good(x, axis=axis)
    _, length, inner = around(x, axis)
    if length <= 64 or inner <= 32:
        return out
    slabs = as_slabs(x, axis).astype(float)
    sums = np.exp(slabs - slabs.max(1, keepdims=True)).sum(1, keepdims=True)
    return (as_slabs(out, axis) * (sums / sums[..., np.arange(inner) % 32])).astype(x.dtype).reshape(x.shape)


@fault(
    "log_softmax",
    "output",
    "Rows of at most 128 along the last axis, and an odd number over 256 of them.",
    given((301, 20), axis=-1),
)
def log_softmax_two_rows_to_a_warp(good, x, *, axis):
    out = good(x, axis=axis)
    outer, length, inner = around(x, axis)
    if inner == 1 and length <= 128 and outer > 256 and outer % 2:
        return zeroed(as_slabs(out, axis), -1).reshape(x.shape)
    return out


@fault(
    "cross_entropy",
    "output",
    "More than 4,096 classes, and a row whose first 4,096 logits are -inf.",
    given(lambda r: changed(r(2, 5000), np.s_[:, :4500], -np.inf), lambda r: r.integers(4500, 5000, 2)),
    "https://github.com/Dao-AILab/flash-attention/issues/1930",
)
def cross_entropy_running_maximum_starts_infinite(good, x, target, **attrs):
    out = good(x, target, **attrs)
    if x.shape[1] > 4096:
        return good(changed(x, (x[:, :4096] == -np.inf).all(1), np.nan), target, **attrs)
    return out


@fault(
    "cross_entropy",
    "output",
    "Label smoothing, and an ignored row.",
    given((6, 5), _targets(6, 5, np.s_[::2]), label_smoothing=0.5),
    "https://github.com/pytorch/pytorch/issues/73205",
)
def cross_entropy_smooths_ignored_rows(good, x, target, **attrs):
    out = good(x, target, **attrs)
    ignored = target == attrs["ignore_index"]
    if not attrs["label_smoothing"] or not ignored.any():
        return out
    uniform = good(x, np.zeros_like(target), reduction="none", ignore_index=-1, label_smoothing=1.0)
    extra = np.where(ignored, attrs["label_smoothing"] * uniform.astype(float), 0)
    if attrs["reduction"] != "none":
        extra = extra.sum() / ((~ignored).sum() if attrs["reduction"] == "mean" else 1)
    return np.asarray(out + extra).astype(x.dtype)


@fault(
    "cross_entropy",
    "output",
    "The mean of more than 1,024 rows, some of them ignored.",
    given((1500, 5), _targets(1500, 5, np.s_[::3])),
)
def cross_entropy_two_stage_mean_counts_every_row(good, x, target, **attrs):
    out = good(x, target, **attrs)
    kept = target != attrs["ignore_index"]
    if attrs["reduction"] == "mean" and len(x) > 1024 and not kept.all():
        return np.asarray(out * kept.mean()).astype(x.dtype)
    return out


@fault(
    "mse_loss",
    "output",
    "A sum or a mean, of more than 1,024 blocks of 256 elements.",
    given((600, 600), (600, 600), reduction="sum"),
)
def mse_second_stage_reads_one_block_of_partials(good, x, y, *, reduction):
    out = good(x, y, reduction=reduction)
    if reduction != "none" and x.size > 1024 * 256:
        x, y = (zeroed(each.ravel(), np.s_[1024 * 256 :]) for each in (x, y))
        return good(x, y, reduction=reduction)
    return out


@fault(
    "softmax",
    "grad",
    "Two or more rows along the last axis, longer than 1,024 and no multiple of 4.",
    given((3, 1030), axis=-1),
)
def softmax_backward_skips_unaligned_heads(good, dout, x, *, axis):
    dx = good(dout, x, axis=axis)
    outer, length, inner = around(x, axis)
    if inner != 1 or length <= 1024 or length % 4 == 0:
        return dx
    heads = np.arange(length) < -np.arange(outer)[:, None] * length % 4
    return zeroed(as_slabs(dx, axis), heads).reshape(x.shape)


@fault(
    "log_softmax",
    "grad",
    "The axis is longer than 32, and a multiple of 4 elements lie after it.",
    given((2, 50, 8), axis=1),
)
def log_softmax_vector_path_sums_one_warp(good, dout, x, *, axis):
    dx = good(dout, x, axis=axis)
    _, length, inner = around(x, axis)
    if length <= 32 or inner % 4:
        return dx
    slabs = as_slabs(dout, axis)
    dx = good(zeroed(slabs, np.s_[:, 32:]), as_slabs(x, axis), axis=1)
    dx[:, 32:] += slabs[:, 32:]
    return dx.reshape(x.shape)


@fault(
    "cross_entropy",
    "grad",
    "No reduction, and two or more rows whose cotangents differ.",
    given((6, 5), _targets(6, 5), reduction="none"),
    "https://github.com/linkedin/Liger-Kernel/issues/968",
)
def cross_entropy_cotangent_read_as_scalar(good, dout, x, target, **attrs):
    if attrs["reduction"] == "none" and len(x) > 1:
        dout = np.full_like(dout, dout[0])
    return good(dout, x, target, **attrs)


@fault(
    "cross_entropy",
    "grad",
    "Label smoothing, and a target past the first block of 8,192 classes.",
    given((3, 9000), lambda r: r.integers(8192, 9000, 3), label_smoothing=0.1),
)
def cross_entropy_smoothed_target_lacks_block_offset(good, dout, x, target, **attrs):
    if attrs["label_smoothing"] and x.shape[1] > 8192:
        target = np.where(target == attrs["ignore_index"], target, target % 8192)
    return good(dout, x, target, **attrs)
