"""References for the ops that slide a window over an image whose channels come second."""

from itertools import product
from math import prod

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


def _each(value, rank):
    return list(value) if isinstance(value, list) else [value] * rank


def _padded(x, before, after, fill):
    # np.pad takes ten times as long on small arrays.
    sizes = x.shape[2:]
    out = np.full_like(x, fill, order="C", shape=(*x.shape[:2], *map(sum, zip(before, sizes, after, strict=True))))
    out[..., *(slice(start, start + size) for start, size in zip(before, sizes, strict=True))] = x
    return out


def _windows(x, kernel, stride, dilation):
    """A view of x, of shape (n, channels, *kernel, *places)."""
    stride, dilation = _each(stride, len(kernel)), _each(dilation, len(kernel))
    if min(*kernel, *stride, *dilation) < 1:
        raise ValueError("a window's size, stride and dilation must be positive")
    spans = [gap * (taps - 1) + 1 for taps, gap in zip(kernel, dilation, strict=True)]
    if any(span > size for span, size in zip(spans, x.shape[2:], strict=True)):
        raise ValueError("the window is larger than the padded image")
    image = tuple(range(2, x.ndim))
    windows = sliding_window_view(x, spans, image, subok=True, writeable=True)
    windows = windows[:, :, *(slice(None, None, step) for step in (*stride, *dilation))]
    return windows.transpose(0, 1, *range(x.ndim, windows.ndim), *image)


def _require_filled(x, *others):
    if 0 in x.shape[1:] or any(each.size == 0 for each in others):
        raise ValueError("only the batch may be empty")


def _add_bias(out, bias):
    return out if bias is None else out + bias.reshape(-1, *[1] * (out.ndim - 2))


def conv(x, weight, bias, *, stride, padding, dilation, groups):
    _require_filled(x, weight)
    pad = _each(padding, x.ndim - 2)
    windows = _windows(_padded(x, pad, pad, 0.0), weight.shape[2:], stride, dilation)
    places, depth = windows.shape[x.ndim :], prod(weight.shape[1:])
    out = weight.reshape(groups, -1, depth) @ windows.reshape(len(x), groups, depth, prod(places))
    return _add_bias(out.reshape(len(x), len(weight), *places), bias)


def conv_transpose2d(x, weight, bias, *, stride, padding, output_padding, dilation, groups):
    """Each element of x adds a scaled copy of the filters to the output, whose padding is then cut off."""
    _require_filled(x, weight)
    (n, channels, *image), (_, width, *kernel) = x.shape, weight.shape
    full = (np.array(image) - 1) * stride + (np.array(kernel) - 1) * dilation + 1
    (top, left), (bottom, right) = _each(padding, 2), full + output_padding - padding
    if bottom <= top or right <= left:
        raise ValueError("the padding leaves no output")
    out = np.zeros_like(x, order="C", shape=(n, groups * width, *(full + output_padding)))
    windows = _windows(out[..., : full[0], : full[1]], kernel, stride, dilation)
    filters = weight.reshape(groups, channels // groups, -1).mT
    copies = (filters @ x.reshape(n, groups, channels // groups, prod(image))).reshape(windows.shape)
    # Windows overlap, so add one tap of all of them at a time, or one whole window if those are fewer.
    if prod(kernel) > prod(image):
        windows, copies = (each.transpose(0, 1, 4, 5, 2, 3) for each in (windows, copies))
    for i, j in product(*map(range, windows.shape[2:4])):
        windows[:, :, i, j] += copies[:, :, i, j]
    return _add_bias(out[..., top:bottom, left:right], bias)


def _skipped_taps(op, x, weight, attrs, totals):
    """Where fewer weights that are not finite meet an element of x than the output's filter holds."""
    bad = ~np.isfinite(weight)
    return bad.any() and op(np.ones_like(x[:1]), bad * 1.0, None, **attrs) < totals(bad)


def conv_undefined(x, weight, bias, **attrs):
    return _skipped_taps(conv, x, weight, attrs, lambda bad: bad.sum(tuple(range(1, x.ndim)), keepdims=True)[:, 0])


def conv_transpose2d_undefined(x, weight, bias, **attrs):
    def totals(bad):
        return bad.reshape(attrs["groups"], -1, *bad.shape[1:]).sum((1, 3, 4)).reshape(-1, 1, 1)

    return _skipped_taps(conv_transpose2d, x, weight, attrs, totals)


def _pooled(x, fill, kernel_size, stride, padding, ceil_mode, dilation=1, overhang_fill=None):
    """The windows over x padded with `fill`, as (*kernel, n, channels, *places). In ceil mode they may overhang."""
    _require_filled(x)
    kernel, stride, pad = _each(kernel_size, 2), _each(stride or kernel_size, 2), _each(padding, 2)
    if any(2 * edge > taps for edge, taps in zip(pad, kernel, strict=True)):
        raise ValueError("the padding is over half the window")
    x = _padded(x, pad, pad, fill)
    if ceil_mode:
        overhang = []
        for size, taps, step, edge, gap in zip(x.shape[2:], kernel, stride, pad, _each(dilation, 2), strict=True):
            slack = size - gap * (taps - 1) - 1
            if slack < 0:
                raise ValueError("the window is larger than the padded image")
            extra = -slack % step
            overhang.append(extra if slack + extra < size - edge else 0)  # No window starts in the far padding.
        x = _padded(x, [0, 0], overhang, fill if overhang_fill is None else overhang_fill)
    # With the taps outermost in memory, reducing over them is a few long loops and not many short ones.
    return _windows(x, kernel, stride, dilation).transpose(2, 3, 0, 1, 4, 5).copy()


def avg_pool2d(x, *, count_include_pad, **window):
    counts = _pooled(np.ones((1, 1, *x.shape[2:])), float(count_include_pad), overhang_fill=0.0, **window)
    return _pooled(x, 0.0, **window).sum((0, 1)) / counts.sum((0, 1))


def max_pool2d(x, **window):
    if window["dilation"] != 1 and not _pooled(np.ones((1, 1, *x.shape[2:])), 0.0, **window).any((0, 1)).all():
        raise ValueError("a window holds only padding")
    return _pooled(x, -np.inf, **window).max((0, 1))
