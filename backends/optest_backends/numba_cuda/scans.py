"""Running sums and products."""

import math
from typing import Any

from optest_backends.arguments import Array, one_axis
from optest_backends.numba_cuda import devmath as m
from optest_backends.numba_cuda.base import backward, forward
from optest_backends.numba_cuda.devmath import like
from optest_backends.numba_cuda.layouts import Rows, offset
from optest_backends.numba_cuda.memory import Tensor, compute_type, empty, load, store, total_dtype, upload
from optest_backends.numba_cuda.runtime import BLOCK, DeviceFunction, Kernel, cuda, device, wants_a_block

_TWO_BLOCKS = 2 * BLOCK
"""A scan reads one half of its shared array while it writes the other."""


class Scan:
    """out = the elements of each row combined so far. `start` is the identity of `combine`.

    A short row gets a thread. In a long one each thread of a block totals a stretch, the block scans those totals in
    shared memory, and each thread scans its stretch from there.
    """

    def __init__(self, combine: DeviceFunction, start: float) -> None:
        @device
        def place(view: Any, row: Any, length: Any, step: Any, reverse: Any) -> Any:
            return offset(view, row * length + (length - 1 - step if reverse else step))

        @device
        def sweep(out: Any, x: Any, walk: Any, row: Any, first: Any, end: Any, running: Any) -> None:
            view, length, reverse, exclusive = walk
            for step in range(first, end):
                at = place(view, row, length, step, reverse)
                before, running = running, combine(running, load(x, at))
                store(out, at, before if exclusive else running)

        def by_thread(out: Any, x: Any, rows: Any, walk: Any, start: Any) -> None:
            for row in range(cuda.grid(1), rows, cuda.gridsize(1)):
                sweep(out, x, walk, row, 0, walk[1], start)

        def by_block(out: Any, x: Any, rows: Any, walk: Any, start: Any) -> None:
            totals = cuda.shared.array(_TWO_BLOCKS, type(start))
            view, length, reverse, _ = walk
            thread = cuda.threadIdx.x
            first, end = thread * length // BLOCK, (thread + 1) * length // BLOCK
            for row in range(cuda.blockIdx.x, rows, cuda.gridDim.x):
                total = start
                for step in range(first, end):
                    total = combine(total, load(x, place(view, row, length, step, reverse)))
                totals[thread] = total
                cuda.syncthreads()
                half, reach = 0, 1
                while reach < BLOCK:
                    if thread >= reach:
                        total = combine(totals[half + thread - reach], total)
                    half, reach = BLOCK - half, 2 * reach
                    totals[half + thread] = total
                    cuda.syncthreads()
                before = totals[half + thread - 1] if thread > 0 else start
                cuda.syncthreads()
                sweep(out, x, walk, row, first, end, before)

        self._start = start
        self._by_thread = Kernel(by_thread, f"scan[{combine.__name__} by thread]")
        self._by_block = Kernel(by_block, f"scan[{combine.__name__} by block]")

    def __call__(
        self, x: Array | Tensor, rows: Rows, dtype: Any, *, reverse: bool = False, exclusive: bool = False
    ) -> Tensor:
        out = empty(x.shape, dtype)
        launch = self._by_block.blocks if wants_a_block(rows.count, rows.length) else self._by_thread.over
        walk = (rows.view(), rows.length, reverse, exclusive)
        launch(rows.count, out.data, upload(x).data, rows.count, walk, compute_type(dtype)(self._start))
        return out


running_sum = Scan(m.add, 0)
running_product = Scan(m.multiply, 1)
_running_logsumexp = Scan(m.logaddexp, -math.inf)


@Kernel
def _carry_back(dx: Any, dout: Any, own: Any, decay: Any, view: Any, rows: Any, length: Any, zero: Any) -> None:
    """The gradient of a scan whose step i has slope own[i] in its element, and decay[i] in the step before."""
    for row in range(cuda.grid(1), rows, cuda.gridsize(1)):
        carried = zero
        for index in range((row + 1) * length - 1, row * length - 1, -1):
            at = offset(view, index)
            carried += load(dout, at)
            store(dx, at, carried * own[at])
            carried *= load(decay, at)


@Kernel
def _logsumexp_slopes(own: Any, decay: Any, x: Any, view: Any, rows: Any, length: Any, zero: Any) -> None:
    """From a running peak and sum, as differences of the rounded results would lose the slopes at large offsets."""
    for row in range(cuda.grid(1), rows, cuda.gridsize(1)):
        peak, total = like(zero, -m.INF), zero
        for index in range(row * length, (row + 1) * length):
            at = offset(view, index)
            value = load(x, at)
            higher = m.maximum(peak, value)
            earlier, this = total * m.exp_below(peak, higher), m.exp_below(value, higher)
            peak, total = higher, earlier + this
            own[at], decay[at] = this / total, earlier / total


def along(x: Array, axis: int) -> Rows:
    return Rows(x.shape, (one_axis(axis, x.ndim),))


def _pull_back(dout: Array, x: Array, rows: Rows, own: Tensor, decay: Tensor) -> Tensor:
    dx = empty(x.shape, x.dtype)
    tensors = (dx.data, upload(dout).data, own.data, decay.data)
    _carry_back.over(rows.count, *tensors, rows.view(), rows.count, rows.length, compute_type(x.dtype)(0))
    return dx


@forward("cumsum")
def cumsum(x: Array, *, axis: int) -> Tensor:
    return running_sum(x, along(x, axis), total_dtype(x.dtype))


@backward("cumsum")
def cumsum_gradient(dout: Array, x: Array, *, axis: int) -> Tensor:
    return running_sum(dout, along(x, axis), x.dtype, reverse=True)


@forward("cumprod")
def cumprod(x: Array, *, axis: int) -> Tensor:
    return running_product(x, along(x, axis), total_dtype(x.dtype))


@backward("cumprod")
def cumprod_gradient(dout: Array, x: Array, *, axis: int) -> Tensor:
    rows, factors = along(x, axis), upload(x)
    return _pull_back(dout, x, rows, running_product(factors, rows, compute_type(x.dtype), exclusive=True), factors)


@forward("logcumsumexp")
def logcumsumexp(x: Array, *, axis: int) -> Tensor:
    return _running_logsumexp(x, along(x, axis), x.dtype)


@backward("logcumsumexp")
def logcumsumexp_gradient(dout: Array, x: Array, *, axis: int) -> Tensor:
    rows, kind = along(x, axis), compute_type(x.dtype)
    own, decay = empty(x.shape, kind), empty(x.shape, kind)
    tensors = (own.data, decay.data, upload(x).data)
    _logsumexp_slopes.over(rows.count, *tensors, rows.view(), rows.count, rows.length, kind(0))
    return _pull_back(dout, x, rows, own, decay)
