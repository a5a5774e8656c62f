"""The numba_cuda backend: CUDA kernels, forward and backward, for every bundled op. docs/cuda.md describes it."""

from optest_backends.families import import_all
from optest_backends.numba_cuda.base import backend

import_all(__name__)

__all__ = ["backend"]
