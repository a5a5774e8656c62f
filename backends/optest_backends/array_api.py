"""A backend from any namespace of the Python array API standard: `backend = backend_for(array_api_strict)`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from optest import Arrays, Backend, Unsupported, UsageError
from optest_backends.arguments import Array
from optest_backends.numpy_style import as_tuples, broadcast_shape

__all__ = ["backend_for"]

_SAME_SIGNATURE = """
    abs acos acosh asin asinh atan atanh bitwise_invert ceil clip cos cosh exp expm1 floor isfinite isinf isnan log
    log1p log2 log10 logical_not negative reciprocal round sign signbit sin sinh sqrt square tan tanh trunc
    add atan2 bitwise_and bitwise_left_shift bitwise_or bitwise_right_shift bitwise_xor copysign divide equal
    floor_divide greater greater_equal hypot less less_equal logaddexp logical_and logical_or logical_xor maximum
    minimum multiply nextafter not_equal pow remainder subtract where
    all any argmax argmin count_nonzero max mean min prod std sum var argsort searchsorted sort
    concat flip permute_dims reshape roll stack take_along_axis tril triu matmul vecdot
"""
_NAMES = {
    **{op: op for op in _SAME_SIGNATURE.split()},
    **{op: op for op in ("broadcast_to", "repeat", "take", "tile")},
    "cast": "astype",
    "cumprod": "cumulative_prod",
    "cumsum": "cumulative_sum",
    "outer": "linalg.outer",
    "vector_norm": "linalg.vector_norm",
}
"""Each op that the standard has, with its name there."""


class _Namespace(Arrays):
    """Arrays go in by the namespace's `asarray`, and come back by DLPack."""

    def __init__(self, xp: Any, device: Any) -> None:
        info = xp.__array_namespace_info__()
        super().__init__(str(device or info.default_device() or "cpu"))
        self._xp, self._target = xp, device
        self.dtypes: dict[str, Any] = info.dtypes(device=device)

    def versions(self) -> dict[str, str]:
        found = {self._xp.__name__: "__version__", "array_api": "__array_api_version__"}
        return {name: str(getattr(self._xp, key)) for name, key in found.items() if hasattr(self._xp, key)}

    def dtype(self, name: str) -> Any:
        if name not in self.dtypes:
            raise Unsupported(f"the namespace has no {name}")
        return self.dtypes[name]

    def to_native(self, array: Array) -> Any:
        return self._xp.asarray(array, dtype=self.dtype(array.dtype.name), device=self._target)

    def to_numpy(self, native: Any) -> Array:
        return np.from_dlpack(native, device="cpu") if hasattr(native, "__dlpack__") else super().to_numpy(native)


def _adapters(arrays: _Namespace) -> dict[str, Callable[..., Any]]:
    """The ops that differ from the standard's. Each is handed the standard's function first."""

    def gather(function: Callable[..., Any], x: Any, indices: Any, *, axis: int) -> Any:
        places = arrays.to_numpy(indices)
        if -x.ndim <= axis < x.ndim and ((places < -x.shape[axis]) | (places >= x.shape[axis])).any():
            raise Unsupported("the standard leaves an index out of range open")
        return function(x, indices, axis=axis)

    def take(function: Callable[..., Any], x: Any, indices: Any, *, axis: int) -> Any:
        if indices.ndim != 1:
            raise Unsupported("the standard's take has only one axis of indices")
        return gather(function, x, indices, axis=axis)

    def order(function: Callable[..., Any], *inputs: Any, **attrs: Any) -> Any:
        if any(np.isnan(arrays.to_numpy(each)).any() for each in inputs):
            raise Unsupported("the standard leaves the place of NaN in an order open")
        return function(*inputs, **attrs)

    return {
        **dict.fromkeys(("argsort", "searchsorted", "sort"), order),
        "broadcast_to": lambda broadcast, x, *, shape: broadcast(x, broadcast_shape(x.shape, shape)),
        "cast": lambda astype, x, *, out_dtype: astype(x, arrays.dtype(out_dtype)),
        "repeat": lambda repeat, x, *, repeats, axis: repeat(x, repeats, axis=axis),
        "take": take,
        "take_along_axis": gather,
        "tile": lambda tile, x, *, reps: tile(x, reps),
    }


def _kernel(function: Callable[..., Any], adapter: Callable[..., Any] | None) -> Callable[..., Any]:
    def kernel(*inputs: Any, **attrs: Any) -> Any:
        attrs = {name: as_tuples(value) for name, value in attrs.items()}
        return adapter(function, *inputs, **attrs) if adapter else function(*inputs, **attrs)

    return kernel


def backend_for(xp: Any, *, name: str | None = None, device: Any = None, known: str | Path | None = None) -> Backend:
    """Forward kernels for each op that `xp` has, in each dtype that it lists. The standard has no gradients.

    `name` defaults to the namespace's, `device` is one of its own devices, and `known` is a known-failures file.
    """
    if not hasattr(xp, "__array_namespace_info__"):
        raise UsageError(
            f"{getattr(xp, '__name__', xp)!r} is not an array API namespace of 2023.12 or later. "
            "Pass the module itself, or its wrapper from array-api-compat."
        )
    arrays = _Namespace(xp, device)
    # The standard leaves the type of an error open, and an axis or index out of range is commonly an IndexError.
    backend = Backend(name or xp.__name__, arrays=arrays, errors={ValueError: IndexError}, known=known)
    adapters = _adapters(arrays)
    dtypes = [dtype for dtype in arrays.dtypes if not dtype.startswith("complex")]
    requirements = {"cast": f"out_dtype in {tuple(dtypes)}"}
    for op, path in _NAMES.items():
        function = xp
        for part in path.split("."):
            function = getattr(function, part, None)
        if function is not None:
            backend.kernel(op, dtypes, requires=requirements.get(op))(_kernel(function, adapters.get(op)))
    return backend
