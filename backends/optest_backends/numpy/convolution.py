"""Convolutions as matrix products of filters and gathered windows. A transposed one runs the same steps backwards."""

from math import prod
from typing import Any

from optest_backends import geometry
from optest_backends.arguments import Array
from optest_backends.geometry import Window
from optest_backends.numpy.base import grad, kernel, like, wide
from optest_backends.numpy.windows import gather, scatter, tap_table

Gradients = tuple[Array, Array, Array | None]


def _filters(weight: Array, groups: int) -> Array:
    """(groups, filters, channels * taps)"""
    return wide(weight).reshape(groups, len(weight) // groups, -1)


def _columns(image: Array, window: Window, groups: int) -> Array:
    """(n, groups, channels * taps, places)"""
    depth = image.shape[1] // groups * prod(window.kernel)
    return gather(image, tap_table(window), 0.0).reshape(len(image), groups, depth, prod(window.places))


def _grouped(responses: Array, groups: int) -> Array:
    """(n, groups, filters, places)"""
    return wide(responses).reshape(len(responses), groups, responses.shape[1] // groups, prod(responses.shape[2:]))


def _correlate(image: Array, weight: Array, window: Window, groups: int) -> Array:
    responses: Array = _filters(weight, groups) @ _columns(image, window, groups)
    return responses.reshape(len(image), len(weight), *window.places)


def _spread(responses: Array, weight: Array, window: Window, groups: int) -> Array:
    """The transpose of `_correlate` in its image."""
    table = tap_table(window)
    columns = _filters(weight, groups).mT @ _grouped(responses, groups)
    return scatter(columns.reshape(len(responses), groups * weight.shape[1], table.size), table.ravel(), window)


def _weight_grad(image: Array, responses: Array, weight: Array, window: Window, groups: int) -> Array:
    """The transpose of `_correlate` in its weight."""
    products = _grouped(responses, groups) @ _columns(image, window, groups).mT
    return like(products.sum(axis=0).reshape(weight.shape), weight)


def _biased(out: Array, bias: Array | None) -> Array:
    return out if bias is None else out + wide(bias).reshape(-1, *[1] * (out.ndim - 2))


def _bias_grad(dout: Array, bias: Array | None) -> Array | None:
    return None if bias is None else like(wide(dout).sum(axis=(0, *range(2, dout.ndim))), bias)


def _shapes(x: Array, weight: Array, bias: Array | None) -> tuple[Any, Any, Any]:
    return x.shape, weight.shape, None if bias is None else bias.shape


def _register_convolution(op: str, rank: int) -> None:
    @kernel(op)
    def forward(x: Array, weight: Array, bias: Array | None, *, groups: int, **steps: Any) -> Array:
        window = geometry.convolution(*_shapes(x, weight, bias), rank, groups=groups, **steps)
        return like(_biased(_correlate(x, weight, window, groups), bias), x)

    @grad(op)
    def backward(dout: Array, x: Array, weight: Array, bias: Array | None, *, groups: int, **steps: Any) -> Gradients:
        window = geometry.convolution(*_shapes(x, weight, bias), rank, groups=groups, **steps)
        dx = like(_spread(dout, weight, window, groups), x)
        return dx, _weight_grad(x, dout, weight, window, groups), _bias_grad(dout, bias)


_register_convolution("conv1d", 1)
_register_convolution("conv2d", 2)


@kernel("conv_transpose2d")
def conv_transpose2d(x: Array, weight: Array, bias: Array | None, *, groups: int, **steps: Any) -> Array:
    window = geometry.transposed_convolution(*_shapes(x, weight, bias), 2, groups=groups, **steps)
    return like(_biased(_spread(x, weight, window, groups), bias), x)


@grad("conv_transpose2d")
def conv_transpose2d_grad(
    dout: Array, x: Array, weight: Array, bias: Array | None, *, groups: int, **steps: Any
) -> Gradients:
    window = geometry.transposed_convolution(*_shapes(x, weight, bias), 2, groups=groups, **steps)
    dx = like(_correlate(dout, weight, window, groups), x)
    return dx, _weight_grad(dout, x, weight, window, groups), _bias_grad(dout, bias)
