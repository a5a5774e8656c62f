"""Average and maximum pooling. In the backward kernels each pixel gathers from the windows that hold it."""

from typing import Any

import numpy as np

from optest_backends import geometry
from optest_backends.arguments import Array
from optest_backends.numba_cuda.base import backward, forward
from optest_backends.numba_cuda.devmath import INF, isnan, like
from optest_backends.numba_cuda.gathers import NOWHERE, Gather, PerElement, coordinates
from optest_backends.numba_cuda.memory import Tensor, compute_type, load, upload
from optest_backends.numba_cuda.runtime import device
from optest_backends.numba_cuda.windows import (
    DILATION,
    IMAGE,
    KERNEL,
    PADDING,
    PLACES,
    origin,
    places_around,
    plane_axes,
    taps_inside,
)


@device
def _extent(axis: Any, place: Any, with_padding: Any) -> Any:
    """How many of a window's taps count towards its mean."""
    start, margin = origin(axis, place), axis[PADDING] if with_padding else 0
    return min(start + axis[KERNEL], axis[IMAGE] + margin) - max(start, -margin)


@PerElement
@device
def _average(index: Any, x: Any, down: Any, across: Any, with_padding: Any, zero: Any) -> Any:
    plane, p, q = coordinates(index, down[PLACES], across[PLACES])
    corner = (plane * down[IMAGE] + origin(down, p)) * across[IMAGE] + origin(across, q)
    columns, part = taps_inside(across, q), zero
    for i in taps_inside(down, p):
        for j in columns:
            part += load(x, corner + i * across[IMAGE] + j)
    return part / like(zero, _extent(down, p, with_padding) * _extent(across, q, with_padding))


@PerElement
@device
def _average_grad(index: Any, dout: Any, down: Any, across: Any, with_padding: Any, zero: Any) -> Any:
    plane, y, x = coordinates(index, down[IMAGE], across[IMAGE])
    columns, part = places_around(across, x), zero
    for p in places_around(down, y):
        line, height = (plane * down[PLACES] + p) * across[PLACES], _extent(down, p, with_padding)
        for q in columns:
            part += load(dout, line + q) / like(zero, height * _extent(across, q, with_padding))
    return part


@device
def _winner(index: Any, x: Any, down: Any, across: Any, zero: Any) -> Any:
    """Where in x a window's first maximum lies, or its last NaN."""
    plane, p, q = coordinates(index, down[PLACES], across[PLACES])
    corner = (plane * down[IMAGE] + origin(down, p)) * across[IMAGE] + origin(across, q)
    columns, winner, best = taps_inside(across, q), NOWHERE, zero
    for i in taps_inside(down, p):
        for j in columns:
            at = corner + i * down[DILATION] * across[IMAGE] + j * across[DILATION]
            value = load(x, at)
            if winner == NOWHERE or value > best or isnan(value):
                winner, best = at, value
    return winner


_maxima = Gather(_winner)
_winners = PerElement(_winner)


@PerElement
@device
def _maximum_grad(index: Any, dout: Any, winners: Any, down: Any, across: Any, zero: Any) -> Any:
    plane, y, x = coordinates(index, down[IMAGE], across[IMAGE])
    columns, part = places_around(across, x), zero
    for p in places_around(down, y):
        line = (plane * down[PLACES] + p) * across[PLACES]
        for q in columns:
            if winners[line + q] == index:
                part += load(dout, line + q)
    return part


@forward("avg_pool2d")
def avg_pool2d(x: Array, *, count_include_pad: bool, **attrs: Any) -> Tensor:
    window, zero = geometry.pooling(x.shape, **attrs), compute_type(x.dtype)(0)
    return _average(x.shape[:2] + window.places, x.dtype, upload(x).data, *plane_axes(window), count_include_pad, zero)


@backward("avg_pool2d")
def avg_pool2d_grad(dout: Array, x: Array, *, count_include_pad: bool, **attrs: Any) -> Tensor:
    window, zero = geometry.pooling(x.shape, **attrs), compute_type(x.dtype)(0)
    return _average_grad(x.shape, x.dtype, upload(dout).data, *plane_axes(window), count_include_pad, zero)


@forward("max_pool2d")
def max_pool2d(x: Array, **attrs: Any) -> Tensor:
    window, zero, image = geometry.pooling(x.shape, **attrs), compute_type(x.dtype)(0), upload(x)
    return _maxima(image, x.shape[:2] + window.places, image.data, *plane_axes(window), zero, fill=-INF)


@backward("max_pool2d")
def max_pool2d_grad(dout: Array, x: Array, **attrs: Any) -> Tensor:
    axes, zero = plane_axes(geometry.pooling(x.shape, **attrs)), compute_type(x.dtype)(0)
    winners = _winners(dout.shape, np.int64, upload(x).data, *axes, zero)
    return _maximum_grad(x.shape, x.dtype, upload(dout).data, winners.data, *axes, zero)
