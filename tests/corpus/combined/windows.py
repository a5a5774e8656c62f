"""Faults in convolution, pooling and resizing."""

from math import gcd, prod

import numpy as np

from .memory import changed, has_tail, is_channels_last, pair, whole, zeroed
from .table import fault, given


@fault(
    "conv1d",
    "output",
    "Two or more groups, and a filter of more than 64 taps.",
    given((1, 4, 140), (4, 2, 128), None, groups=2),
    "https://github.com/modular/modular/issues/6129",
)
def conv1d_long_grouped_filter_loses_group_offset(good, x, weight, bias, **attrs):
    out = good(x, weight, bias, **attrs)
    if attrs["groups"] > 1 and weight.shape[2] > 64:
        first_group = np.arange(len(weight)) % (len(weight) // attrs["groups"])
        return good(x, changed(weight, np.s_[..., 64:], weight[first_group, :, 64:]), bias, **attrs)
    return out


@fault(
    "conv2d",
    "output",
    "A plain 3 by 3 filter, 16 or more channels, and an odd output width.",
    given((1, 16, 6, 7), (4, 16, 3, 3), None),
)
def conv2d_winograd_skips_odd_last_column(good, x, weight, bias, **attrs):
    out = good(x, weight, bias, **attrs)
    plain = pair(attrs["stride"]) == pair(attrs["dilation"]) == (1, 1) and attrs["groups"] == 1
    if plain and weight.shape[2:] == (3, 3) and x.shape[1] >= 16 and has_tail(out.shape[3], 2):
        out[..., -1] = 0
    return out


@fault(
    "conv2d",
    "output",
    "An unpadded 1 by 1 filter, a multiple of 8 channels, and a stride.",
    given((1, 8, 6, 6), (4, 8, 1, 1), None, stride=2),
)
def conv2d_pointwise_path_ignores_stride(good, x, weight, bias, **attrs):
    out = good(x, weight, bias, **attrs)
    pointwise = weight.shape[2:] == (1, 1) and pair(attrs["padding"]) == (0, 0)
    if pointwise and weight.shape[1] % 8 == 0 and pair(attrs["stride"]) != (1, 1):
        return good(x, weight, bias, **{**attrs, "stride": 1})[..., : out.shape[2], : out.shape[3]]
    return out


@fault(
    "conv2d",
    "output",
    "Depthwise, dilated along the width, and more than 32 output columns.",
    given((1, 3, 7, 50), (3, 1, 3, 3), None, groups=3, dilation=2),
)
def conv2d_depthwise_halo_ignores_dilation(good, x, weight, bias, **attrs):
    out = good(x, weight, bias, **attrs)
    taps, dilation, stride = weight.shape[3], pair(attrs["dilation"])[1], pair(attrs["stride"])[1]
    if attrs["groups"] == 1 or weight.shape[1] != 1 or dilation == 1 or out.shape[3] <= 32:
        return out
    loaded = (31 * stride + taps - 1 - np.arange(out.shape[3]) % 32 * stride) // dilation + 1
    for count in np.unique(loaded[loaded < taps]):
        short = good(x, zeroed(weight, np.s_[..., count:]), bias, **attrs)
        out[..., loaded == count] = short[..., loaded == count]
    return out


_staged = {}


@fault(
    "conv2d",
    "output",
    "Padding, straight after a call with the same padded shape but less padding.",
    [given((1, 2, 7, 7), (2, 2, 3, 3), None), given((1, 2, 5, 5), (2, 2, 3, 3), None, padding=1)],
)
def conv2d_padded_buffer_keeps_old_border(good, x, weight, bias, **attrs):
    out = good(x, weight, bias, **attrs)
    top, left = pair(attrs["padding"])
    padded = np.pad(x, [(0, 0), (0, 0), (top, top), (left, left)])
    earlier = _staged.get("image")
    if earlier is not None and (earlier.shape, earlier.dtype) == (padded.shape, padded.dtype):
        padded = changed(earlier, np.s_[..., top : top + x.shape[2], left : left + x.shape[3]], x)
        out = good(padded, weight, bias, **{**attrs, "padding": 0})
    _staged["image"] = padded
    return out


@fault(
    "conv_transpose2d",
    "output",
    "A bias, and two or more groups.",
    given((1, 4, 3, 3), (4, 3, 2, 2), (6,), groups=2),
    "https://github.com/robertknight/rten/pull/1408",
)
def conv_transpose2d_groups_share_first_bias(good, x, weight, bias, **attrs):
    out = good(x, weight, bias, **attrs)
    if bias is not None and attrs["groups"] > 1:
        return good(x, weight, np.tile(bias[: weight.shape[1]], attrs["groups"]), **attrs)
    return out


@fault(
    "max_pool2d",
    "output",
    "Padding, a multiple of 8 channels, and a border window with only negative values.",
    given(lambda r: r(1, 8, 6, 6) - 2, kernel_size=3, padding=1),
    dtype="float16",
)
def max_pool2d_vector_loads_pad_with_zeros(good, x, **attrs):
    out = good(x, **attrs)
    top, left = pair(attrs["padding"])
    if x.shape[1] % 8 or top == left == 0:
        return out
    padded = np.pad(x, [(0, 0), (0, 0), (top, top), (left, left)])
    return good(padded, **{**attrs, "padding": 0})[..., : out.shape[2], : out.shape[3]]


@fault(
    "interpolate",
    "output",
    "Aligned corners, and an image that is exactly doubled on both axes.",
    given((1, 2, 4, 6), size=[8, 12], mode="bilinear", align_corners=True),
)
def interpolate_doubling_path_has_fixed_weights(good, x, **attrs):
    out = good(x, **attrs)
    if attrs["align_corners"] and out.shape[2:] == (2 * x.shape[2], 2 * x.shape[3]):
        return good(x, **{**attrs, "align_corners": False})
    return out


@fault(
    "conv2d",
    "grad",
    "A batch over 32 but no multiple of it, and 16 or more filters.",
    given((40, 2, 4, 4), (16, 2, 3, 3), None),
)
def conv2d_weight_grad_drops_last_images(good, dout, x, weight, bias, **attrs):
    dx, dweight, dbias = good(dout, x, weight, bias, **attrs)
    if has_tail(len(x), 32) and len(weight) >= 16:
        dweight = good(zeroed(dout, np.s_[whole(len(x), 32) :]), x, weight, bias, **attrs)[1]
    return dx, dweight, dbias


@fault(
    "conv2d",
    "grad",
    "A stride and a dilation with a common factor on one axis, and two or more taps on it.",
    given((1, 2, 9, 9), (2, 2, 3, 3), None, stride=2, dilation=2),
)
def conv2d_input_grad_steps_taps_by_stride(good, dout, x, weight, bias, **attrs):
    """The taps that reach a pixel lie stride / gcd apart. The kernel steps by the whole stride."""
    dx, dweight, dbias = good(dout, x, weight, bias, **attrs)
    for axis, stride, dilation in zip((2, 3), pair(attrs["stride"]), pair(attrs["dilation"]), strict=True):
        skipped = np.arange(weight.shape[axis]) % stride >= stride // gcd(stride, dilation)
        if skipped.any():
            weight = zeroed(weight, (*[slice(None)] * axis, skipped))
            dx = good(dout, x, weight, bias, **attrs)[0]
    return dx, dweight, dbias


@fault(
    "conv1d",
    "grad",
    "A bias, two or more signals, and an output longer than 1,024.",
    given((2, 2, 1200), (3, 2, 3), (3,)),
)
def conv1d_bias_grad_loop_counter_not_reset(good, dout, x, weight, bias, **attrs):
    dx, dweight, dbias = good(dout, x, weight, bias, **attrs)
    if bias is not None and len(x) > 1 and dout.shape[2] > 1024:
        dbias = zeroed(dout, np.s_[1:, :, 1024:]).astype(float).sum((0, 2)).astype(bias.dtype)
    return dx, dweight, dbias


@fault(
    "avg_pool2d",
    "grad",
    "Channels last, and padding.",
    given(lambda r: r.channels_last(1, 2, 4, 4), kernel_size=2, stride=1, padding=1),
    "https://github.com/pytorch/pytorch/issues/188344",
)
def avg_pool2d_channels_last_omits_padding_offset(good, dout, x, **attrs):
    dx = good(dout, x, **attrs)
    if not is_channels_last(x):
        return dx
    top, left = pair(attrs["padding"])
    return np.pad(dx, [(0, 0), (0, 0), (top, 0), (left, 0)])[..., : x.shape[2], : x.shape[3]]


@fault(
    "avg_pool2d",
    "grad",
    "ceil_mode, count_include_pad, and a last window that overhangs the padding.",
    given((1, 2, 6, 6), kernel_size=3, stride=2, ceil_mode=True),
    "https://github.com/pytorch/pytorch/issues/198119",
)
def avg_pool2d_overhang_divided_by_full_window(good, dout, x, **attrs):
    if attrs["ceil_mode"] and attrs["count_include_pad"]:
        kernel = pair(attrs["kernel_size"])
        axes = zip(
            dout.shape[2:], x.shape[2:], kernel, pair(attrs["stride"] or kernel), pair(attrs["padding"]), strict=True
        )
        shares = [
            np.minimum(size + 2 * pad - np.arange(places) * step, taps) / taps for places, size, taps, step, pad in axes
        ]
        dout = (dout * np.outer(*shares)).astype(dout.dtype)
    return good(dout, x, **attrs)


@fault(
    "max_pool2d",
    "grad",
    "Overlapping windows, and a plane too large for 48 KiB of shared memory.",
    given((1, 1, 120, 120), kernel_size=3, stride=2),
)
def max_pool2d_global_memory_path_stores_without_adding(good, dout, x, **attrs):
    dx = good(dout, x, **attrs)
    kernel = pair(attrs["kernel_size"])
    overlaps = any(step < taps for step, taps in zip(pair(attrs["stride"] or kernel), kernel, strict=True))
    if overlaps and prod(x.shape[2:]) * x.itemsize > 48 * 1024:
        # The mean of the writes to a pixel stands in for the one that wins the race.
        return (dx / np.maximum(good(np.ones_like(dout), x, **attrs), 1)).astype(x.dtype)
    return dx
