"""How NumPy arrays reach a backend's kernels and come back. Each library but NumPy has a module with a `Library`."""

from optest.backend.arrays.base import Arrays, memory_behind

__all__ = ["Arrays", "memory_behind"]
