"""The two backend objects, which share every adapter."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import torch

from optest import Arrays, Backend, Unsupported
from optest_backends.full_precision import attribute, turn_off_during_calls
from optest_backends.torch.inductor import through_inductor

Tensor = Any
Axes = int | list[int] | None
Adapter = Callable[..., Any]
Function = TypeVar("Function", bound=Adapter)

_DEVICE = os.environ.get("OPTEST_DEVICE") or "cpu"
_LACKS_DTYPE = re.compile(r"not implemented for '\w+'")
# By default, cuDNN convolves float32 in TF32, and cuBLAS may add the partial sums of half types in those types.
_SWITCHES = (
    attribute(torch.backends.cudnn.conv, "fp32_precision", "ieee"),
    attribute(torch.backends.cuda.matmul, "fp32_precision", "ieee"),
    attribute(torch.backends.cuda.matmul, "allow_fp16_reduced_precision_reduction", False),
    attribute(torch.backends.cuda.matmul, "allow_bf16_reduced_precision_reduction", False),
)


def _healthy() -> bool:
    """Raises after a device-side assertion, which spoils the process's CUDA context."""
    return bool(torch.ones(1, device=_DEVICE).item())


def _backend(name: str, max_signatures: int | None = None) -> Backend:
    arrays = Arrays.of("torch", _DEVICE)
    turn_off_during_calls(arrays, _SWITCHES)
    return Backend(
        name,
        arrays=arrays,
        errors={ValueError: (RuntimeError, IndexError)},
        known=Path(__file__).with_name("known.yaml"),
        max_signatures=max_signatures,
        healthy=_healthy,
    )


backend = _backend("torch")
# Each signature costs seconds in a C++ compiler.
compiled = _backend("torch_compile", max_signatures=1)


def _declining_absent_dtypes(adapter: Adapter) -> Adapter:
    def call(*inputs: Any, **attrs: Any) -> Any:
        try:
            return adapter(*inputs, **attrs)
        except RuntimeError as error:
            if _LACKS_DTYPE.search(str(error)):
                raise Unsupported(str(error)) from error
            raise

    return call


def kernel(op: str, dtypes: Iterable[str] | None = None, requires: str | None = None) -> Callable[[Function], Function]:
    def register(adapter: Function) -> Function:
        backend.kernel(op, dtypes, requires=requires)(_declining_absent_dtypes(adapter))
        compiled.kernel(op, dtypes, requires=requires)(_declining_absent_dtypes(through_inductor(adapter)))
        return adapter

    return register


def kernels(adapters: Mapping[str, Adapter]) -> None:
    for op, adapter in adapters.items():
        kernel(op)(adapter)


def same_names(module: Any, ops: str) -> None:
    """Registers ops whose names and arguments in `module` are those of their specs."""
    kernels({op: getattr(module, op) for op in ops.split()})


def lacks(condition: object, what: str) -> None:
    if condition:
        raise Unsupported(f"torch has no {what}")


def dims(x: Tensor, axis: Axes) -> list[int]:
    """`axis` for an op that takes only a list."""
    if axis is None:
        return list(range(x.ndim))
    return axis if isinstance(axis, list) else [axis]
