"""Kernels that write in place, each with one bug that the variable FIXED turns off. ARRAYS names their library."""

import os
from importlib import import_module

import numpy as np

from optest import Backend

BROKEN, ARRAYS = not os.environ.get("FIXED"), os.environ["ARRAYS"]
xp = import_module(ARRAYS)
backend = Backend("mine", arrays=ARRAYS)


@backend.kernel("duplicate")
def duplicate(x):
    return x if BROKEN else x * 1


@backend.kernel("negative", overwrites=["x"])
def negative(x):
    if BROKEN and ARRAYS == "numpy":
        np.lib.stride_tricks.as_strided(x, (x.size + 1,), (x.itemsize,))[-1] = 0
    elif BROKEN:
        x.as_strided((x.numel() + 1,), (1,))[-1] = 0
    x *= -1
    return x


@backend.kernel("square", out=True)
def square(x, *, out):
    out[...] = x * x + (out if BROKEN else 0)


@backend.kernel("abs", out=True)
def absolute(x, *, out):
    return abs(x) if BROKEN else xp.abs(x, out=out)


@backend.kernel("residual")
def residual(x, total):
    if BROKEN:
        return 2 * (total + x)
    total += x
    return 2 * total


@backend.kernel("to_float8")
def to_float8(x):
    x = x if BROKEN else x.clip(-57344, 57344)
    return x.astype("float8_e5m2") if ARRAYS == "numpy" else x.to(xp.float8_e5m2)
