"""Backends: their kernels, how they are found, and the arrays that they take."""

from optest.backend.arrays import Arrays
from optest.backend.registry import Backend

__all__ = ["Arrays", "Backend"]
