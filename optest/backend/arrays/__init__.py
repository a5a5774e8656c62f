"""How NumPy arrays reach a backend's kernels and come back."""

from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any

import numpy as np

from optest.dtypes import Array
from optest.errors import Unsupported, UsageError, suggestion

LIBRARIES = ("numpy", "torch", "jax", "paddle", "cupy")


class Arrays:
    """NumPy's own arrays. Each other library has a subclass called `Library` in a module of its name."""

    differentiates = False

    def __init__(self, device: str | None = None) -> None:
        self.device = device or "cpu"

    def versions(self) -> dict[str, str]:
        return {}

    def to_native(self, array: Array) -> Any:
        """`array`, which the caller gives away, with its strides where the library has them."""
        return array

    def to_numpy(self, native: Any) -> Array:
        """The present contents of `native`, copied or not. Raises TypeError for what is no array."""
        if not isinstance(native, np.ndarray | np.generic):
            raise TypeError(f"a {type(native).__name__} is not an array")
        return np.asarray(native)

    def pull_back(
        self, function: Callable[[Sequence[Any]], Sequence[Any]], primals: Sequence[Any], cotangents: Sequence[Any]
    ) -> list[Any]:
        """The library's autodiff: a gradient for each primal, given a cotangent for each result of `function`."""
        raise Unsupported("no backward kernel")


def memory_behind(view: Array) -> Array:
    """The whole allocation of which `view` is a part, flat."""
    owner = view
    holder: object = view
    # as_strided puts an object that is no array between a view and its owner.
    while (holder := getattr(holder, "base", None)) is not None:
        owner = holder if isinstance(holder, np.ndarray) else owner
    return owner.ravel(order="K")


def arrays_for(library: str, device: str | None) -> Arrays:
    if library not in LIBRARIES:
        raise UsageError(f"arrays={library!r} is not one of {', '.join(LIBRARIES)}.{suggestion(library, LIBRARIES)}")
    if library == "numpy":
        return Arrays(device)
    arrays: Arrays = import_module(f"{__name__}.{library}").Library(device)
    return arrays
