"""How NumPy arrays reach a backend's kernels and come back. Each library but NumPy has a module with a `Library`."""

from importlib import import_module

from optest.backend.arrays.base import Arrays, memory_behind
from optest.errors import UsageError, suggestion

__all__ = ["LIBRARIES", "Arrays", "arrays_for", "memory_behind"]

LIBRARIES = ("numpy", "torch", "jax", "paddle", "cupy")


def arrays_for(library: str, device: str | None = None) -> Arrays:
    if library not in LIBRARIES:
        raise UsageError(
            f"arrays={library!r} is not one of {', '.join(LIBRARIES)}, nor an instance of optest.Arrays."
            + suggestion(str(library), LIBRARIES)
        )
    if library == "numpy":
        return Arrays(device)
    arrays: Arrays = import_module(f"{__name__}.{library}").Library(device)
    return arrays
