"""The wrong kernels, their kinds of fault, and what they are built from.

Each is its correct twin with one change. It gets the inputs as the harness gives them, and its float results are
rounded to the dtype under test, unless the dtype is its fault.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from itertools import chain

import numpy as np
from numpy.lib.array_utils import byte_bounds

from optest import Ragged
from optest.dtypes import is_float, name_of, round_to
from tests.corpus.axes import unbroadcast
from tests.corpus.right.table import map_arrays, right_kernel

TWIN_STYLE = "rounded"

SPECIAL, UNSTABLE, NARROW, LAYOUT, SHAPE = "special value", "unstable", "narrow", "layout", "shape logic"
RULE, INTEGER, DTYPE, WRITES, REUSES, STALE = "derivative rule", "integer", "dtype", "writes", "reuses", "stale"

_NUMBERS = {"value", "nan", "inf", "subgradient", "bias", "precision"}
REASONS = {
    **dict.fromkeys((SPECIAL, UNSTABLE, NARROW, LAYOUT, RULE, INTEGER), _NUMBERS),
    SHAPE: {*_NUMBERS, "shape", "lod"},
    DTYPE: {"dtype"},
    WRITES: {"input_modified"},
    REUSES: {"result_overwritten"},
    STALE: {*_NUMBERS, "not_repeatable"},
}
"""How each kind may be caught. An exception is never among them: it would be a slip in the corpus."""


@dataclass(frozen=True)
class Wrong:
    op: str
    dtype: str
    check: str
    kind: str
    function: Callable

    @property
    def id(self):
        return f"{self.op}-{self.dtype}-{self.check}-{self.function.__name__}"

    def kernel(self):
        """A fresh kernel. One that keeps state between calls gets a dict for it as its first argument."""
        function = partial(self.function, {}) if self.kind in (REUSES, STALE) else self.function

        def store(array):
            return round_to(array, self.dtype) if is_float(array) and is_float(self.dtype) else array

        def kernel(*inputs, **attrs):
            with np.errstate(all="ignore"):
                result = function(*inputs, **attrs)
            return result if self.kind == DTYPE or self.op == "cast" else map_arrays(store, result)

        return kernel


_KERNELS = []


def wrong(op, dtype, kind, check="output"):
    def register(function):
        _KERNELS.append(Wrong(op, dtype, check, kind, function))
        return function

    return register


wrong_grad = partial(wrong, check="grad")


def corpus():
    """In the order that shares the harness's cached expected values."""
    for module in ("unary", "binary", "reductions", "rows", "moving", "fast_paths", "behaviour", "precision"):
        import_module(f"tests.corpus.wrong.{module}")
    return sorted(_KERNELS, key=lambda each: (each.op, each.dtype, each.check))


def _twin(check, op, *inputs, **attrs):
    arrays = [each.data if isinstance(each, Ragged) else np.asarray(each) for each in inputs]
    tested = arrays[-1] if op == "where" else arrays[check == "grad"]
    return right_kernel(op, check, name_of(tested), TWIN_STYLE)(*inputs, **attrs)


twin, twin_grad = partial(_twin, "output"), partial(_twin, "grad")


def f32(x):
    return np.asarray(x).astype(np.float32)


def f64(x):
    return np.asarray(x).astype(np.float64)


def positions(x):
    return np.arange(np.size(x)).reshape(np.shape(x))


def in_tail(x, width):
    """The elements after the last full vector, where there is a full vector."""
    return (positions(x) >= x.size - x.size % width) & (x.size > width)


def in_body(x, width):
    return positions(x) < x.size - x.size % width


def summed_to(gradients, inputs):
    pairs = zip(gradients, inputs, strict=True)
    return tuple(unbroadcast(lambda rows: f64(rows).sum(axis=-1), each, like.shape) for each, like in pairs)


def misread(x, *, strides=None, offset=True):
    """What a kernel sees of `x` if it assumes other strides (in elements), or drops the offset into its memory."""
    owner = holder = x
    while (holder := getattr(holder, "base", None)) is not None:
        owner = holder if isinstance(holder, np.ndarray) else owner
    if x.size == 0:
        return x
    start = (x.ctypes.data - byte_bounds(owner if offset else x)[0]) // x.itemsize
    steps = zip(np.indices(x.shape, sparse=True), strides or element_strides(x), strict=True)
    index = sum(chain([start], (each * stride for each, stride in steps)))
    return np.asarray(np.take(owner.ravel(order="K").view(x.dtype), index, mode="wrap"))


def element_strides(x):
    return [stride // x.itemsize for stride in x.strides]


def as_if_contiguous(x):
    return misread(x, strides=element_strides(np.empty(x.shape, x.dtype)))


def keep_bits(x, bits):
    """float32 with its mantissa cut to `bits` bits."""
    return np.asarray(f32(x).view(np.uint32) & np.uint32(0xFFFFFFFF << (23 - bits) & 0xFFFFFFFF)).view(np.float32)
