"""Calls a backend's kernels on a case, and watches what they do besides returning."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np

from optest.backend import Backend
from optest.backend.registry import find_access, find_kernel
from optest.cases.case import Case, read_only
from optest.cases.evaluation import quietly, scope_with, try_arrays
from optest.dtypes import Array, is_float
from optest.errors import Unsupported
from optest.harness.arguments import OUT, Arguments, same_bits
from optest.oracle.expected import Expected
from optest.oracle.verdict import Mismatch
from optest.spec.model import OpSpec
from optest.values import leaves, map_leaves, with_leaves

__all__ = ["ALIASED", "Call", "NotAnArray", "call_backward", "call_forward", "missing_kernel", "same_bits"]

ALIASED = "an input, or a view of it, is returned where the op has nothing to do"

Lazy = Callable[[], Expected | None]
"""Evaluates the reference, which a test that states its own outputs seldom needs."""


class NotAnArray(Exception):
    """A kernel returned something that is not made of its library's arrays."""


@dataclass(frozen=True)
class Call:
    """A finished call."""

    backend: Backend
    native: Any
    result: Any
    """As NumPy arrays, which may share memory with `native`."""
    misbehaviour: Mismatch | None
    conventions: frozenset[str] = frozenset()
    aliased: Mismatch | None = None
    """A fault only where the result is right: a wrong one says more."""

    def read_again(self) -> list[Array]:
        return [self.backend._arrays.to_numpy(array) for array in leaves(self.native)]


def missing_kernel(backend: Backend, op: str, dtype: str, backward: bool) -> str:
    """Why the backend cannot run this check at all, or nothing."""
    forward = find_kernel(backend, op, dtype)
    if forward is None and not (backward and op not in backend._forward and op in backend._backward):
        return f"no kernel for {dtype}" if op in backend._forward else "no kernel"
    if backward and find_kernel(backend, op, dtype, backward=True) is None:
        if op in backend._backward:
            return f"no backward kernel for {dtype}"
        if not backend._arrays.differentiates:
            return "no backward kernel"
    return ""


def call_forward(backend: Backend, op: str, case: Case, expected: Expected | Lazy | None = None) -> Call:
    """`expected` gives the form of `out=`, and says which results may share memory with an input."""
    lazy = expected if callable(expected) else lambda: expected
    arguments = Arguments(backend._arrays, find_access(backend, op, case.dtype).writable | {*case.updates})
    with backend._arrays.on_device():
        inputs = arguments.inputs(case)
        forward = _forward(backend, op, case, arguments, lazy)
        return _finish(backend, case, arguments, lambda: forward(inputs), lazy)


def call_backward(backend: Backend, spec: OpSpec, case: Case, cotangent: Any, expected: Expected | None = None) -> Call:
    writable = find_access(backend, spec.op, case.dtype, backward=True).writable | {*case.updates}
    arguments = Arguments(backend._arrays, writable)
    with backend._arrays.on_device():
        inputs, dout = arguments.inputs(case), arguments.cotangent(cotangent, case.cotangent_layout)
        if backward := find_kernel(backend, spec.op, case.dtype, backward=True):
            return _finish(backend, case, arguments, lambda: backward(dout, *inputs.values(), **_attrs(case)))
        forward = _forward(backend, spec.op, case, arguments, lambda: expected)
        return _finish(backend, case, arguments, lambda: _autodiff(backend, spec, forward, inputs, dout, writable))


def out_layout(case: Case) -> str:
    """The layout of `out=`: that of the first input that has one."""
    return case.layouts[min(case.layouts)] if case.layouts else ""


def outputs_of(expected: Expected) -> Any:
    """The expected result in its own dtypes, without the inputs that the op updates."""
    result = with_leaves(expected.value, expected.rounded)
    if not expected.case.updates:
        return result
    outputs = result[: -len(expected.case.updates)]
    return outputs if len(outputs) > 1 else outputs[0] if outputs else None


def _attrs(case: Case) -> dict[str, Any]:
    return {name: deepcopy(value) if isinstance(value, list | dict) else value for name, value in case.attrs.items()}


