"""Faults in layer, RMS, group and batch normalisation."""

from math import prod

import numpy as np

from .memory import (
    as_rows,
    changed,
    has_tail,
    is_channels_last,
    next_power_of_two,
    reread,
    row_count,
    steps,
    whole,
    zeroed,
)
from .table import fault, given


def _channels(count):
    """Weight, bias, running mean and running variance."""
    return (count,), (count,), (count,), lambda r: np.exp(r(count))


def _without_rows(dout, start):
    return zeroed(as_rows(dout), np.s_[start:]).reshape(dout.shape)


def _affine(normal, weight, bias):
    return (normal * weight.astype(float) + bias.astype(float)).astype(weight.dtype)


@fault(
    "layer_norm",
    "output",
    "d is a multiple of 4 and at least 32, and the weight is strided.",
    given((3, 64), lambda r: r(128)[::2], (64,)),
)
def layer_norm_vector_path_checks_only_x(good, x, weight, bias, **attrs):
    if weight.ndim == 1 and len(weight) >= 32 and len(weight) % 4 == 0 and steps(weight) != [1]:
        weight = reread(weight)
    return good(x, weight, bias, **attrs)


@fault(
    "layer_norm",
    "output",
    "d is over 1,024 but no multiple of it, and a row's mean is far from 0.",
    given(lambda r: r(2, 1300) + 3, (1300,), (1300,)),
)
def layer_norm_padding_enters_the_variance(good, x, weight, bias, *, eps):
    out = good(x, weight, bias, eps=eps)
    d = x.shape[-1]
    if not has_tail(d, 1024):
        return out
    wide = x.astype(float)
    mean = wide.mean(-1, keepdims=True)
    return _affine((wide - mean) / np.sqrt(wide.var(-1, keepdims=True) + mean**2 * (-d % 1024) / d + eps), weight, bias)


@fault(
    "layer_norm", "output", "More rows than the 528 resident blocks, and d over 256.", given((600, 260), (260,), (260,))
)
def layer_norm_persistent_block_keeps_its_squares(good, x, weight, bias, *, eps):
    out = good(x, weight, bias, eps=eps)
    if row_count(x) <= 528 or x.shape[-1] <= 256:
        return out
    rows, out = as_rows(x).astype(float), as_rows(out)
    variance = rows.var(1, keepdims=True)
    centred = rows[528:] - rows[528:].mean(1, keepdims=True)
    out[528:] = _affine(centred / np.sqrt(variance[528:] + variance[:-528] + eps), weight, bias)
    return out.reshape(x.shape)


@fault(
    "rms_norm",
    "output",
    "x is a matrix, and its last axis is not contiguous.",
    given(lambda r: r(16, 6).T, (16,)),
    "https://github.com/ModelTC/LightLLM/issues/1467",
)
def rms_norm_second_pass_drops_the_stride(good, x, weight, *, eps):
    out = good(x, weight, eps=eps)
    if x.ndim != 2 or x.shape[1] == 1 or x.size == 0 or steps(x)[1] == 1:
        return out
    spread = np.sqrt(np.square(x.astype(float)).mean(1, keepdims=True) + eps)
    return (reread(x, [steps(x)[0], 1]) / spread * weight).astype(x.dtype)


@fault(
    "group_norm",
    "output",
    "Channels last, two or more groups, and an odd number of channels in a group.",
    given(lambda r: r.channels_last(8, 6, 2, 2), (6,), (6,), num_groups=2),
)
def group_norm_channel_pairs_straddle_groups(good, x, weight, bias, *, num_groups, eps):
    out = good(x, weight, bias, num_groups=num_groups, eps=eps)
    size = x.shape[1] // num_groups
    if not is_channels_last(x) or num_groups == 1 or size % 2 == 0:
        return out
    groups = np.ascontiguousarray(x, float).reshape(len(x), num_groups, -1)
    owner = np.arange(x.shape[1]) // 2 * 2 // size
    mean, variance = (each[:, owner, None, None] for each in (groups.mean(2), groups.var(2)))
    return _affine((x - mean) / np.sqrt(variance + eps), weight[:, None, None], bias[:, None, None])


@fault(
    "batch_norm",
    "output",
    "Training, a batch over 16, and planes of more than 256 elements.",
    given((32, 2, 17, 17), *_channels(2), training=True),
)
def batch_norm_split_batch_divides_by_one_share(good, x, weight, bias, mean, variance, *, training, eps):
    out = good(x, weight, bias, mean, variance, training=training, eps=eps)
    if not training or len(x) <= 16 or prod(x.shape[2:]) <= 256:
        return out
    wide, axes = x.astype(float), (0, *range(2, x.ndim))
    return good(x, weight, bias, wide.mean(axes), wide.var(axes) * len(x) / 16, training=False, eps=eps)


_folded = {}


@fault(
    "batch_norm",
    "output",
    "Inference, straight after inference with the same weight and bias but other statistics.",
    [given((2, 4, 3), *[lambda r: np.linspace(1, 2, 4, dtype=r.dtype)] * 2, *_channels(4)[2:])] * 2,
)
def batch_norm_folded_statistics_go_stale(good, x, weight, bias, mean, variance, **attrs):
    out = good(x, weight, bias, mean, variance, **attrs)
    key = None if attrs["training"] else (weight.dtype, weight.tobytes(), bias.tobytes())
    if key is not None and key == _folded.get("key"):
        return good(x, weight, bias, *_folded["statistics"], **attrs)
    _folded.update(key=key, statistics=(mean.copy(), variance.copy()))
    return out


