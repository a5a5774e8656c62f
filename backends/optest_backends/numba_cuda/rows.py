"""A template for kernels that make several passes over each row, such as softmax and the norms.

A team works on a row: a block that reduces in shared memory if the row is long, and otherwise one thread.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from optest_backends.arguments import Array
from optest_backends.numba_cuda.devmath import INF, like, maximum
from optest_backends.numba_cuda.layouts import Layout, layout, offset, strides_of
from optest_backends.numba_cuda.memory import Shape, Tensor, compute_type, load, upload
from optest_backends.numba_cuda.runtime import BLOCK, DeviceFunction, Kernel, cuda, device, name_of, wants_a_block
from optest_backends.numba_cuda.templates import block_max, block_sum


@dataclass(frozen=True)
class RowTable:
    """Where the rows of a tensor lie. It has `lanes` parallel lines, each cut into rows at `bounds`."""

    lanes: int
    across: Layout
    along: Layout
    bounds: Tensor
    longest: int

    @property
    def count(self) -> int:
        return (self.bounds.size - 1) * self.lanes


def rows_along(shape: Shape, axes: Sequence[int], bounds: Array | None = None) -> RowTable:
    """The rows that run along `axes`: whole lines, unless `bounds` cuts them."""
    strides = strides_of(shape)
    kept = [axis for axis in range(len(shape)) if axis not in axes]
    across, along = (layout([shape[axis] for axis in part], [strides[axis] for axis in part]) for part in (kept, axes))
    if bounds is None:
        bounds = np.array([0, math.prod(shape[axis] for axis in axes)], np.int64)
    lanes = math.prod(shape[axis] for axis in kept)
    return RowTable(lanes, across, along, upload(bounds), int(np.diff(bounds).max(initial=0)))


class Row(NamedTuple):
    """One thread's view of its team's row. Every thread of the team must make the same calls to the reductions."""

    number: Any
    length: Any
    zero: Any
    """In the compute type."""
    rank: Any
    """The thread's place in the team."""
    threads: Any
    shared: Any
    base: Any
    along: Any
    first: Any


@device
def share(row: Any) -> Any:
    """The positions in the row that fall to this thread."""
    return range(row.rank, row.length, row.threads)


@device
def locate(row: Any, position: Any) -> Any:
    return row.base + offset(row.along, row.first + position)


@device
def team_sum(row: Any, part: Any) -> Any:
    return block_sum(row.shared, part) if row.threads > 1 else part


@device
def row_sum(row: Any, x: Any) -> Any:
    part = row.zero
    for position in share(row):
        part += load(x, locate(row, position))
    return team_sum(row, part)


@device
def row_dot(row: Any, x: Any, y: Any) -> Any:
    part = row.zero
    for position in share(row):
        at = locate(row, position)
        part += load(x, at) * load(y, at)
    return team_sum(row, part)


@device
def row_max(row: Any, x: Any) -> Any:
    part = like(row.zero, -INF)
    for position in share(row):
        part = maximum(part, load(x, locate(row, position)))
    return block_max(row.shared, part) if row.threads > 1 else part


class RowKernel:
    """Calls body(row, *arguments) in each thread of each row's team."""

    def __init__(self, body: DeviceFunction) -> None:
        def each_row(count: Any, threads: Any, where: Any, zero: Any, arguments: Any) -> None:
            lanes, across, along, bounds = where
            shared = cuda.shared.array(BLOCK, type(zero))
            rank = cuda.grid(1) % threads
            for number in range(cuda.grid(1) // threads, count, cuda.gridsize(1) // threads):
                first = int(bounds[number // lanes])
                length = int(bounds[number // lanes + 1]) - first
                base = offset(across, number % lanes)
                body(Row(number, length, zero, rank, threads, shared, base, along, first), *arguments)

        self._kernel = Kernel(each_row, f"{name_of(body)}[rows]")

    def __call__(self, rows: RowTable, dtype: Any, *arguments: Any) -> None:
        """Reductions are in the compute type of `dtype`."""
        in_blocks = wants_a_block(rows.count, rows.longest)
        launch = self._kernel.blocks if in_blocks else self._kernel.over
        where = (rows.lanes, rows.across, rows.along, rows.bounds.data)
        launch(rows.count, rows.count, BLOCK if in_blocks else 1, where, compute_type(dtype)(0), arguments)
