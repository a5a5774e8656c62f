"""The table of faults, the decorator that fills it, and the correct kernels that the faults start from."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import ml_dtypes
import numpy as np

from optest import Ragged
from optest_backends.numpy import backend

Call = tuple[tuple[Any, ...], dict[str, Any]]


@dataclass(frozen=True)
class Fault:
    name: str
    op: str
    dtype: str
    check: str
    """With "output" the kernel is a forward, and with "grad" a backward."""
    needs: str
    """The conditions under which the fault shows."""
    source: str
    """The public report that the fault is modelled on, or "". What a report leaves open is made up."""
    kernel: Callable[..., Any]
    witness: Callable[[], Call | list[Call]]
    """Gives a call that shows the fault. A fault with state gives a list, in which the last call shows it."""


FAULTS: list[Fault] = []

_CONVOLUTION = {"stride": 1, "padding": 0, "dilation": 1, "groups": 1}
_POOL = {"stride": None, "padding": 0, "ceil_mode": False}
_REDUCTION = {"axis": None, "keepdims": False}
_DEFAULTS = {
    "attention": {"causal": False, "scale": None},
    "avg_pool2d": {**_POOL, "count_include_pad": True},
    "batch_norm": {"training": False, "eps": 1e-5},
    "conv1d": _CONVOLUTION,
    "conv2d": _CONVOLUTION,
    "conv_transpose2d": {**_CONVOLUTION, "output_padding": 0},
    "cross_entropy": {"reduction": "mean", "ignore_index": -100, "label_smoothing": 0.0},
    "group_norm": {"num_groups": 1, "eps": 1e-5},
    "layer_norm": {"eps": 1e-5},
    "max_pool2d": {**_POOL, "dilation": 1},
    "rms_norm": {"eps": 1e-6},
    "var": {**_REDUCTION, "correction": 0},
    **dict.fromkeys(["argmax", "argmin", "max", "prod", "sum"], _REDUCTION),
}


def forward(op):
    return backend._forward[op][-1].function


def backward(op):
    return backend._backward[op][-1].function


class Draw:
    """Seeded inputs for a witness. Calling it with a shape gives standard normal values."""

    def __init__(self, dtype):
        self.dtype = np.dtype(ml_dtypes.bfloat16 if dtype == "bfloat16" else dtype)
        self.rng = np.random.default_rng(0)

    def __call__(self, *shape):
        return np.asarray(self.rng.standard_normal(shape)).astype(self.dtype)

    def integers(self, low, high, *shape):
        return self.rng.integers(low, high, shape)

    def mask(self, *shape):
        return self.rng.random(shape) < 0.7

    def channels_last(self, n, c, h, w):
        return self(n, h, w, c).transpose(0, 3, 1, 2)

    def ragged(self, lengths, *row):
        return Ragged(self(sum(lengths), *row), [lengths])

    def like(self, x):
        return Ragged(self(*x.data.shape), x.lod) if isinstance(x, Ragged) else self(*x.shape)


@dataclass(frozen=True)
class Given:
    """A witness in short. An input is a shape, None, or a function of a `Draw`. So is `dout`, where None is drawn."""

    inputs: tuple[Any, ...]
    attrs: dict[str, Any]
    dout: Any

    def build(self, op, check, draw):
        def make(each):
            return draw(*each) if isinstance(each, tuple) else None if each is None else each(draw)

        args, attrs = tuple(make(each) for each in self.inputs), {**_DEFAULTS.get(op, {}), **self.attrs}
        if check == "output":
            return args, attrs
        return (make(self.dout) if self.dout else draw.like(forward(op)(*args, **attrs)), *args), attrs


def given(*inputs, dout=None, **attrs):
    return Given(inputs, attrs, dout)


def fault(op, check, needs, example, source="", dtype="float32"):
    """Registers a function that takes the correct kernel, and then the kernel's own arguments."""

    def witness():
        draw = Draw(dtype)
        if isinstance(example, list):
            return [each.build(op, check, draw) for each in example]
        return example.build(op, check, draw)

    def register(function):
        def kernel(*args, **attrs):
            with np.errstate(all="ignore"):
                return function(forward(op) if check == "output" else backward(op), *args, **attrs)

        FAULTS.append(Fault(function.__name__, op, dtype, check, needs, source, kernel, witness))
        return function

    return register
