"""The correct kernels, by op and check. Each takes an Arithmetic first, and inputs that it has loaded."""

from importlib import import_module

import numpy as np

from optest import Ragged
from tests.corpus.styles import STYLES, Arithmetic

_KERNELS = {}


def forward(op, *, raw=False):
    """A `raw` kernel loads and stores for itself."""
    return lambda function: _KERNELS.setdefault((op, "output"), (function, raw))[0]


def backward(op, *, raw=False):
    return lambda function: _KERNELS.setdefault((op, "grad"), (function, raw))[0]


def kernels():
    for module in ("elementwise", "reductions", "rows", "moving", "attention", "losses"):
        import_module(f"tests.corpus.right.{module}")
    return _KERNELS


def map_arrays(function, value):
    if isinstance(value, tuple):
        return tuple(map_arrays(function, each) for each in value)
    if value is None:
        return None
    if isinstance(value, Ragged):
        return Ragged(function(value.data), value.lod)
    return function(np.asarray(value))


def right_kernel(op, check, dtype, style):
    function, raw = kernels()[op, check]
    arithmetic = Arithmetic(STYLES[style], dtype)

    def kernel(*inputs, **attrs):
        with np.errstate(all="ignore"):
            if raw:
                return function(arithmetic, *inputs, **attrs)
            attrs = {name: arithmetic.attr(value) for name, value in attrs.items()}
            return map_arrays(arithmetic.store, function(arithmetic, *map_arrays(arithmetic.load, inputs), **attrs))

    return kernel
