"""The neural-net ops that JAX itself has. Its convolutions take no bias, so the bias is added to their result."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import lax

from optest import Unsupported
from optest_backends.jax.base import named, register

PerAxis = int | tuple[int, ...]


def _spatial(value: PerAxis, x: Any) -> tuple[int, ...]:
    return (value,) * (x.ndim - 2) if isinstance(value, int) else value


def _biased(result: Any, bias: Any) -> Any:
    return result if bias is None else result + jnp.expand_dims(bias, range(1, result.ndim - 1))


def _attention(query: Any, key: Any, value: Any, mask: Any, *, causal: bool, scale: float | None) -> Any:
    if value.shape[-1] != key.shape[-1]:
        raise Unsupported("dot_product_attention needs keys and values of one width")
    positions_first = (each.swapaxes(1, 2) for each in (query, key, value))
    return jax.nn.dot_product_attention(*positions_first, mask=mask, scale=scale, is_causal=causal).swapaxes(1, 2)


def _conv(x: Any, weight: Any, bias: Any, *, stride: PerAxis, padding: PerAxis, dilation: PerAxis, groups: int) -> Any:
    pads = [(each, each) for each in _spatial(padding, x)]
    result = lax.conv_general_dilated(
        x, weight, _spatial(stride, x), pads, rhs_dilation=_spatial(dilation, x), feature_group_count=groups
    )
    return _biased(result, bias)


def _conv_transpose2d(
    x: Any,
    weight: Any,
    bias: Any,
    *,
    stride: PerAxis,
    padding: PerAxis,
    output_padding: PerAxis,
    dilation: PerAxis,
    groups: int,
) -> Any:
    if groups != 1:
        raise Unsupported("lax.conv_transpose has no groups")
    pads = [(pad, pad - extra) for pad, extra in zip(_spatial(padding, x), _spatial(output_padding, x), strict=True)]
    result = lax.conv_transpose(
        x,
        weight,
        _spatial(stride, x),
        pads,
        _spatial(dilation, x),
        ("NCHW", "OIHW", "NCHW"),
        transpose_kernel=True,
        use_consistent_padding=True,
    )
    return _biased(result, bias)


def _interpolate(x: Any, *, size: tuple[int, ...], mode: str, align_corners: bool) -> Any:
    if mode == "nearest" or align_corners:
        raise Unsupported("jax.image.resize samples only at pixel centres")
    return jax.image.resize(x, (*x.shape[:2], *size), mode, antialias=False)


def _max_pool2d(
    x: Any, *, kernel_size: PerAxis, stride: PerAxis | None, padding: PerAxis, dilation: PerAxis, ceil_mode: bool
) -> Any:
    if ceil_mode:
        raise Unsupported("lax.reduce_window has no ceil mode")
    window, strides, gaps = ((1, 1, *_spatial(each, x)) for each in (kernel_size, stride or kernel_size, dilation))
    pads = [(each, each) for each in (0, 0, *_spatial(padding, x))]
    return lax.reduce_window(x, -jnp.inf, lax.max, window, strides, pads, window_dilation=gaps)


register({**named(jax.nn, "log_softmax softmax"), "interpolate": _interpolate, "max_pool2d": _max_pool2d}, grad=[0])
register(
    {"attention": _attention, "conv1d": _conv, "conv2d": _conv, "conv_transpose2d": _conv_transpose2d}, grad=[0, 1, 2]
)
