"""Mends the operations in which Triton's interpreter differs from an NVIDIA GPU, and declines those it cannot mend.

The interpreter keeps bfloat16 and float8 as unsigned integers, and computes on the bit patterns. Here they are
ml_dtypes' types, which mends their arithmetic and comparisons at once. `selftest` has a kernel for each mend.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from types import SimpleNamespace
from typing import Any, NoReturn

import ml_dtypes
import numpy as np
import triton.language as tl
from scipy import special
from triton._C.libtriton import ir
from triton.language.extra import cuda, libdevice
from triton.language.extra.cuda import libdevice as cuda_libdevice
from triton.runtime import interpreter
from triton.runtime.interpreter import InterpreterBuilder, ReduceOps, ScanOps, TensorHandle

from optest.dtypes import DTYPES, Array
from optest.errors import Unsupported
from optest.triton.state import STATE, Liberty

_NARROW_FLOATS = {"bf16": ml_dtypes.bfloat16, "fp8e4nv": ml_dtypes.float8_e4m3fn, "fp8e5": ml_dtypes.float8_e5m2}
# The last 13 bits of a float32, which a tensor core drops without rounding.
_TF32_MASK = np.uint32(0xFFFF_E000)


def _round_half_away(x: Array) -> Any:
    whole = np.trunc(x)
    return np.where(np.abs(x - whole) >= 0.5, whole + np.sign(x), whole)


_LIBDEVICE: dict[str, Callable[..., Any]] = {
    **{name: getattr(np, name) for name in ("sin", "cos", "tan", "asin", "acos", "atan", "atan2", "hypot", "pow")},
    **{name: getattr(np, name) for name in ("sinh", "cosh", "tanh", "asinh", "acosh", "atanh", "sqrt", "cbrt")},
    **{name: getattr(np, name) for name in ("exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "ldexp")},
    **{name: getattr(np, name) for name in ("floor", "ceil", "trunc", "rint", "abs", "fabs", "fmod", "copysign")},
    **{name: getattr(np, name) for name in ("isnan", "isinf", "isfinite", "signbit")},
    **{name: getattr(special, name) for name in ("erf", "erfc", "erfcx", "erfinv", "erfcinv", "exp10")},
    **dict.fromkeys(("nearbyint", "llrint", "float2int_rn"), np.rint),
    **dict.fromkeys(("round", "llround"), _round_half_away),
    **dict.fromkeys(("fdivide", "fdiv_rn", "ddiv_rn"), np.divide),
    "llabs": np.abs,
    "powi": np.pow,
    "finite": np.isfinite,
    "lgamma": special.gammaln,
    "tgamma": special.gamma,
    "normcdf": special.ndtr,
    "normcdfinv": special.ndtri,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "fma": lambda x, y, z: x * y + z,
}


def decline(what: str) -> NoReturn:
    raise Unsupported(f"the Triton interpreter cannot run {what} faithfully")


def mend() -> None:
    """Changes Triton for the rest of this process."""
    interpreter._get_np_dtype = numpy_dtype
    for name, member in vars(_Builder).items():
        if callable(member):
            setattr(InterpreterBuilder, name, member)
    builder = interpreter.interpreter_builder
    # It computes each integer operation twice, for an assertion that is made only in debug mode.
    builder.options = replace(builder.options, sanitize_overflow=False)
    ReduceOps.apply_impl, ScanOps.apply_impl = _reduce, _scan
    # The interpreter would do this at each launch and at each call of a helper, which takes most of its time.
    scope = interpreter._patch_lang(SimpleNamespace(__globals__={"tl": tl, "core": tl.core}))
    interpreter._patch_builtin(cuda_libdevice, builder, scope)
    tl.tensor.reduce, tl.tensor.associative_scan = tl.reduce, tl.associative_scan
    # These read the GPU's registers, or order one launch after another.
    for name in [name for name, member in vars(cuda).items() if tl.core.is_builtin(member)]:
        setattr(cuda, name, partial(_missing, f"tl.extra.cuda.{name}"))
    cuda.gdc_wait = cuda.gdc_launch_dependents = lambda: None
    # These are empty functions, which the compiler replaces with those of the target.
    for name in [name for name in vars(libdevice) if not name.startswith("_")]:
        setattr(libdevice, name, getattr(cuda_libdevice, name, partial(_missing, f"libdevice.{name}")))


def _missing(what: str, *args: Any, **kwargs: Any) -> NoReturn:
    decline(what)


_stock_dtype = interpreter._get_np_dtype


def numpy_dtype(triton_type: Any) -> np.dtype[Any]:
    scalar = triton_type.scalar
    return np.dtype(np.uint64) if scalar.is_ptr() else _named_dtype(scalar.name)


@cache
def _named_dtype(name: str) -> np.dtype[Any]:
    if name.startswith("fp8") and name not in _NARROW_FLOATS:
        decline(f"the type {name}")
    found: np.dtype[Any] = np.dtype(_NARROW_FLOATS.get(name) or _stock_dtype(tl.dtype(name)))
    return found


def _converted(data: Array, to: Any) -> Any:
    """As PTX's `cvt` does: a float saturates on its way to float8 or to an integer, where NaN becomes 0."""
    dtype = numpy_dtype(to)
    if to.is_fp8():
        largest = DTYPES[dtype.name].max
        return np.clip(data.astype(np.float64), -largest, largest).astype(dtype)
    if dtype.kind in "iu" and data.dtype.kind not in "iub":
        limits, wide = np.iinfo(dtype), np.nan_to_num(data.astype(np.float64))
        return np.where(wide >= limits.max, limits.max, np.maximum(wide, limits.min).astype(dtype)).astype(dtype)
    return data.astype(dtype)


