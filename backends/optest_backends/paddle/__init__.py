"""The paddle and paddle_static backends: PaddlePaddle's own ops and autodiff, eager and as a static graph."""

from optest_backends.families import import_all
from optest_backends.paddle.base import backend, static

import_all(__name__)

__all__ = ["backend", "static"]
