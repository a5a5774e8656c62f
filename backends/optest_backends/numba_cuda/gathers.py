"""Kernel templates in which a thread works out, from the index of its output element, what to read."""

from typing import Any

from optest_backends.arguments import Array
from optest_backends.numba_cuda.memory import Shape, Tensor, compute_type, empty, store, upload
from optest_backends.numba_cuda.runtime import DeviceFunction, Kernel, cuda, device, name_of

NOWHERE = -1
"""The source of an element that gets the fill value."""


class PerElement:
    """out[index] = function(index, *arguments)."""

    def __init__(self, function: DeviceFunction) -> None:
        def generate(out: Any, count: Any, arguments: Any) -> None:
            for index in range(cuda.grid(1), count, cuda.gridsize(1)):
                store(out, index, function(index, *arguments))

        self._kernel = Kernel(generate, f"{name_of(function)}[per element]")

    def __call__(self, shape: Shape, dtype: Any, *arguments: Any) -> Tensor:
        out = empty(shape, dtype)
        self._kernel.over(out.size, out.data, out.size, arguments)
        return out


class Gather:
    """out[index] = x[source(index, *arguments)], bit for bit, or `fill` where the source is NOWHERE."""

    def __init__(self, source: DeviceFunction) -> None:
        def gather(out: Any, count: Any, x: Any, fill: Any, arguments: Any) -> None:
            for index in range(cuda.grid(1), count, cuda.gridsize(1)):
                at = source(index, *arguments)
                if at == NOWHERE:
                    store(out, index, fill)
                else:
                    out[index] = x[at]

        self._kernel = Kernel(gather, f"{name_of(source)}[gather]")

    def __call__(self, x: Array | Tensor, shape: Shape, *arguments: Any, fill: float = 0) -> Tensor:
        out = empty(shape, x.dtype)
        self._kernel.over(out.size, out.data, out.size, upload(x).data, compute_type(x.dtype)(fill), arguments)
        return out


@device
def coordinates(index: Any, length: Any, inner: Any) -> Any:
    """The position of an element in an array of shape (outer, length, inner)."""
    line = index // inner
    return line // length, line % length, index % inner


def resized_along(shape: Shape, axis: int, size: int) -> Shape:
    return (*shape[:axis], size, *shape[axis + 1 :])
