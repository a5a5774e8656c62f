"""Kernel templates: each turns device functions of single elements into kernels over broadcast tensors."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from optest_backends.arguments import Array
from optest_backends.numba_cuda.devmath import add, identity, maximum
from optest_backends.numba_cuda.layouts import Rows, operands, read
from optest_backends.numba_cuda.memory import Shape, Tensor, compute_type, empty, store, upload
from optest_backends.numba_cuda.runtime import BLOCK, DeviceFunction, Kernel, cuda, device, name_of, wants_a_block

Operand = Array | Tensor
Scalars = tuple[Any, ...]


def common_shape(inputs: Sequence[Operand]) -> Shape:
    shapes = {each.shape for each in inputs}
    return shapes.pop() if len(shapes) == 1 else np.broadcast_shapes(*shapes)


class Elementwise:
    """out = function(*inputs, *scalars), with the inputs broadcast together."""

    def __init__(self, function: DeviceFunction, name: str | None = None) -> None:
        def apply(out: Any, count: Any, inputs: Any, scalars: Any) -> None:
            for index in range(cuda.grid(1), count, cuda.gridsize(1)):
                store(out, index, function(*(read(inputs, index) + scalars)))

        self._kernel = Kernel(apply, f"{name or name_of(function)}[elementwise]")

    def __call__(
        self, *inputs: Operand, dtype: Any = None, scalars: Scalars = (), shape: Shape | None = None
    ) -> Tensor:
        """The result has the first input's dtype and the inputs' common shape, unless they are given."""
        out = empty(common_shape(inputs) if shape is None else shape, inputs[0].dtype if dtype is None else dtype)
        self._kernel.over(out.size, out.data, out.size, operands(list(map(upload, inputs)), out.shape), scalars)
        return out


def block_reducer(combine: DeviceFunction) -> DeviceFunction:
    """A device function of (shared, value) that gives every thread of a block all their values combined.

    `shared` is a shared array of BLOCK elements, free for reuse on return. Every thread must call it.
    """

    @device
    def reduce_block(shared: Any, value: Any) -> Any:
        thread = cuda.threadIdx.x
        shared[thread] = value
        cuda.syncthreads()
        half = BLOCK // 2
        while half > 0:
            if thread < half:
                shared[thread] = combine(shared[thread], shared[thread + half])
            cuda.syncthreads()
            half //= 2
        total = shared[0]
        cuda.syncthreads()
        return total

    return reduce_block


block_sum = block_reducer(add)
block_max = block_reducer(maximum)


class Reduction:
    """out = the values of term(*inputs, *scalars), combined along some axes, with the inputs broadcast together.

    A long row gets a block and a tree in shared memory. A short one gets a thread.
    """

    def __init__(self, term: DeviceFunction = identity, combine: DeviceFunction = add, name: str | None = None) -> None:
        reduce_block = block_reducer(combine)

        @device
        def fold(inputs: Any, scalars: Any, total: Any, first: Any, end: Any, step: Any) -> Any:
            kind = type(total)
            for index in range(first, end, step):
                total = combine(total, kind(term(*(read(inputs, index) + scalars))))
            return total

        def by_thread(out: Any, rows: Any, length: Any, inputs: Any, scalars: Any, start: Any) -> None:
            for row in range(cuda.grid(1), rows, cuda.gridsize(1)):
                store(out, row, fold(inputs, scalars, start, row * length, (row + 1) * length, 1))

        def by_block(out: Any, rows: Any, length: Any, inputs: Any, scalars: Any, start: Any) -> None:
            shared = cuda.shared.array(BLOCK, type(start))
            for row in range(cuda.blockIdx.x, rows, cuda.gridDim.x):
                part = fold(inputs, scalars, start, row * length + cuda.threadIdx.x, (row + 1) * length, BLOCK)
                total = reduce_block(shared, part)
                if cuda.threadIdx.x == 0:
                    store(out, row, total)

        name = f"{name or name_of(term)}[{combine.__name__}"
        self._by_thread = Kernel(by_thread, f"{name} by thread]")
        self._by_block = Kernel(by_block, f"{name} by block]")

    def __call__(
        self, *inputs: Operand, axes: Sequence[int], dtype: Any = None, scalars: Scalars = (), start: Any = 0
    ) -> Tensor:
        """The result keeps `axes` with size 1. `start` is the identity of `combine`.

        It has the first input's dtype unless one is given, and is accumulated in that dtype's compute type.
        """
        rows = Rows(common_shape(inputs), tuple(axes))
        out = empty(rows.reduced(), inputs[0].dtype if dtype is None else dtype)
        count, length = out.size, rows.length
        described = operands(list(map(upload, inputs)), rows.shape, rows.order)
        launch = self._by_block.blocks if wants_a_block(count, length) else self._by_thread.over
        launch(count, out.data, count, length, described, scalars, compute_type(out.dtype)(start))
        return out

    def onto(self, target: Operand, *inputs: Operand, scalars: Scalars = ()) -> Tensor:
        """Reduces to the shape and dtype of `target`, along the axes where it was broadcast: that is its gradient."""
        shape = common_shape(inputs)
        padded = (1,) * (len(shape) - target.ndim) + target.shape
        axes = [axis for axis, size in enumerate(padded) if size == 1]
        return self(*inputs, axes=axes, dtype=target.dtype, scalars=scalars).reshape(target.shape)


convert = Elementwise(identity)
"""convert(x, dtype=..., shape=...): a copy, broadcast, or rounded from the compute type to another dtype."""
total = Reduction()
"""total(x, axes=...) sums, and total.onto(target, gradient) undoes a broadcast."""
largest = Reduction(combine=maximum)
"""largest(x, axes=..., start=-inf)."""
