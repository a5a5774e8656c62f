"""Runs an adapter through torch.compile, as one graph, and never eagerly in its place."""

import logging
import sys
from collections.abc import Callable
from functools import cache
from typing import Any

import torch


class NotCompiled(Exception):
    """No RuntimeError, so that a broken compiler cannot pass for an op that refuses bad arguments."""


def through_inductor(adapter: Callable[..., Any]) -> Callable[..., Any]:
    def traced(*inputs: Any, **attrs: Any) -> Any:
        if not torch.compiler.is_compiling():
            raise NotCompiled("torch.compile is switched off, and ran the op eagerly")
        return adapter(*inputs, **attrs)

    # On first use: importing the compiler takes seconds, which the eager backend should not pay.
    @cache
    def optimised() -> Any:
        # It logs a traceback for each bad argument, beside raising, and error cases are made of those.
        logging.getLogger("torch._subclasses.fake_tensor").setLevel(logging.CRITICAL)
        return torch.compile(traced, backend="inductor", fullgraph=True, dynamic=False, isolate_recompiles=True)

    def call(*inputs: Any, **attrs: Any) -> Any:
        function, dynamo = optimised(), torch._dynamo
        try:
            with dynamo.config.patch(recompile_limit=sys.maxsize, accumulated_recompile_limit=sys.maxsize):
                return function(*inputs, **attrs)
        except dynamo.exc.TorchDynamoException as failure:
            if _may_be_a_refusal(failure):
                adapter(*inputs, **attrs)  # Raises the op's own exception, which the compiler has wrapped.
            raise NotCompiled(f"{type(failure).__name__}: {_cause(failure)}") from failure

    return call


def _cause(failure: Exception) -> str:
    """The C++ compiler's own words where it failed: torch puts them after a command too long for a report."""
    from torch._inductor.exc import CppCompileError

    inner = getattr(failure, "inner_exception", None)
    if not isinstance(inner, CppCompileError):
        return str(failure)
    errors = [line for line in inner.output.splitlines() if "error: " in line]
    return "\n".join(["the C++ compiler failed", *(errors or [inner.output])])


def _may_be_a_refusal(failure: Exception) -> bool:
    """Whether it came while the op's arguments were being traced or lowered, and not while code was being built."""
    from torch._dynamo import exc
    from torch._inductor.exc import LoweringException

    cause = getattr(failure, "inner_exception", failure)
    return isinstance(cause, exc.Unsupported | exc.TorchRuntimeError | LoweringException)
