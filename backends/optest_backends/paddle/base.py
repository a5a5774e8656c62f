"""The two backend objects, which share every adapter."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import paddle
from paddle.base import core

from optest import Arrays, Backend, Unsupported
from optest_backends.full_precision import Switch, turn_off_during_calls
from optest_backends.paddle.graph import Programs

Tensor = Any
Axes = int | list[int] | None
Adapter = Callable[..., Any]
Function = TypeVar("Function", bound=Adapter)

_LACKS_DTYPE = re.compile(
    r"The kernel with key \(.*\) of kernel `\w+` is not registered"
    r"|The data type of '\w+' in \w+ must be .*, but received \w+"
    r"|Check data type error for op: \w+, input: \w+, \w+\.dtype: \w+"
    r"|op \[\S+\] kernel output args \(0\)"  # The executor found no kernel.
)
# Whether cuBLAS and cuDNN may compute float32 in TF32.
_SWITCHES = (
    Switch(core.get_cublas_switch, core.set_cublas_switch, False),
    Switch(core.get_cudnn_switch, core.set_cudnn_switch, False),
)


@contextmanager
def _declining_absent_dtypes() -> Iterator[None]:
    try:
        yield
    except (RuntimeError, TypeError) as error:
        if absent := _LACKS_DTYPE.search(str(error)):
            raise Unsupported(absent[0]) from error
        raise


def _backend(name: str, arrays: Arrays, max_signatures: int | None = None) -> Backend:
    # An op's backward kernel may lack a dtype that its forward has.
    arrays.pull_back = _declining_absent_dtypes()(arrays.pull_back)  # type: ignore[method-assign]
    turn_off_during_calls(arrays, _SWITCHES)
    return Backend(
        name,
        arrays=arrays,
        # Paddle checks arguments in Python with assert, and in C++ with InvalidArgument, a ValueError, for any fault.
        errors={ValueError: (AssertionError, IndexError, RuntimeError, TypeError), TypeError: ValueError},
        known=Path(__file__).with_name("known.yaml"),
        max_signatures=max_signatures,
    )


# Paddle's handler can deadlock after an abort, which turns a crash into a wait for the timeout.
paddle.disable_signal_handler()

_tensors = Arrays.of("paddle", os.environ.get("OPTEST_DEVICE"))
_programs = Programs(_tensors)
backend = _backend("paddle", _tensors)
static = _backend("paddle_static", _programs, max_signatures=12)


def kernel(op: str, dtypes: Iterable[str] | None = None, requires: str | None = None) -> Callable[[Function], Function]:
    def register(adapter: Function) -> Function:
        backend.kernel(op, dtypes, requires=requires)(_declining_absent_dtypes()(adapter))
        static.kernel(op, dtypes, requires=requires)(_declining_absent_dtypes()(_programs.kernel(adapter)))
        return adapter

    return register


def kernels(adapters: Mapping[str, Adapter], dtypes: Sequence[str] | None = None) -> None:
    for op, adapter in adapters.items():
        kernel(op, dtypes)(adapter)


def same_names(module: Any, ops: str) -> None:
    """Registers ops whose names and arguments in `module` are those of their specs."""
    kernels({op: getattr(module, op) for op in ops.split()})


def needs_gradient(x: Tensor) -> bool:
    # An error case may pass what is no tensor, which is for Paddle to refuse.
    return not getattr(x, "stop_gradient", True)


def lacks(condition: object, what: str) -> None:
    if condition:
        raise Unsupported(f"Paddle has no {what}")
