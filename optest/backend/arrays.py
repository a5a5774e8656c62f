"""How NumPy arrays reach a backend's kernels and come back."""

from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any

import numpy as np

from optest.dtypes import Array
from optest.errors import Unsupported, UsageError, suggestion

LIBRARIES = ("numpy", "torch", "jax", "paddle", "cupy")


class Arrays:
    """NumPy's own arrays. Each other library has a subclass called `Library` in `<name>_arrays.py`."""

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


def owner_of(view: Array) -> Array:
    """The array whose memory `view` looks into."""
    owner: Any = view
    while owner.base is not None:
        owner = owner.base
    return np.asarray(owner)


def arrays_for(library: str, device: str | None) -> Arrays:
    if library not in LIBRARIES:
        raise UsageError(f"arrays={library!r} is not one of {', '.join(LIBRARIES)}.{suggestion(library, LIBRARIES)}")
    if library == "numpy":
        return Arrays(device)
    arrays: Arrays = import_module(f"optest.backend.{library}_arrays").Library(device)
    return arrays
