"""Registers an elementwise op, forward and backward, from plain functions of single elements.

A gradient function takes the cotangent, and then what the op's function takes.
"""

from inspect import signature
from typing import Any

from optest_backends.arguments import Array
from optest_backends.numba_cuda.base import backward, forward
from optest_backends.numba_cuda.memory import Tensor, compute_type, is_float, upload
from optest_backends.numba_cuda.runtime import DeviceFunction, device
from optest_backends.numba_cuda.templates import Elementwise, Reduction, Scalars


def unary(op: str, function: DeviceFunction, gradient: DeviceFunction | None = None, **options: Any) -> None:
    """`function` takes x, then the op's attrs under their own names."""
    _forward(op, function, **options)
    if gradient:
        kernel = Elementwise(device(gradient), f"{op}.grad")
        backward(op)(lambda dout, x, **attrs: kernel(dout, x, scalars=_scalars(function, x, attrs)))


def binary(op: str, function: DeviceFunction, *gradients: DeviceFunction, **options: Any) -> None:
    """`function` takes x and y. Each gradient is summed over the axes along which its input was broadcast."""
    _forward(op, function, **options)
    kernels = [Reduction(device(each), name=f"{op}.grad_{name}") for name, each in zip("xy", gradients, strict=False)]

    def pull_back(*arrays: Array) -> Tensor | tuple[Tensor, ...]:
        dout, x, y = map(upload, arrays)
        results = tuple(kernel.onto(target, dout, x, y) for kernel, target in zip(kernels, (x, y), strict=False))
        return results if len(results) > 1 else results[0]

    if gradients:
        backward(op)(pull_back)


def _forward(op: str, function: DeviceFunction, integers: DeviceFunction | None = None, dtype: Any = None) -> None:
    """`integers` replaces `function` for integer inputs. `dtype` is the result's, where it is not the inputs'."""
    for_floats = Elementwise(device(function), op)
    for_integers = Elementwise(device(integers), f"{op}.integers") if integers else for_floats

    @forward(op)
    def compute(x: Array, *others: Array, **attrs: float) -> Tensor:
        kernel = for_floats if is_float(x.dtype) else for_integers
        return kernel(x, *others, dtype=dtype, scalars=_scalars(function, x, attrs))


def _scalars(function: DeviceFunction, x: Array, attrs: dict[str, float]) -> Scalars:
    names = list(signature(function).parameters)[1:] if attrs else []
    return tuple(compute_type(x.dtype)(attrs[name]) for name in names)
