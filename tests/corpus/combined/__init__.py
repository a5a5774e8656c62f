"""Model-written wrong kernels, each of which needs two or three conditions at once to show."""

from . import attention, elementwise, indexing, linalg, norms, reductions, sequences, softmax, windows
from .table import FAULTS, Fault

__all__ = [
    "FAULTS",
    "Fault",
    "attention",
    "elementwise",
    "indexing",
    "linalg",
    "norms",
    "reductions",
    "sequences",
    "softmax",
    "windows",
]
