"""Gradient floors for the norms that subtract a mean."""

import numpy as np


def _cancelled(x, axes, eps):
    """The size of the terms that cancel in the gradient of standardised x, shared out over the values of a row."""
    mean = x.mean(axes, keepdims=True)
    spread = np.sqrt(x.var(axes, keepdims=True) + eps)
    return (1 + np.abs((x - mean) * mean) / spread**2) / spread * np.sqrt(mean.size / max(x.size, 1))


def _by_channel(weight, x):
    return np.abs(weight).reshape(-1, *[1] * (x.ndim - 2))


def layer_floor(x, weight, bias, *, eps):
    return _cancelled(x, -1, eps) * np.abs(weight)


def group_floor(x, weight, bias, *, num_groups, eps):
    groups = x.reshape(len(x), num_groups, np.prod(x.shape[1:]) // num_groups)
    return _cancelled(groups, -1, eps).reshape(x.shape) * _by_channel(weight, x)


def batch_floor(x, weight, bias, running_mean, running_var, *, training, eps):
    return _cancelled(x, (0, *range(2, x.ndim)), eps) * _by_channel(weight, x) if training else 0
