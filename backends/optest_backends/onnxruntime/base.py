"""The backend object, and the words in which its adapters are written."""

import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from optest import Backend, Unsupported
from optest_backends.arguments import Array
from optest_backends.onnxruntime import runtime

Adapter = Callable[..., Any]

DEVICE = os.environ.get("OPTEST_DEVICE") or "cpu"
runtime.check_device(DEVICE)

backend = Backend(
    "onnxruntime",
    device=DEVICE,
    versions=runtime.VERSIONS,
    errors={ValueError: runtime.ERRORS},
    known=Path(__file__).with_name("known.yaml"),
    # Raises after an illegal address, which spoils the process's CUDA context.
    healthy=lambda: bool(node("Abs", np.ones((), np.float32))),
)
kernel = backend.kernel

# Sums and products keep their input's type in ONNX, so those of int32 are not the specs' int64 ones.
SUM_DTYPES = ("float16", "bfloat16", "float32", "float64", "int64")


def outputs(count: int, op_type: str, *inputs: runtime.Input, **attributes: Any) -> list[Array]:
    """The results of one node. An attribute that is None is left out."""
    return runtime.run(DEVICE, op_type, inputs, count, attributes)


def node(op_type: str, *inputs: runtime.Input, **attributes: Any) -> Array:
    return outputs(1, op_type, *inputs, **attributes)[0]


def operator(op_type: str, **fixed: Any) -> Adapter:
    """The adapter of an op whose inputs and attrs are already the operator's."""
    return lambda *inputs, **attrs: node(op_type, *inputs, **fixed, **attrs)


def kernels(adapters: Mapping[str, Adapter], dtypes: Iterable[str] | None = None) -> None:
    for op, adapter in adapters.items():
        kernel(op, dtypes)(adapter)


def lacks(condition: object, what: str) -> None:
    if condition:
        raise Unsupported(f"ONNX has no {what}")
