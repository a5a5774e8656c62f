"""Lets float64 stand in for the dtype under test, in a reference that names dtypes or asks about them."""

import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

import ml_dtypes
import numpy as np

from optest.dtypes import FLOATS
from optest.spec.model import Library


class _WideNumpy:
    """NumPy, with float64 under the names of the narrower floats.

    A cast to float32 would round away the small changes by which budgets are measured.
    """

    def __init__(self, tested: str) -> None:
        self.float32 = self.single = _Float64("float32")
        self.float16 = self.half = _Float64("float16")
        self.finfo = partial(_numpy_finfo, tested)

    def __getattr__(self, name: str) -> Any:
        return getattr(np, name)


class _Float64:
    """NumPy takes any object with a `dtype` for that dtype."""

    dtype = np.dtype(np.float64)

    def __init__(self, name: str) -> None:
        self.name = name

    def __call__(self, value: Any) -> Any:
        return value * np.float64(1) if isinstance(value, np.ndarray) else np.float64(value)


def _numpy_finfo(tested: str, dtype: Any) -> Any:
    finfo: Any = ml_dtypes.finfo  # untyped in some releases
    return finfo(dtype.name if isinstance(dtype, _Float64) else tested if dtype == np.float64 else dtype)


def _finfo(usual: Callable[..., Any], wide: Any, tested: Any, dtype: Any = None) -> Any:
    return usual(tested if dtype is None or dtype == wide else dtype)


@contextmanager
def standing_in(library: Library, function: Any, scope: Mapping[str, Any]) -> Iterator[None]:
    """Inside, `finfo(x.dtype)` describes the dtype under test, and a NumPy function's casts keep float64."""
    tested = scope["dtype"] if scope["dtype"] in FLOATS else "float32"
    changes: dict[str, Any]
    if library == "numpy":
        names = _own_globals(function) if any(map(_is_float64, scope.values())) else {}
        changes = {name: _WideNumpy(tested) for name in ("np", "numpy") if names.get(name) is np}
    else:
        module = sys.modules["torch" if library == "torch" else "jax.numpy"]
        names = vars(module)
        changes = {"finfo": partial(_finfo, module.finfo, module.float64, getattr(module, tested))}
    usual = {name: names[name] for name in changes}
    names.update(changes)
    try:
        yield
    finally:
        names.update(usual)


def _is_float64(value: Any) -> bool:
    return isinstance(getattr(value, "dtype", None), np.dtype) and value.dtype == np.float64


def _own_globals(function: Any) -> dict[str, Any]:
    """None of a library's, whose functions pick their dtypes with care."""
    names: dict[str, Any] = getattr(getattr(function, "func", function), "__globals__", {})
    return {} if names.get("__name__", "").partition(".")[0] in ("numpy", "scipy") else names
