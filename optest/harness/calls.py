"""Calls a backend's kernels on a case, and watches what they do besides returning."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from optest.backend import Backend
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


def _native_inputs(backend: Backend, case: Case) -> list[Any]:
    arrays = [lay_out(array, case.layouts.get(position, "")) for position, array in enumerate(case.arrays)]
    inputs = with_leaves(list(case.inputs.values()), map(backend._arrays.to_native, arrays))
    return [deepcopy(each.value) if isinstance(each, Raw) else each for each in inputs]


def _attrs(case: Case) -> dict[str, Any]:
    return {name: deepcopy(value) if isinstance(value, list | dict) else value for name, value in case.attrs.items()}


def _finish(backend: Backend, native: Any, given: list[Any], originals: list[Array], names: list[str]) -> Call:
    to_numpy = backend._arrays.to_numpy
    try:
        result = map_leaves(to_numpy, native)
    except TypeError as error:
        raise NotAnArray(str(error)) from error
    changed = [
        name
        for mine, theirs, name in zip(given, originals, names, strict=True)
        if not same_bits(to_numpy(mine), theirs)
    ]
    misbehaviour = Mismatch("input_modified", f"the kernel changed its input {changed[0]}") if changed else None
    return Call(backend, native, result, misbehaviour)


def _arrays_of(case: Case, inputs: list[Any]) -> list[Any]:
    return leaves(
        [each for each, given in zip(inputs, case.inputs.values(), strict=True) if not isinstance(given, Raw)]
    )


def _kernel(backend: Backend, op: str, dtype: str) -> Callable[..., Any]:
    kernel = find_kernel(backend, op, dtype)
    if kernel is None:
        raise Unsupported(missing_kernel(backend, op, dtype, backward=False))
    return kernel


def call_forward(backend: Backend, op: str, case: Case) -> Call:
    inputs = _native_inputs(backend, case)
    given = _arrays_of(case, inputs)
    native = _kernel(backend, op, case.dtype)(*inputs, **_attrs(case))
    return _finish(backend, native, given, case.arrays, case.owners)


def call_backward(backend: Backend, spec: OpSpec, case: Case, cotangent: Any) -> Call:
    inputs = _native_inputs(backend, case)
    dout = map_leaves(lambda array: backend._arrays.to_native(lay_out(array, case.cotangent_layout)), cotangent)
    given = [*leaves(inputs), *leaves(dout)]
    if backward := find_kernel(backend, spec.op, case.dtype, backward=True):
        native = backward(dout, *inputs, **_attrs(case))
    else:
        native = _autodiff(backend, spec, case, inputs, dout)
    names = [*case.owners, *["dout"] * len(leaves(cotangent))]
    return _finish(backend, native, given, [*case.arrays, *leaves(cotangent)], names)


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
