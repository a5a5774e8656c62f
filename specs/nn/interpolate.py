"""The reference for interpolate, its convention, and where it is undefined."""

import numpy as np

CLEAR_WEIGHT = 0.05
"""A weight that no rounding of a pixel's position turns into 0."""


def _resize(x, axis, new, mode, align_corners):
    old, index = x.shape[axis], np.arange(new)
    if mode == "nearest":
        return x.take(index * old // new, axis)
    # Each position is a ratio of integers, so that its fraction is right at any length.
    if align_corners:
        low, rest = np.divmod(index * (old - 1), unit := max(new - 1, 1))
    else:
        low, rest = np.divmod(np.clip((2 * index + 1) * old - new, 0, 2 * new * (old - 1)), unit := 2 * new)
    rest = rest.reshape(-1, *[1] * (x.ndim - 1 - axis))
    return x.take(low, axis) * ((unit - rest) / unit) + x.take(low + (rest.ravel() > 0), axis) * (rest / unit)


def interpolate(x, *, size, mode, align_corners):
    if 0 in x.shape[1:]:
        raise ValueError("only the batch may be empty")
    if mode not in ("nearest", "bilinear") or min(size) < 1 or (align_corners and mode == "nearest"):
        raise ValueError("the mode is unknown, a size is under 1, or align_corners has no corners to align")
    return _resize(_resize(x, 2, size[0], mode, align_corners), 3, size[1], mode, align_corners)


def by_a_rounded_scale(x, **attrs):
    if attrs["mode"] != "nearest":
        return interpolate(x, **attrs)
    for axis, new in enumerate(attrs["size"], 2):
        positions = np.arange(new, dtype=np.float32) * np.float32(x.shape[axis] / new)
        x = x.take(positions.astype(np.int64), axis, mode="clip")
    return x


def undefined(x, **attrs):
    finite = np.isfinite(x).all((2, 3), keepdims=True)
    if attrs["mode"] == "nearest" or finite.all():
        return False
    return ~finite & (interpolate(np.isnan(x), **attrs) < CLEAR_WEIGHT)
