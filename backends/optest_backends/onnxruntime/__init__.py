"""The onnxruntime backend: each op as a model of one ONNX node, forward only."""

import os

# Official builds report each session to Microsoft. The runtime reads this as it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

from optest_backends.families import import_all
from optest_backends.onnxruntime.base import backend

import_all(__name__)

__all__ = ["backend"]