def _forward(
    backend: Backend, op: str, case: Case, arguments: Arguments, lazy: Lazy
) -> Callable[[dict[str, Any]], Any]:
    """The kernel as a function from its inputs to the op's whole result, wherever it leaves the parts of that."""
    kernel = find_kernel(backend, op, case.dtype)
    if kernel is None:
        raise Unsupported(missing_kernel(backend, op, case.dtype, backward=False))
    buffers = {}
    if find_access(backend, op, case.dtype).out:
        if (expected := lazy()) is None:
            raise Unsupported("the kernel takes `out`, and this case has no result to give it a shape")
        buffers[OUT] = arguments.out(outputs_of(expected), out_layout(case))

    def forward(inputs: dict[str, Any]) -> Any:
        # The kernel gets lists of its own, so that replacing an item does not count as writing to it.
        given = [list(each) if isinstance(each, list) else each for each in inputs.values()]
        keywords = {name: map_leaves(lambda array: array, each) for name, each in buffers.items()}
        result = kernel(*given, **_attrs(case), **keywords)
        result = buffers.get(OUT, result)
        if not case.updates or backend._arrays.immutable:
            return result
        outputs = () if result is None else result if isinstance(result, tuple) else (result,)
        return (*outputs, *(inputs[name] for name in case.updates))

    return forward


def _autodiff(
    backend: Backend,
    spec: OpSpec,
    forward: Callable[[dict[str, Any]], Any],
    inputs: dict[str, Any],
    dout: Any,
    writable: frozenset[str],
) -> tuple[Any, ...]:
    primals = [inputs[name] for name in spec.grad]

    def float_outputs(arrays: Sequence[Any]) -> list[Any]:
        traced = dict(zip(spec.grad, with_leaves(primals, arrays), strict=True))
        traced |= {name: map_leaves(backend._arrays.writable, traced[name]) for name in spec.grad if name in writable}
        result = forward({**inputs, **traced})
        if isinstance(dout, tuple):
            result = [output for output, cotangent in zip(result, dout, strict=True) if leaves(cotangent)]
        return leaves(result)

    return tuple(with_leaves(primals, backend._arrays.pull_back(float_outputs, leaves(primals), leaves(dout))))


def _finish(
    backend: Backend, case: Case, arguments: Arguments, run: Callable[[], Any], lazy: Lazy = lambda: None
) -> Call:
    # A kernel may use a stream of its own, which neither waits for its inputs nor is waited for by a copy.
    backend._arrays.synchronize()
    native = run()
    backend._arrays.synchronize()
    try:
        result = map_leaves(backend._arrays.to_numpy, native)
    except TypeError as error:
        raise NotAnArray(str(error)) from error
    damage = arguments.damage()
    expected = lazy() if any(arguments.aliased_by(each) for each in leaves(native)) else None
    if expected is None or not (aliased := _aliased_inputs(arguments, leaves(native), expected)):
        return Call(backend, native, result, damage)
    if _may_be_a_no_op(expected.spec, case):
        return Call(backend, native, result, damage, frozenset([ALIASED]))
    message = f"the result shares memory with the input {aliased[0]}, and the reference's does not"
    return Call(backend, native, result, damage, aliased=Mismatch("aliased", message))


def _aliased_inputs(arguments: Arguments, results: list[Any], expected: Expected) -> list[str]:
    """The inputs with which a result shares memory, though the reference's result does not."""
    case, theirs = expected.case, leaves(expected.value)
    pairs = [
        (number, position)
        for number, (result, reference) in enumerate(zip(results, theirs, strict=False))
        for position in arguments.aliased_by(result)
        if not np.may_share_memory(reference, case.wide_arrays[position])
    ]
    if not pairs:
        return []
    # A cast copies the float64 that a reference is given, but not an input that has that dtype already.
    own = [read_only(array) for array in case.arrays]
    with quietly():
        theirs = try_arrays(expected.spec, scope_with(case, own), theirs) or theirs
    return [case.owners[at] for number, at in pairs if not np.may_share_memory(theirs[number], own[at])]


def _may_be_a_no_op(spec: OpSpec, case: Case) -> bool:
    """Whether the op may have nothing to do in this case alone. Libraries differ on whether to copy then."""
    settings = [case.attrs, *(each.attrs for each in spec.cases)]
    ranged = any(each.bounds or len(each.values) > 1 for each in spec.attr_ranges.values())
    by_attrs = ranged or any(attrs != spec.attrs for attrs in settings)
    by_size = not case.elementwise and any(min(array.shape, default=1) == 1 for array in case.arrays)
    by_count = any(isinstance(value, list) and len(value) == 1 for value in case.inputs.values())
    by_dtype = not is_float(case.dtype) and any(map(is_float, spec.dtypes))
    # The reference sees contiguous arrays. In another layout, the same code may give a view.
    return by_attrs or by_size or by_count or by_dtype or any(case.layouts.values())
