"""Resizing of images, one axis after the other."""

import numpy as np

from optest_backends import geometry
from optest_backends.arguments import Array
from optest_backends.numpy.base import grad, kernel, like, wide
from optest_backends.numpy.windows import sum_by_index


def _taps(old: int, new: int, mode: str, align_corners: bool) -> list[tuple[Array, Array]]:
    """The terms of each new pixel along one axis: an old pixel, and its weight."""
    index = np.arange(new)
    if mode == "nearest":
        return [(index * old // new, np.ones(new))]
    position = index * (old - 1) / max(new - 1, 1) if align_corners else (index + 0.5) * old / new - 0.5
    position = position.clip(0, old - 1)
    fraction = position % 1
    return [(np.floor(position).astype(np.intp), 1 - fraction), (np.ceil(position).astype(np.intp), fraction)]


@kernel("interpolate")
def interpolate(x: Array, *, size: list[int], mode: str, align_corners: bool) -> Array:
    *_, height, width = geometry.resized(x.shape, size=size, mode=mode, align_corners=align_corners)
    out = wide(x)
    for new in (width, height):
        taps = _taps(out.shape[-1], new, mode, align_corners)
        out = np.add.reduce([out[..., source] * weight for source, weight in taps]).mT
    return like(out, x)


@grad("interpolate")
def interpolate_grad(dout: Array, x: Array, *, size: list[int], mode: str, align_corners: bool) -> Array:
    dx = wide(dout)
    for old in (x.shape[3], x.shape[2]):
        taps = _taps(old, dx.shape[-1], mode, align_corners)
        dx = np.add.reduce([sum_by_index(dx * weight, source, old) for source, weight in taps]).mT
    return like(dx, x)
