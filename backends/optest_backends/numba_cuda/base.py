"""The backend object, and the decorators that register an op's host function with it."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

from optest import Backend
from optest_backends.arguments import require_arrays
from optest_backends.nested import map_leaves
from optest_backends.numba_cuda import runtime
from optest_backends.numba_cuda.memory import Tensor, download

Function = TypeVar("Function", bound=Callable[..., Any])

SIMULATOR_MAX_ELEMENTS = 5500
"""The largest generated case that the simulator takes. It admits rows past 1,024 and every pair of edge values."""

backend = Backend(
    "numba_cuda",
    device=runtime.device_name(),
    versions=runtime.VERSIONS,
    max_elements=SIMULATOR_MAX_ELEMENTS if runtime.SIMULATED else None,
    healthy=runtime.healthy,
)


def _registrar(register: Callable[[Callable[..., Any]], object]) -> Callable[[Function], Function]:
    def decorate(function: Function) -> Function:
        @wraps(function)
        def on_host(*inputs: Any, **attrs: Any) -> Any:
            require_arrays(*(item for each in inputs for item in (each if isinstance(each, tuple) else [each])))
            results = function(*inputs, **attrs)
            return map_leaves(lambda leaf: download(leaf) if isinstance(leaf, Tensor) else leaf, results)

        register(on_host)
        return function

    return decorate


def forward(op: str) -> Callable[[Function], Function]:
    """Registers a function that takes host arrays. The Tensors that it returns are copied back."""
    return _registrar(backend.kernel(op))


def backward(op: str) -> Callable[[Function], Function]:
    return _registrar(backend.grad(op))