class _Builder:
    """The methods that replace those of `InterpreterBuilder`."""

    def __getattr__(self: Any, name: str) -> Any:
        if name.startswith("create_"):
            decline(name.removeprefix("create_"))
        raise AttributeError(name)

    def get_bf16(self: Any, value: float) -> Any:
        return self.cast_impl(self.get_fp32(value), tl.bfloat16)

    def get_all_ones_value(self: Any, triton_type: Any) -> Any:
        return TensorHandle(~np.zeros(1, numpy_dtype(triton_type)), triton_type.scalar)

    def cast_impl(self: Any, source: Any, to: Any) -> Any:
        return TensorHandle(_converted(source.data, to.scalar), to.scalar)

    def create_fp_to_fp(self: Any, source: Any, to: Any, rounding: Any) -> Any:
        nearest = _converted(source.data, to.scalar)
        if rounding == ir.ROUNDING_MODE.RTZ:
            went_up = np.abs(nearest.astype(np.float64)) > np.abs(source.data.astype(np.float64))
            nearest = (nearest.view(f"u{nearest.itemsize}") - went_up).view(nearest.dtype)
        return TensorHandle(nearest, to.scalar)

    def binary_op(self: Any, left: Any, right: Any, operation: Any) -> Any:
        if left.data.dtype == np.bool_ and operation in (np.add, np.subtract):
            operation = np.bitwise_xor
        result = operation(left.data, right.data)
        if result.dtype == np.bool_:
            return TensorHandle(result, tl.int1)
        return TensorHandle(result.astype(left.data.dtype, copy=False), left.dtype.scalar)

    def create_maxnumf(self: Any, left: Any, right: Any) -> Any:
        return self.binary_op(left, right, np.fmax)

    def create_minnumf(self: Any, left: Any, right: Any) -> Any:
        return self.binary_op(left, right, np.fmin)

    def create_clampf(self: Any, x: Any, low: Any, high: Any, propagate_nan: Any) -> Any:
        larger, smaller = (np.fmax, np.fmin) if propagate_nan == ir.PROPAGATE_NAN.NONE else (np.maximum, np.minimum)
        return self.binary_op(self.binary_op(x, low, larger), high, smaller)

    def create_fma(self: Any, x: Any, y: Any, z: Any) -> Any:
        wide = np.longdouble if z.data.itemsize == 8 else np.float64
        result = x.data.astype(wide) * y.data.astype(wide) + z.data.astype(wide)
        return TensorHandle(result.astype(z.data.dtype), z.dtype.scalar)

    def create_erf(self: Any, x: Any) -> Any:
        return self.unary_op(x, special.erf)

    def create_histogram(self: Any, values: Any, bins: int, mask: Any) -> Any:
        counted = (values.data >= 0) & (values.data < bins) & (True if mask is None else mask.data)
        return TensorHandle(np.bincount(values.data[counted], minlength=bins).astype(np.int32), tl.int32)

    def create_dot(self: Any, a: Any, b: Any, total: Any, precision: Any, max_imprecise: int) -> Any:
        operands = [a.data, b.data]
        if a.data.dtype == np.float32 and precision == ir.INPUT_PRECISION.TF32 and STATE.takes(Liberty.TF32):
            operands = [(each.view(np.uint32) & _TF32_MASK).view(np.float32) for each in operands]
        wide = np.float32 if total.data.dtype == np.float16 else total.data.dtype
        product = np.matmul(*(each.astype(wide) for each in operands))
        return TensorHandle((product + total.data).astype(total.data.dtype), total.dtype.scalar)

    def create_dot_scaled(self: Any, *args: Any) -> Any:
        decline("tl.dot_scaled")

    def create_atomic_poll(self: Any, *args: Any) -> Any:
        decline("a program that waits for another")

    def create_umulhi(self: Any, left: Any, right: Any) -> Any:
        unsigned = f"u{left.data.itemsize}"
        product = left.data.view(unsigned).astype(object) * right.data.view(unsigned).astype(object)
        high = (product >> 8 * left.data.itemsize).astype(unsigned)
        return TensorHandle(high.view(left.data.dtype), left.dtype.scalar)

    def create_inline_asm(self: Any, *args: Any) -> Any:
        decline("inline assembly")

    def create_extern_elementwise(
        self: Any, library: str, path: str, symbol: str, args: Sequence[Any], returns: Any, pure: bool
    ) -> Any:
        name = symbol.removeprefix("__nv_").removeprefix("fast_")
        # The last letter may say float or double.
        function = _LIBDEVICE.get(name) or _LIBDEVICE.get(name[:-1] if name[-1] in "fd" else "")
        if function is None:
            decline(f"libdevice's {symbol}")
        result = function(*(arg.data.astype(np.float64) if arg.dtype.is_floating() else arg.data for arg in args))
        return TensorHandle(_converted(result, returns.scalar), returns.scalar)


