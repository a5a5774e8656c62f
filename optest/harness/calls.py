"""Calls a backend's kernels on a case, and watches what they do besides returning."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from optest.backend import Backend
from optest.backend.arrays import memory_behind
from optest.backend.registry import find_kernel
from optest.cases.case import Case
from optest.cases.layouts import lay_out
from optest.dtypes import Array
from optest.errors import Unsupported
from optest.oracle.outputs import CHUNK
from optest.oracle.verdict import Mismatch
from optest.spec.model import OpSpec
from optest.values import Raw, leaves, map_leaves, with_leaves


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


def same_bits(first: Array, second: Array) -> bool:
    if first.shape != second.shape or first.dtype != second.dtype:
        return False
    if first.size <= 4096:
        return first.tobytes() == second.tobytes()
    bits = f"uint{8 * first.itemsize}"
    mine, theirs = first.reshape(-1).view(bits), second.reshape(-1).view(bits)
    return all((mine[at : at + CHUNK] == theirs[at : at + CHUNK]).all() for at in range(0, mine.size, CHUNK))


class _Arguments:
    """The private arrays that one call is given, each kept beside what it must still hold afterwards."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._given: list[tuple[str, Any, Array]] = []
        self._surroundings: list[tuple[str, Array, Array]] = []

    def copy_of(self, name: str, array: Array, layout: str) -> Any:
        copy = lay_out(array, layout)
        if layout:
            memory = memory_behind(copy)
            self._surroundings.append((name, memory, memory.copy()))
        native = self._backend._arrays.to_native(copy)
        self._given.append((name, native, array))
        return native

    def inputs(self, case: Case) -> list[Any]:
        layouts = (case.layouts.get(position, "") for position in range(len(case.arrays)))
        inputs = with_leaves(list(case.inputs.values()), map(self.copy_of, case.owners, case.arrays, layouts))
        return [deepcopy(each.value) if isinstance(each, Raw) else each for each in inputs]

    def finish(self, native: Any) -> Call:
        try:
            result = map_leaves(self._backend._arrays.to_numpy, native)
        except TypeError as error:
            raise NotAnArray(str(error)) from error
        return Call(self._backend, native, result, self._damage())

    def _damage(self) -> Mismatch | None:
        for name, native, original in self._given:
            if not same_bits(self._backend._arrays.to_numpy(native), original):
                return Mismatch("input_modified", f"the kernel changed its input {name}")
        for name, memory, original in self._surroundings:
            if not same_bits(memory, original):
                return Mismatch("input_modified", f"the kernel wrote to the memory around its input {name}")
        return None


def _attrs(case: Case) -> dict[str, Any]:
    return {name: deepcopy(value) if isinstance(value, list | dict) else value for name, value in case.attrs.items()}


def _kernel(backend: Backend, op: str, dtype: str) -> Callable[..., Any]:
    kernel = find_kernel(backend, op, dtype)
    if kernel is None:
        raise Unsupported(missing_kernel(backend, op, dtype, backward=False))
    return kernel


def call_forward(backend: Backend, op: str, case: Case) -> Call:
    arguments = _Arguments(backend)
    return arguments.finish(_kernel(backend, op, case.dtype)(*arguments.inputs(case), **_attrs(case)))


def call_backward(backend: Backend, spec: OpSpec, case: Case, cotangent: Any) -> Call:
    arguments = _Arguments(backend)
    inputs = arguments.inputs(case)
    dout = map_leaves(lambda array: arguments.copy_of("dout", array, case.cotangent_layout), cotangent)
    if backward := find_kernel(backend, spec.op, case.dtype, backward=True):
        return arguments.finish(backward(dout, *inputs, **_attrs(case)))
    return arguments.finish(_autodiff(backend, spec, case, inputs, dout))


def _autodiff(backend: Backend, spec: OpSpec, case: Case, inputs: list[Any], dout: Any) -> tuple[Any, ...]:
    forward = _kernel(backend, spec.op, case.dtype)
    by_name = dict(zip(case.inputs, inputs, strict=True))
    primals = [by_name[name] for name in spec.grad]

    def float_outputs(arrays: Sequence[Any]) -> list[Any]:
        traced = {**by_name, **dict(zip(spec.grad, with_leaves(primals, arrays), strict=True))}
        result = forward(*traced.values(), **_attrs(case))
        if isinstance(dout, tuple):
            result = [output for output, cotangent in zip(result, dout, strict=True) if leaves(cotangent)]
        return leaves(result)

    return tuple(with_leaves(primals, backend._arrays.pull_back(float_outputs, leaves(primals), leaves(dout))))