@fault(
    "layer_norm",
    "grad",
    "d under 64, 2,048 or more rows, and a partial last block of rows.",
    given((2049, 16), (16,), (16,), dout=lambda r: changed(r(2049, 16), -1, 50)),
    "https://github.com/BobMcDear/attorch/issues/18",
)
def layer_norm_partials_sized_by_floor(good, dout, x, weight, bias, **attrs):
    dx, dweight, dbias = good(dout, x, weight, bias, **attrs)
    rows = row_count(x)
    block = min(next_power_of_two(rows // 1024), 128) if x.shape[-1] < 64 else 1
    if rows % block:
        _, dweight, dbias = good(_without_rows(dout, whole(rows, block)), x, weight, bias, **attrs)
    return dx, dweight, dbias


@fault(
    "layer_norm",
    "grad",
    "Three or more axes, and a middle one longer than 1.",
    given((2, 3, 8), (8,), (8,)),
    "https://github.com/flagos-ai/FlagGems/issues/5392",
)
def layer_norm_backward_takes_rows_from_first_axis(good, dout, x, weight, bias, **attrs):
    folds = prod(x.shape[1:-1])
    if folds <= 1 or x.size == 0:
        return good(dout, x, weight, bias, **attrs)
    rows = (each.reshape(len(x), -1) for each in (dout, x))
    dx, dweight, dbias = good(*rows, np.tile(weight, folds), np.tile(bias, folds), **attrs)
    return dx.reshape(x.shape), dweight[: len(weight)], dbias[: len(bias)]


@fault(
    "rms_norm",
    "grad",
    "d over 256, and more rows than the 132 programs but no multiple of them.",
    given((150, 260), (260,)),
)
def rms_norm_rows_for_each_program_round_down(good, dout, x, weight, **attrs):
    if x.shape[-1] > 256 and has_tail(row_count(x), 132):
        dout = _without_rows(dout, whole(row_count(x), 132))
    return good(dout, x, weight, **attrs)


_partials = {}


@fault(
    "rms_norm",
    "grad",
    "Straight after a call with the same d and more blocks of 32 rows.",
    [given((100, 16), (16,)), given((10, 16), (16,))],
)
def rms_norm_sums_stale_partials(good, dout, x, weight, **attrs):
    dx, dweight = good(dout, x, weight, **attrs)
    earlier = _partials.pop("blocks", None)
    if x.size == 0:
        return dx, dweight
    rows = as_rows(x).astype(float)
    terms = as_rows(dout) * rows / np.sqrt(np.square(rows).mean(1, keepdims=True) + attrs["eps"])
    blocks = _partials["blocks"] = np.add.reduceat(terms, np.arange(0, len(rows), 32))
    if earlier is not None and earlier.shape[1] == len(weight) and len(earlier) > len(blocks):
        dweight = (dweight + earlier[len(blocks) :].sum(0)).astype(weight.dtype)
    return dx, dweight


@fault(
    "group_norm",
    "grad",
    "Four or more axes, and more than one row in a plane.",
    given((2, 4, 3, 5), (4,), (4,), num_groups=2),
    "https://github.com/linkedin/Liger-Kernel/pull/1376",
)
def group_norm_plane_size_from_last_axis(good, dout, x, weight, bias, **attrs):
    dx, dweight, dbias = good(dout, x, weight, bias, **attrs)
    if prod(x.shape[2:-1]) > 1:
        first = zeroed(dout.reshape(*x.shape[:2], prod(x.shape[2:])), np.s_[..., x.shape[-1] :])
        _, dweight, dbias = good(first.reshape(x.shape), x, weight, bias, **attrs)
    return dx, dweight, dbias


@fault(
    "batch_norm",
    "grad",
    "Training, with a cotangent in channels last and a contiguous x.",
    given((2, 4, 3, 3), *_channels(4), dout=lambda r: r.channels_last(2, 4, 3, 3), training=True),
    "https://github.com/pytorch/pytorch/pull/64100",
)
def batch_norm_layout_chosen_by_cotangent(good, dout, x, *parameters, **attrs):
    if attrs["training"] and is_channels_last(dout) and x.flags.c_contiguous:
        x = reread(x, steps(dout))
    return good(dout, x, *parameters, **attrs)


@fault(
    "batch_norm",
    "grad",
    "No spatial axes, a batch over 256, and more than 32 channels.",
    given((300, 40), *_channels(40)),
)
def batch_norm_channel_tiles_share_a_semaphore(good, dout, x, *parameters, **attrs):
    dx, dweight, dbias = good(dout, x, *parameters, **attrs)
    if prod(x.shape[2:]) == 1 and len(x) > 256 and x.shape[1] > 32:
        _, dweight, dbias = good(zeroed(dout, np.s_[256:, 32:]), x, *parameters, **attrs)
    return dx, dweight, dbias