class _BranchOnBlock(Exception):
    """A combining function has an `if`, so it takes one element at a time."""


def _refuse_block(tensor: Any) -> bool:
    if tensor.handle.data.size > 1:
        raise _BranchOnBlock
    return bool(tensor.handle.data)


def _combine(op: Any, tensors: Sequence[Any], earlier: Sequence[Array], later: Sequence[Array]) -> list[Array]:
    """Applies the combining function to whole blocks. The interpreter calls it once for each element."""
    operands = zip((*earlier, *later), (*tensors, *tensors), strict=True)
    stock, tl.tensor.__bool__ = tl.tensor.__bool__, _refuse_block
    try:
        results = op.combine_fn(*(op.to_tensor(data, tensor.dtype) for data, tensor in operands))
    finally:
        tl.tensor.__bool__ = stock
    results = [results] if isinstance(results, tl.tensor) else results
    return [np.broadcast_to(result.handle.data, earlier[0].shape) for result in results]


def _reduce(op: Any, tensors: Sequence[Any]) -> Any:
    """Combines neighbours in a tree, in the block's own type, as a GPU does. A block's sizes are powers of 2."""
    first = tensors[0].handle.data
    ufunc: Any = {tl.standard._elementwise_max: np.fmax, tl.standard._elementwise_min: np.fmin}.get(op.combine_fn)
    if op.combine_fn is tl.standard._sum_combine and first.itemsize >= 4:
        ufunc = np.add
    if ufunc:
        return op.to_tensor(ufunc.reduce(first, op.axis, first.dtype, keepdims=bool(op.keep_dims)), tensors[0].dtype)
    axis = 0 if op.axis is None else op.axis
    arrays = [each.handle.data.ravel() if op.axis is None else each.handle.data for each in tensors]
    try:
        while (length := arrays[0].shape[axis]) > 1:
            even, odd = ([each.take(range(start, length, 2), axis) for each in arrays] for start in (0, 1))
            arrays = _combine(op, tensors, even, odd)
    except _BranchOnBlock:
        return _by_element(op).generic_reduce(tensors)
    shape = first.any(op.axis, keepdims=bool(op.keep_dims)).shape
    return [op.to_tensor(data.reshape(shape), each.dtype) for data, each in zip(arrays, tensors, strict=True)]


def _scan(op: Any, tensors: Sequence[Any]) -> Any:
    """Hillis and Steele's scan: each round combines an element with the one that is twice as far back."""
    oriented = partial(np.flip, axis=op.axis) if op.reverse else np.asarray
    arrays = [oriented(each.handle.data) for each in tensors]
    position = np.indices(arrays[0].shape, sparse=True)[op.axis]
    try:
        for distance in 2 ** np.arange(position.size.bit_length() - 1):
            combined = _combine(op, tensors, [np.roll(each, distance, op.axis) for each in arrays], arrays)
            arrays = [np.where(position >= distance, new, old) for new, old in zip(combined, arrays, strict=True)]
    except _BranchOnBlock:
        inputs = [op.to_tensor(oriented(each.handle.data), each.dtype) for each in tensors]
        arrays = [each.handle.data for each in _by_element(op).generic_scan(inputs)]
    return [op.to_tensor(oriented(data), each.dtype) for data, each in zip(arrays, tensors, strict=True)]


def _by_element(op: Any) -> Any:
    """The interpreter calls `combine_fn.fn`, which is the function before `source` has mended it."""
    op.combine_fn = SimpleNamespace(fn=op.combine_fn)
    return op
