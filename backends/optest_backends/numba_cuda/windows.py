"""The index arithmetic of sliding windows, for convolution, pooling and interpolation."""

from typing import Any

from optest_backends.geometry import Window
from optest_backends.numba_cuda.runtime import device

Axis = tuple[int, ...]
"""One spatial axis of a Window, as kernels take it. These constants index it."""
IMAGE, PLACES, KERNEL, STRIDE, PADDING, DILATION = range(6)

_FLAT_AXIS = (1, 1, 1, 1, 0, 1)


def plane_axes(window: Window) -> tuple[Axis, Axis]:
    """The window's vertical and horizontal axes. A signal is an image one pixel high."""
    fields = (window.image, window.places, window.kernel, window.stride, window.padding, window.dilation)
    *_, down, across = (_FLAT_AXIS, *zip(*fields, strict=True))
    return down, across


@device
def steps_inside(start: Any, step: Any, count: Any, size: Any) -> Any:
    """The range of each n in [0, count) for which start + n * step lies in [0, size). `step` is positive."""
    return range(max(0, -(start // step)), min(count, -((start - size) // step)))


@device
def origin(axis: Any, place: Any) -> Any:
    """Where the window's first tap lies, perhaps in the padding."""
    return place * axis[STRIDE] - axis[PADDING]


@device
def taps_inside(axis: Any, place: Any) -> Any:
    """The taps of the window at `place` that lie on the image."""
    return steps_inside(origin(axis, place), axis[DILATION], axis[KERNEL], axis[IMAGE])


@device
def places_around(axis: Any, pixel: Any) -> Any:
    """The places whose first and last taps enclose `pixel`. With dilation it may still lie between two taps."""
    reach = (axis[KERNEL] - 1) * axis[DILATION]
    return steps_inside(reach - axis[PADDING] - pixel, axis[STRIDE], axis[PLACES], reach + 1)
