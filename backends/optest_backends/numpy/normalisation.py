"""Layer, RMS, group and batch normalisation. Each lays x out as rows, normalises those, and scales the result."""

from math import prod

import numpy as np

from optest_backends.arguments import Array, require
from optest_backends.numpy.base import grad, kernel, like, unbroadcast, wide

Gradients = tuple[Array, Array, Array]


def _mean(rows: Array) -> Array:
    return np.asarray(rows.mean(axis=-1, keepdims=True))


def _unit_rows(rows: Array, eps: float) -> tuple[Array, Array]:
    """`rows` over their root mean square, and that divisor."""
    spread = np.sqrt(_mean(rows * rows) + eps)
    return rows / spread, spread


def _standard_rows(rows: Array, eps: float) -> tuple[Array, Array]:
    # The second mean is the first one's rounding error, which a large offset makes as large as the spread.
    centred = rows - _mean(rows)
    return _unit_rows(centred - _mean(centred), eps)


def _standard_rows_grad(dout: Array, normal: Array, spread: Array) -> Array:
    return np.asarray((dout - _mean(dout) - normal * _mean(dout * normal)) / spread)


def _require_features(x: Array, *parameters: Array) -> None:
    require(x.ndim > 0 and x.shape[-1] > 0, "x needs a last axis that is not empty")
    require(all(each.shape == x.shape[-1:] for each in parameters), f"each parameter must have shape {x.shape[-1:]}")


@kernel("layer_norm")
def layer_norm(x: Array, weight: Array, bias: Array, *, eps: float) -> Array:
    _require_features(x, weight, bias)
    return like(_standard_rows(wide(x), eps)[0] * wide(weight) + wide(bias), x)


@grad("layer_norm")
def layer_norm_grad(dout: Array, x: Array, weight: Array, bias: Array, *, eps: float) -> Gradients:
    dout = wide(dout)
    normal, spread = _standard_rows(wide(x), eps)
    dx = _standard_rows_grad(dout * wide(weight), normal, spread)
    return like(dx, x), unbroadcast(dout * normal, weight), unbroadcast(dout, bias)


@kernel("rms_norm")
def rms_norm(x: Array, weight: Array, *, eps: float) -> Array:
    _require_features(x, weight)
    return like(_unit_rows(wide(x), eps)[0] * wide(weight), x)


@grad("rms_norm")
def rms_norm_grad(dout: Array, x: Array, weight: Array, *, eps: float) -> tuple[Array, Array]:
    normal, spread = _unit_rows(wide(x), eps)
    scaled = wide(dout) * wide(weight)
    return like((scaled - normal * _mean(scaled * normal)) / spread, x), unbroadcast(wide(dout) * normal, weight)


def _require_channels(x: Array, *parameters: Array) -> None:
    require(x.ndim >= 2 and min(x.shape[1:]) > 0, "x needs a batch axis, a channel and a value in it")
    require(all(each.shape == x.shape[1:2] for each in parameters), f"each parameter must have shape {x.shape[1:2]}")


def _planes(x: Array) -> Array:
    """(n, channels, the rest)"""
    return wide(x).reshape(*x.shape[:2], prod(x.shape[2:]))


def _column(parameter: Array) -> Array:
    return wide(parameter)[:, None]


def _group_rows(planes: Array, num_groups: int) -> Array:
    return planes.reshape(len(planes), num_groups, prod(planes.shape[1:]) // num_groups)


@kernel("group_norm")
def group_norm(x: Array, weight: Array, bias: Array, *, num_groups: int, eps: float) -> Array:
    _require_channels(x, weight, bias)
    require(num_groups > 0 and x.shape[1] % num_groups == 0, f"{num_groups} groups cannot split {x.shape[1]} channels")
    planes = _planes(x)
    normal = _standard_rows(_group_rows(planes, num_groups), eps)[0].reshape(planes.shape)
    return like((normal * _column(weight) + _column(bias)).reshape(x.shape), x)


@grad("group_norm")
def group_norm_grad(dout: Array, x: Array, weight: Array, bias: Array, *, num_groups: int, eps: float) -> Gradients:
    dout = _planes(dout)
    normal, spread = _standard_rows(_group_rows(_planes(x), num_groups), eps)
    dx = _standard_rows_grad(_group_rows(dout * _column(weight), num_groups), normal, spread)
    dweight = (dout * normal.reshape(dout.shape)).sum(axis=(0, 2))
    return like(dx.reshape(x.shape), x), like(dweight, weight), like(dout.sum(axis=(0, 2)), bias)


def _channel_rows(x: Array) -> Array:
    return wide(x).swapaxes(0, 1).reshape(x.shape[1], x.size // x.shape[1])


def _from_channel_rows(rows: Array, x: Array) -> Array:
    return like(rows.reshape(x.swapaxes(0, 1).shape).swapaxes(0, 1), x)


def _normal_channels(x: Array, mean: Array, variance: Array, training: bool, eps: float) -> tuple[Array, Array]:
    rows = _channel_rows(x)
    if training:
        require(rows.shape[1] > 1, "training needs more than one value in each channel")
        return _standard_rows(rows, eps)
    spread = np.sqrt(_column(variance) + eps)
    return (rows - _column(mean)) / spread, spread


@kernel("batch_norm")
def batch_norm(
    x: Array, weight: Array, bias: Array, running_mean: Array, running_var: Array, *, training: bool, eps: float
) -> Array:
    _require_channels(x, weight, bias, running_mean, running_var)
    normal, _ = _normal_channels(x, running_mean, running_var, training, eps)
    return _from_channel_rows(normal * _column(weight) + _column(bias), x)


@grad("batch_norm")
def batch_norm_grad(
    dout: Array,
    x: Array,
    weight: Array,
    bias: Array,
    running_mean: Array,
    running_var: Array,
    *,
    training: bool,
    eps: float,
) -> Gradients:
    dout = _channel_rows(dout)
    normal, spread = _normal_channels(x, running_mean, running_var, training, eps)
    dx = (_standard_rows_grad(dout, normal, spread) if training else dout / spread) * _column(weight)
    return _from_channel_rows(dx, x), like((dout * normal).sum(axis=1), weight), like(dout.sum(axis=1), bias)
