"""The numpy backend with ten causes of failure planted in 30 ops, and five further bugs to add one at a time."""

import os
import signal
from functools import partial

import numpy as np

from optest import Backend
from optest.backend.registry import find_kernel
from optest_backends.numpy import backend as right

BLOCK = 128


def scaled(kernel, *inputs, by=1.01, **attrs):
    result = kernel(*inputs, **attrs)
    return (result * by).astype(result.dtype)


def ignores_the_cotangent(backward, dout, *inputs, **attrs):
    return backward(np.ones_like(dout), *inputs, **attrs)


def reads_one_block(kernel, x, *, axis, **attrs):
    x = x.copy()
    for each in range(x.ndim) if axis is None else np.ravel(axis):
        if -x.ndim <= each < x.ndim:
            np.moveaxis(x, each, -1)[..., BLOCK:] = 0
    return kernel(x, axis=axis, **attrs)


def ignores_the_order(kernel, x):
    return kernel(x.ravel("K").reshape(x.shape))


def never_descends(kernel, x, **attrs):
    return kernel(x, **attrs | {"descending": False})


def clamps(kernel, x):
    return kernel(np.where(np.isfinite(x), x.clip(-1000, 1000), x).astype(x.dtype))


def drops_nan(kernel, *inputs):
    return kernel(*(np.where(np.isnan(x), 0, x).astype(x.dtype) for x in inputs))


def refuses_empty(kernel, *inputs, error=ValueError):
    for x in inputs:
        if not x.size:
            raise error(f"cannot launch a grid for shape {x.shape}")
    return kernel(*inputs)


def takes_anything(kernel, x, **attrs):
    try:
        return kernel(x, **attrs)
    except ValueError:
        return x.copy()


def crashes_when_large(kernel, x):
    if x.size > 8 * BLOCK:
        os.kill(os.getpid(), signal.SIGKILL)
    return kernel(x)


# Each cause with its class, its check and its ops.
CAUSES = {
    scaled: ("ordinary", "output", ["tanh", "sigmoid", "erf"]),
    ignores_the_cotangent: ("ordinary", "grad", ["sin"]),
    crashes_when_large: ("size", "output", ["ceil", "trunc"]),
    reads_one_block: ("size", "output", ["softmax", "log_softmax", "logsumexp"]),
    ignores_the_order: ("layout", "output", ["abs", "negative", "square", "exp", "cos"]),
    never_descends: ("attr", "output", ["sort", "argsort"]),
    clamps: ("magnitude", "output", ["softplus", "silu", "asinh"]),
    drops_nan: ("nonfinite", "output", ["relu", "maximum", "minimum", "sign"]),
    refuses_empty: ("empty", "output", ["add", "multiply", "floor", "subtract"]),
    takes_anything: ("arguments", "error", ["tril", "triu", "flip"]),
}
OPS = [op for _, _, ops in CAUSES.values() for op in ops]

# Each takes the place of an op's planted cause, and keeps it or makes it worse.
FURTHER = {
    "another exception": ("floor", lambda kernel, x: refuses_empty(kernel, x, error=MemoryError)),
    "a larger error": ("tanh", lambda kernel, x: scaled(kernel, x, by=1.2)),
    "another class": ("relu", lambda kernel, x: ignores_the_order(partial(drops_nan, kernel), x)),
    "a size beside a layout": ("abs", lambda kernel, x: ignores_the_order(kernel, x) * (x.size <= BLOCK)),
    "NaN beside a small error": ("erf", lambda kernel, x: np.where(x < -1, np.nan, scaled(kernel, x)).astype(x.dtype)),
}


def planted(further=None):
    backend = Backend("planted")
    for cause, (_, check, ops) in CAUSES.items():
        for op in ops:
            forward = find_kernel(right, op, "float32")
            backward = find_kernel(right, op, "float32", backward=True)
            fault = FURTHER[further][1] if further and FURTHER[further][0] == op else cause
            backend.kernel(op)(forward if check == "grad" else _wrapped(fault, forward))
            if backward:
                backend.grad(op)(_wrapped(fault, backward) if check == "grad" else backward)
    return backend


def _wrapped(fault, kernel):
    return lambda *inputs, **attrs: fault(kernel, *inputs, **attrs)


backend = planted(os.environ.get("FURTHER_BUG"))
