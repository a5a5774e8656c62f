"""The backend object, and what every family of numpy kernels needs."""

from collections.abc import Callable
from functools import wraps
from importlib import import_module
from typing import Any, TypeVar

import ml_dtypes
import numpy as np

from optest import Backend
from optest_backends.arguments import Array, require_arrays

Function = TypeVar("Function", bound=Callable[..., Any])

backend = Backend("numpy", versions={"numpy": np.__version__})


def special(name: str) -> Callable[[Array], Any]:
    """A function of scipy.special, which is imported on first use: that takes longer than a whole check."""
    return lambda x: getattr(import_module("scipy.special"), name)(x)


def _registrar(register: Callable[[Callable[..., Any]], object]) -> Callable[[Function], Function]:
    def decorate(function: Function) -> Function:
        @wraps(function)
        def checked(*inputs: Any, **attrs: Any) -> Any:
            require_arrays(*(item for each in inputs for item in (each if isinstance(each, tuple) else [each])))
            # Overflow and NaN are results here, not accidents.
            with np.errstate(all="ignore"):
                return function(*inputs, **attrs)

        register(checked)
        return function

    return decorate


def kernel(op: str) -> Callable[[Function], Function]:
    return _registrar(backend.kernel(op))


def grad(op: str) -> Callable[[Function], Function]:
    return _registrar(backend.grad(op))


def is_float(x: Array) -> bool:
    return bool(x.dtype.kind == "f" or x.dtype == ml_dtypes.bfloat16)


def wide(x: Array) -> Array:
    """Floats as float64, in which these kernels work before they round once. Integers stay as they are."""
    return x.astype(np.float64, copy=False) if is_float(x) else x


def like(result: Any, x: Array) -> Array:
    """`result` in the dtype of `x`."""
    return np.asarray(result).astype(x.dtype, copy=False)


def unbroadcast(gradient: Any, x: Array) -> Array:
    """`gradient` summed over the axes along which `x` was broadcast, in the shape and dtype of `x`."""
    gradient = np.asarray(gradient)
    if gradient.shape == x.shape:
        return np.array(gradient, x.dtype)
    extra = gradient.ndim - x.ndim
    axes = (*range(extra), *(extra + axis for axis, size in enumerate(x.shape) if size == 1))
    return like(gradient.sum(axis=axes, keepdims=True).reshape(x.shape), x)
