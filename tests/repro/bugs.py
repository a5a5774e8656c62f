"""Kernels for `optest repro`, each with one bug that the variable FIXED turns off."""

import os
import time

import numpy as np

from optest import Backend, Ragged, Unsupported

BROKEN = not os.environ.get("FIXED")
backend = Backend("mine")


@backend.kernel("softmax")
def softmax(x, *, axis):
    if BROKEN and axis >= x.ndim:
        axis = -1
    rows = np.moveaxis(x, axis, -1).astype(np.float64)
    powers = np.exp(rows - rows.max(-1, keepdims=True, initial=-np.inf))
    total = powers[..., : 1024 if BROKEN else None].sum(-1, keepdims=True)
    return np.moveaxis(powers / total, -1, axis).astype(x.dtype)


@backend.grad("softmax")
def softmax_grad(dout, x, *, axis):
    y = softmax(x.astype(np.float64), axis=axis)
    terms = np.moveaxis(y * dout, axis, -1)[..., : 32 if BROKEN else None]
    return (y * (dout - np.moveaxis(terms.sum(-1, keepdims=True), -1, axis))).astype(x.dtype)


@backend.grad("maximum")
def maximum_grad(dout, x, y):
    return np.where(x >= y, dout, 0 * dout), np.where(y >= x if BROKEN else y > x, dout, 0 * dout)


@backend.grad("log")
def log_grad(dout, x):
    gradient = dout / x
    if BROKEN:
        gradient.flat[2:] = 0
    return gradient


@backend.kernel("relu")
def relu(x):
    return (np.fmax if BROKEN else np.maximum)(x, np.zeros_like(x))


@backend.kernel("negative")
def negative(x):
    return 0 - x if BROKEN else -x


@backend.kernel("abs")
def absolute(x):
    return np.abs(x.ravel(order="K").reshape(x.shape) if BROKEN else x)


@backend.kernel("square")
def square(x):
    return np.square(x, out=x if BROKEN else None)


@backend.kernel("sequence_reverse")
def sequence_reverse(x):
    parts = np.split(x.data, np.cumsum(x.lod[-1])[:-1])
    lod = [[length for length in level if length or not BROKEN] for level in x.lod]
    return Ragged(np.concatenate([part[::-1] for part in parts]), lod)


@backend.kernel("concat")
def concat(xs, *, axis):
    return np.concatenate(xs[::-1] if BROKEN else xs, axis)


@backend.kernel("sin")
def sin(x):
    if BROKEN and x.size > 128:
        os.kill(os.getpid(), 9)
    return np.sin(x)


@backend.kernel("cos")
def cos(x):
    if BROKEN and x.size > 2:
        os._exit(0)
    return np.cos(x)


@backend.kernel("tan")
def tan(x):
    if BROKEN and x.size > 2:
        time.sleep(600)
    return np.tan(x)


_BUFFER = np.empty(1 << 17, np.float32)


@backend.kernel("floor")
def floor(x):
    return np.floor(x, out=_BUFFER[: x.size].reshape(x.shape) if BROKEN else None)


_RESULTS = {}


@backend.kernel("ceil")
def ceil(x):
    return _RESULTS.setdefault(x.shape, np.ceil(x)).copy() if BROKEN else np.ceil(x)


_CALLS = []


@backend.kernel("trunc")
def trunc(x):
    _CALLS.append(None)
    return np.trunc(x) + (BROKEN and len(_CALLS) % 2 == 0)


@backend.kernel("exp")
def exp(x):
    raise Unsupported("not on this device")
