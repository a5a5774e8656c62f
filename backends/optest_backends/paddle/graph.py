"""Runs an adapter as a static program under Paddle's executor, and differentiates it with static.gradients."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import ml_dtypes
import numpy as np
import paddle
from paddle.base.dygraph.base import switch_to_static_graph

from optest import Arrays, Unsupported
from optest_backends.arguments import Array, require
from optest_backends.nested import leaves, map_leaves, with_leaves

# Most cases of a check share a few shapes. Each program holds an executor and its last results.
_PROGRAMS_KEPT = 8


@dataclass(frozen=True, eq=False)
class _Primal:
    """An input whose gradient is wanted."""

    array: Array


@dataclass(frozen=True)
class _Call:
    """Calls are equal where one program serves them both."""

    adapter: Callable[..., Any]
    signature: str
    inputs: tuple[Any, ...] = field(compare=False)
    attrs: dict[str, Any] = field(compare=False)


@dataclass(frozen=True)
class _Output:
    """Stands for an output of a call on primals, which runs once its cotangents are known."""

    call: _Call
    position: int


@dataclass(frozen=True)
class _Graph:
    program: Any
    result: Any
    differentiated: list[Any]
    executor: Any
    scope: Any


def _array(leaf: Any) -> Array | None:
    if isinstance(leaf, _Primal):
        return leaf.array
    return leaf if isinstance(leaf, np.ndarray) else None


def _describe(leaf: Any) -> Any:
    array = _array(leaf)
    return leaf if array is None else (array.shape, array.dtype, isinstance(leaf, _Primal))


def _placeholder(name: str, leaf: Any, place: Any) -> Any:
    if (array := _array(leaf)) is None:
        return leaf
    if array.dtype.name == "bfloat16" and isinstance(place, paddle.CPUPlace):
        # The executor hands most such ops to oneDNN. Where that declines, all that comes back is "std::exception".
        raise Unsupported("a static graph's bfloat16 is not run on the CPU")
    value = paddle.static.data(name, array.shape, array.dtype.name)
    value.stop_gradient = not isinstance(leaf, _Primal)
    return value


def _gradients(outputs: list[Any], primals: list[Any]) -> list[Any]:
    if all(output.stop_gradient for output in outputs):
        raise Unsupported("Paddle's static autodiff has no gradient for this op")
    cotangents = [paddle.static.data(f"dout{at}", each.shape, each.dtype) for at, each in enumerate(outputs)]
    pairs = zip(primals, paddle.static.gradients(outputs, primals, cotangents), strict=True)
    return [paddle.zeros_like(primal) if gradient is None else gradient for primal, gradient in pairs]


class Programs(Arrays):
    """NumPy arrays in and out, as the executor takes and gives them."""

    def __init__(self, eager: Arrays) -> None:
        super().__init__(eager.device)
        self._eager = eager
        self._place = paddle.device._convert_to_place(eager.device.replace("cuda", "gpu"))

    def versions(self) -> dict[str, str]:
        return self._eager.versions()

    def kernel(self, adapter: Callable[..., Any]) -> Callable[..., Any]:
        def run(*inputs: Any, **attrs: Any) -> Any:
            call = _Call(adapter, repr((map_leaves(_describe, inputs), attrs)), inputs, attrs)
            graph = _build(call, (), self._place)
            if any(isinstance(leaf, _Primal) for leaf in leaves(inputs)):
                return with_leaves(graph.result, (_Output(call, at) for at in range(len(leaves(graph.result)))))
            return _execute(graph, call, [])

        return run

    def pull_back(
        self, function: Callable[[Sequence[Any]], Sequence[Any]], primals: Sequence[Any], cotangents: Sequence[Any]
    ) -> list[Any]:
        marked = [_Primal(primal) for primal in primals]
        outputs = function(marked)
        call = outputs[0].call
        graph = _build(call, tuple(output.position for output in outputs), self._place)
        # Paddle would read past the end of a cotangent that is too small. A size of -1 is not known yet.
        for output, cotangent in zip(graph.differentiated, cotangents, strict=True):
            shape = tuple(output.shape)
            same = -1 in shape or shape == cotangent.shape
            require(same, f"the forward's result has shape {shape}, not {cotangent.shape}")
        in_call_order = [leaf for leaf in leaves(call.inputs) if isinstance(leaf, _Primal)]
        gradients = dict(zip(in_call_order, _execute(graph, call, cotangents), strict=True))
        return [gradients[primal] for primal in marked]


@lru_cache(maxsize=_PROGRAMS_KEPT)
@switch_to_static_graph  # type: ignore[untyped-decorator]
def _build(call: _Call, differentiated: tuple[int, ...], place: Any) -> Any:
    """The graph of the call's result, or of the gradients of the outputs at the positions `differentiated`."""
    program = paddle.static.Program()
    with paddle.static.program_guard(program, paddle.static.Program()):
        given = leaves(call.inputs)
        values = [_placeholder(f"x{at}", leaf, place) for at, leaf in enumerate(given)]
        result = call.adapter(*with_leaves(call.inputs, values), **call.attrs)
        outputs = [leaves(result)[at] for at in differentiated]
        if outputs:
            primals = [value for value, leaf in zip(values, given, strict=True) if isinstance(leaf, _Primal)]
            result = _gradients(outputs, primals)
    return _Graph(program, result, outputs, paddle.static.Executor(place), paddle.static.Scope())


@switch_to_static_graph  # type: ignore[untyped-decorator]
def _execute(graph: _Graph, call: _Call, cotangents: Sequence[Array]) -> Any:
    arrays = {f"x{at}": _array(leaf) for at, leaf in enumerate(leaves(call.inputs))}
    arrays |= {f"dout{at}": cotangent for at, cotangent in enumerate(cotangents)}
    feed = {name: _to_feed(array) for name, array in arrays.items() if array is not None}
    fetched = graph.executor.run(graph.program, feed, leaves(graph.result), scope=graph.scope)
    return with_leaves(graph.result, map(_from_fetch, fetched))


def _to_feed(array: Array) -> Array:
    """The executor takes and gives bfloat16 as the uint16 of the same bits, so a true uint16 cannot be passed."""
    if array.dtype.name == "bfloat16":
        return array.view(np.uint16)
    if array.dtype.name in ("uint16", "uint32", "uint64") or array.dtype.type.__module__ == "ml_dtypes":
        raise Unsupported(f"Paddle's executor takes no {array.dtype.name} arrays")
    return array


def _from_fetch(array: Array) -> Array:
    return array.view(ml_dtypes.bfloat16) if array.dtype == np.uint16 else array
