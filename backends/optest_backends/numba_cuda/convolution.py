"""Direct convolutions. A transposed convolution is the same three kernels, with its forward and x's gradient swapped.

The kernels see an image (n, groups * inputs, h, w), filters (groups * outputs, inputs, kh, kw) and a response
(n, groups * outputs, places down, places across). Each gathers one of the three from the other two.
"""

from typing import Any

from optest_backends import geometry
from optest_backends.arguments import Array
from optest_backends.geometry import Window
from optest_backends.numba_cuda.base import backward, forward
from optest_backends.numba_cuda.gathers import PerElement, coordinates
from optest_backends.numba_cuda.memory import Tensor, compute_type, empty, load, upload
from optest_backends.numba_cuda.runtime import device
from optest_backends.numba_cuda.templates import total
from optest_backends.numba_cuda.windows import (
    DILATION,
    IMAGE,
    KERNEL,
    PLACES,
    STRIDE,
    origin,
    places_around,
    plane_axes,
    steps_inside,
    taps_inside,
)

Gradients = tuple[Tensor, Tensor, Tensor | None]


@PerElement
@device
def _response(index: Any, image: Any, filters: Any, bias: Any, sizes: Any, down: Any, across: Any, zero: Any) -> Any:
    _, groups, inputs, outputs = sizes
    plane, p, q = coordinates(index, down[PLACES], across[PLACES])
    channel = plane % (groups * outputs)
    top, left = origin(down, p), origin(across, q)
    rows, columns = taps_inside(down, p), taps_inside(across, q)
    part = zero
    for c in range(inputs):
        for i in rows:
            line = ((plane // outputs * inputs + c) * down[IMAGE] + top + i * down[DILATION]) * across[IMAGE] + left
            taps = ((channel * inputs + c) * down[KERNEL] + i) * across[KERNEL]
            for j in columns:
                part += load(image, line + j * across[DILATION]) * load(filters, taps + j)
    return part + load(bias, channel) if len(bias) else part


@PerElement
@device
def _image(index: Any, response: Any, filters: Any, bias: Any, sizes: Any, down: Any, across: Any, zero: Any) -> Any:
    _, groups, inputs, outputs = sizes
    plane, y, x = coordinates(index, down[IMAGE], across[IMAGE])
    sample, group, c = coordinates(plane, groups, inputs)
    part = zero
    for p in places_around(down, y):
        for q in places_around(across, x):
            i, below = divmod(y - origin(down, p), down[DILATION])
            j, beside = divmod(x - origin(across, q), across[DILATION])
            if below == 0 and beside == 0:
                for channel in range(group * outputs, (group + 1) * outputs):
                    place = ((sample * groups * outputs + channel) * down[PLACES] + p) * across[PLACES] + q
                    tap = ((channel * inputs + c) * down[KERNEL] + i) * across[KERNEL] + j
                    part += load(response, place) * load(filters, tap)
    return part + load(bias, group * inputs + c) if len(bias) else part


@PerElement
@device
def _filters(index: Any, image: Any, response: Any, sizes: Any, down: Any, across: Any, zero: Any) -> Any:
    samples, groups, inputs, outputs = sizes
    pair, i, j = coordinates(index, down[KERNEL], across[KERNEL])
    channel, c = divmod(pair, inputs)
    top, left = origin(down, 0) + i * down[DILATION], origin(across, 0) + j * across[DILATION]
    rows = steps_inside(top, down[STRIDE], down[PLACES], down[IMAGE])
    columns = steps_inside(left, across[STRIDE], across[PLACES], across[IMAGE])
    part = zero
    for sample in range(samples):
        plane = sample * groups * outputs + channel
        for p in rows:
            line = ((plane // outputs * inputs + c) * down[IMAGE] + top + p * down[STRIDE]) * across[IMAGE] + left
            places = (plane * down[PLACES] + p) * across[PLACES]
            for q in columns:
                part += load(image, line + q * across[STRIDE]) * load(response, places + q)
    return part


def _described(x: Array, weight: Array, window: Window, groups: int) -> tuple[Any, ...]:
    """The arguments with which each kernel ends."""
    return (len(x), groups, weight.shape[1], len(weight) // groups), *plane_axes(window), compute_type(x.dtype)(0)


def _bias(bias: Array | None, dtype: Any) -> Any:
    """An absent bias is an empty array, so that one kernel serves both."""
    return (empty((0,), dtype) if bias is None else upload(bias)).data


def _bias_grad(inflow: Tensor, bias: Array | None) -> Tensor | None:
    return None if bias is None else total(inflow, axes=[0, *range(2, inflow.ndim)]).reshape(bias.shape)


def _register(op: str, rank: int) -> None:
    @forward(op)
    def convolve(x: Array, weight: Array, bias: Array | None, **attrs: Any) -> Tensor:
        window = geometry.convolution(x.shape, weight.shape, None if bias is None else bias.shape, rank, **attrs)
        arrays = upload(x).data, upload(weight).data, _bias(bias, x.dtype)
        shape = (len(x), len(weight), *window.places)
        return _response(shape, x.dtype, *arrays, *_described(x, weight, window, attrs["groups"]))

    @backward(op)
    def convolve_grad(dout: Array, x: Array, weight: Array, bias: Array | None, **attrs: Any) -> Gradients:
        window = geometry.convolution(x.shape, weight.shape, None, rank, **attrs)
        inflow, described = upload(dout), _described(x, weight, window, attrs["groups"])
        return (
            _image(x.shape, x.dtype, inflow.data, upload(weight).data, _bias(None, x.dtype), *described),
            _filters(weight.shape, x.dtype, upload(x).data, inflow.data, *described),
            _bias_grad(inflow, bias),
        )


_register("conv1d", 1)
_register("conv2d", 2)


@forward("conv_transpose2d")
def conv_transpose2d(x: Array, weight: Array, bias: Array | None, **attrs: Any) -> Tensor:
    window = geometry.transposed_convolution(x.shape, weight.shape, None if bias is None else bias.shape, 2, **attrs)
    arrays = upload(x).data, upload(weight).data, _bias(bias, x.dtype)
    shape = (len(x), weight.shape[1] * attrs["groups"], *window.image)
    return _image(shape, x.dtype, *arrays, *_described(x, weight, window, attrs["groups"]))


@backward("conv_transpose2d")
def conv_transpose2d_grad(dout: Array, x: Array, weight: Array, bias: Array | None, **attrs: Any) -> Gradients:
    window = geometry.transposed_convolution(x.shape, weight.shape, None, 2, **attrs)
    inflow, described = upload(dout), _described(x, weight, window, attrs["groups"])
    return (
        _response(x.shape, x.dtype, inflow.data, upload(weight).data, _bias(None, x.dtype), *described),
        _filters(weight.shape, x.dtype, inflow.data, upload(x).data, *described),
        _bias_grad(inflow, bias),
    )
