"""The numpy backend: forward kernels, and hand-written backward kernels, for every bundled op."""

from optest_backends.families import import_all
from optest_backends.numpy.base import backend

import_all(__name__)

__all__ = ["backend"]
