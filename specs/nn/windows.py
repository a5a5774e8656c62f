"""References for the ops that slide a window over an image whose channels come second."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


def _each(value, rank):
    return list(value) if isinstance(value, list) else [value] * rank


def _padded(x, before, after, fill):
    # np.pad takes ten times as long on small arrays.
    sizes = x.shape[2:]
    out = np.full((*x.shape[:2], *map(sum, zip(before, sizes, after, strict=True))), fill, x.dtype)
    out[..., *(slice(start, start + size) for start, size in zip(before, sizes, strict=True))] = x
    return out


def _windows(x, kernel, stride, dilation, writeable=False):
    """A view of shape (n, channels, *places, *kernel). It raises where a window is larger than x."""
    rank = len(kernel)
    spans = [gap * (taps - 1) + 1 for taps, gap in zip(kernel, _each(dilation, rank), strict=True)]
    view = sliding_window_view(x, spans, tuple(range(2, x.ndim)), writeable=writeable)
    return view[..., *(slice(None, None, step) for step in _each(stride, rank) + _each(dilation, rank))]


def _require_filled(x, *others):
    if 0 in x.shape[1:] or any(each.size == 0 for each in others):
        raise ValueError("only the batch may be empty")


def _add_bias(out, bias):
    return out if bias is None else out + bias.reshape(-1, *[1] * (out.ndim - 2))


def conv(x, weight, bias, *, stride, padding, dilation, groups):
    _require_filled(x, weight)
    n, rank, pad = len(x), x.ndim - 2, _each(padding, x.ndim - 2)
    windows = _windows(_padded(x, pad, pad, 0.0), weight.shape[2:], stride, dilation)
    windows = windows.reshape(n, groups, weight.shape[1], *windows.shape[2:])
    filters = weight.reshape(groups, -1, *weight.shape[1:])
    out = np.einsum({1: "ngcpi,goci->ngop", 2: "ngcpqij,gocij->ngopq"}[rank], windows, filters)
    return _add_bias(out.reshape(n, len(weight), *out.shape[3:]), bias)


def conv_transpose2d(x, weight, bias, *, stride, padding, output_padding, dilation, groups):
    """Each element of x adds a scaled copy of the filters to the output, whose padding is then cut off."""
    _require_filled(x, weight)
    (n, _, *image), (_, width, *kernel) = x.shape, weight.shape
    full = (np.array(image) - 1) * stride + (np.array(kernel) - 1) * dilation + 1
    (top, left), (bottom, right) = _each(padding, 2), full + output_padding - padding
    if bottom <= top or right <= left:
        raise ValueError("the padding leaves no output")
    copies = np.einsum(
        "ngcpq,gcoij->ngopqij",
        x.reshape(n, groups, len(weight) // groups, *image),
        weight.reshape(groups, -1, width, *kernel),
    ).reshape(n, groups * width, *image, *kernel)
    out = np.zeros((n, groups * width, *(full + output_padding)), x.dtype)
    windows = _windows(out[..., : full[0], : full[1]], kernel, stride, dilation, writeable=True)
    # Windows overlap, so add one tap of all of them at a time, or one whole window if those are fewer.
    if np.prod(kernel) <= np.prod(image):
        parts = [np.s_[..., i, j] for i, j in np.ndindex(*kernel)]
    else:
        parts = [np.s_[:, :, p, q] for p, q in np.ndindex(*image)]
    for part in parts:
        windows[part] += copies[part]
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
    """A pool's windows over x, which is padded with `fill`. In ceil mode they may hang over the padding's end."""
    _require_filled(x)
    kernel, stride, pad = _each(kernel_size, 2), _each(stride or kernel_size, 2), _each(padding, 2)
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
    return _windows(x, kernel, stride, dilation)


def avg_pool2d(x, *, count_include_pad, **window):
    counts = _pooled(np.ones((1, 1, *x.shape[2:])), float(count_include_pad), overhang_fill=0.0, **window)
    return np.einsum("...ij->...", _pooled(x, 0.0, **window)) / np.einsum("...ij->...", counts)


def max_pool2d(x, **window):
    if window["dilation"] != 1 and not _pooled(np.ones((1, 1, *x.shape[2:])), 0.0, **window).any((-2, -1)).all():
        raise ValueError("a window holds only padding")
    return _pooled(x, -np.inf, **window).max((-2, -1))
