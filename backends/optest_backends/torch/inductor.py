"""Runs an adapter through torch.compile, as one graph, and never eagerly in its place."""

import sys
from collections.abc import Callable
from functools import cache
from typing import Any

import torch


class NotCompiled(Exception):
    """No RuntimeError, so that a broken compiler cannot pass for an op that refuses bad arguments."""


def through_inductor(adapter: Callable[..., Any], eager: Callable[..., Any]) -> Callable[..., Any]:
    """`eager` is the same adapter as the eager backend calls it. No result of it is ever returned."""

    def traced(*inputs: Any, **attrs: Any) -> Any:
        if not torch.compiler.is_compiling():
            raise NotCompiled("torch.compile is switched off, and ran the op eagerly")
        return adapter(*inputs, **attrs)

    # On first use: importing the compiler takes seconds, which the eager backend should not pay.
    @cache
    def optimised() -> Any:
        return torch.compile(traced, backend="inductor", fullgraph=True, dynamic=False, isolate_recompiles=True)

    def call(*inputs: Any, **attrs: Any) -> Any:
        function, dynamo = optimised(), torch._dynamo
        try:
            with dynamo.config.patch(recompile_limit=sys.maxsize, accumulated_recompile_limit=sys.maxsize):
                return function(*inputs, **attrs)
        except (dynamo.exc.Unsupported, dynamo.exc.TorchRuntimeError, dynamo.exc.BackendCompilerFailed) as failure:
            # Dynamo reports whatever is raised while it traces as its own failure. Eager mode tells them apart.
            eager(*inputs, **attrs)
            raise NotCompiled(f"the op runs eagerly, but does not compile: {failure}") from failure

    return call
