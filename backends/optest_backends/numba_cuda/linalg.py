"""Matrix and vector products."""

import math
from typing import Any

import numpy as np

from optest_backends.arguments import Array, one_axis, require
from optest_backends.numba_cuda.base import backward, forward
from optest_backends.numba_cuda.devmath import add, multiply
from optest_backends.numba_cuda.gathers import PerElement, coordinates
from optest_backends.numba_cuda.layouts import broadcast_strides, layout, offset
from optest_backends.numba_cuda.memory import Tensor, compute_type, empty, load, store, upload
from optest_backends.numba_cuda.runtime import SIMULATED, TILE, Kernel, ceil_divide, cuda, device
from optest_backends.numba_cuda.templates import Elementwise, Reduction, total

_PADDED_TILE = TILE + 1
"""The spare column spreads a tile's columns over the banks of shared memory."""
_SIMULATED_TILE_STEPS = 4
"""Each pair of tiles costs the simulator two barriers, or milliseconds, so only products this small are tiled there."""

times = Elementwise(multiply)
dot = Reduction(multiply)
plus = Elementwise(add)


@device
def _element(matrix: Any, start: Any, row: Any, column: Any) -> Any:
    return load(matrix[0], start + row * matrix[2] + column * matrix[3])


@Kernel
def _tiled_product(out: Any, a: Any, b: Any, sizes: Any, zero: Any) -> None:
    batches, m, n, k = sizes
    a_tile = cuda.shared.array((TILE, _PADDED_TILE), type(zero))
    b_tile = cuda.shared.array((TILE, _PADDED_TILE), type(zero))
    tx, ty = cuda.threadIdx.x, cuda.threadIdx.y
    for batch in range(cuda.blockIdx.z, batches, cuda.gridDim.z):
        a_start, b_start = offset(a[1], batch), offset(b[1], batch)
        for top in range(cuda.blockIdx.y * TILE, m, cuda.gridDim.y * TILE):
            for left in range(cuda.blockIdx.x * TILE, n, cuda.gridDim.x * TILE):
                row, column, part = top + ty, left + tx, zero
                for depth in range(0, k, TILE):
                    a_tile[ty, tx] = _element(a, a_start, row, depth + tx) if row < m and depth + tx < k else zero
                    b_tile[ty, tx] = _element(b, b_start, depth + ty, column) if depth + ty < k and column < n else zero
                    cuda.syncthreads()
                    for step in range(TILE):
                        part += a_tile[ty, step] * b_tile[step, tx]
                    cuda.syncthreads()
                if row < m and column < n:
                    store(out, (batch * m + row) * n + column, part)


@PerElement
@device
def _thin_product(index: Any, a: Any, b: Any, sizes: Any, zero: Any) -> Any:
    _, m, n, k = sizes
    batch, row, column = coordinates(index, m, n)
    a_at, b_at = offset(a[1], batch) + row * a[2], offset(b[1], batch) + column * b[3]
    a_data, b_data, part = a[0], b[0], zero
    for step in range(k):
        part += load(a_data, a_at + step * a[3]) * load(b_data, b_at + step * b[2])
    return part


def _wants_tiles(batches: int, m: int, n: int, k: int) -> bool:
    if SIMULATED and batches * math.prod(ceil_divide(size, TILE) for size in (m, n, k)) > _SIMULATED_TILE_STEPS:
        return False
    return min(m, n) > 1  # Tiles pay by reuse, and a product with a vector has none.


def product(a: Tensor, b: Tensor, dtype: Any, *, a_transposed: bool = False, b_transposed: bool = False) -> Tensor:
    """The product of two batches of matrices, whose leading axes broadcast. Transposing only swaps strides."""
    batch = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])

    def describe(matrix: Tensor, transposed: bool) -> tuple[tuple[int, ...], tuple[Any, ...]]:
        strides, order = broadcast_strides(matrix.shape, len(batch) + 2), -1 if transposed else 1
        return matrix.shape[-2:][::order], (matrix.data, layout(batch, strides[:-2]), *strides[-2:][::order])

    (m, k), left = describe(a, a_transposed)
    (depth, n), right = describe(b, b_transposed)
    require(k == depth, f"the inner sizes {k} and {depth} differ")
    batches = math.prod(batch)
    arguments = (left, right, (batches, m, n, k), compute_type(dtype)(0))
    if not _wants_tiles(batches, m, n, k):
        return _thin_product((*batch, m, n), dtype, *arguments)
    out = empty((*batch, m, n), dtype)
    _tiled_product.tiles((ceil_divide(n, TILE), ceil_divide(m, TILE), batches), out.data, *arguments)
    return out


def _as_matrices(x: Array, y: Array) -> tuple[Tensor, Tensor]:
    require(x.ndim > 0 and y.ndim > 0, "x and y must have an axis")
    a, b = upload(x), upload(y)
    return a.reshape((1, a.size)) if a.ndim == 1 else a, b.reshape((b.size, 1)) if b.ndim == 1 else b


@forward("matmul")
def matmul(x: Array, y: Array) -> Tensor:
    out = product(*_as_matrices(x, y), x.dtype)
    return out.reshape(out.shape[:-2] + x.shape[-2:-1] + y.shape[1:][-1:])


@backward("matmul")
def matmul_grad(dout: Array, x: Array, y: Array) -> tuple[Tensor, Tensor]:
    a, b = _as_matrices(x, y)
    batch = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    inflow = upload(dout).reshape((*batch, a.shape[-2], b.shape[-1]))

    def gradient(target: Tensor, left: Tensor, right: Tensor, **transposed: bool) -> Tensor:
        if target.shape[:-2] == batch:
            return product(left, right, target.dtype, **transposed)
        return total.onto(target, product(left, right, compute_type(target.dtype), **transposed))

    da, db = gradient(a, inflow, b, b_transposed=True), gradient(b, a, inflow, a_transposed=True)
    return da.reshape(x.shape), db.reshape(y.shape)


def _as_rows(x: Array) -> Tensor:
    return upload(x).reshape((math.prod(x.shape[:-1]), x.shape[-1]))


@forward("linear")
def linear(x: Array, weight: Array, bias: Array | None) -> Tensor:
    require(x.ndim > 0 and weight.ndim == 2, "x must have an axis, and weight two")
    require(bias is None or bias.shape == weight.shape[:1], "bias needs one element for each row of weight")
    out = product(_as_rows(x), upload(weight), x.dtype if bias is None else compute_type(x.dtype), b_transposed=True)
    if bias is not None:
        out = plus(out, bias, dtype=x.dtype)
    return out.reshape((*x.shape[:-1], len(weight)))


@backward("linear")
def linear_grad(dout: Array, x: Array, weight: Array, bias: Array | None) -> tuple[Tensor, Tensor, Tensor | None]:
    inflow = _as_rows(dout)
    return (
        product(inflow, upload(weight), x.dtype).reshape(x.shape),
        product(inflow, _as_rows(x), x.dtype, a_transposed=True),
        None if bias is None else total.onto(bias, inflow),
    )


@forward("outer")
def outer(x: Array, y: Array) -> Tensor:
    require(x.ndim == y.ndim == 1, "x and y must be vectors")
    return times(upload(x).reshape((x.size, 1)), y)


@backward("outer")
def outer_grad(dout: Array, x: Array, y: Array) -> tuple[Tensor, Tensor]:
    inflow, column = upload(dout), upload(x).reshape((x.size, 1))
    return dot.onto(column, inflow, y).reshape(x.shape), dot.onto(y, inflow, column)


def _dot_axis(x: Array, y: Array, axis: int) -> int:
    """`axis` among the axes of the broadcast inputs."""
    one_axis(axis, min(x.ndim, y.ndim))
    require(axis < 0, "axis must be counted from the end")
    require(x.shape[axis] == y.shape[axis], f"the lengths {x.shape[axis]} and {y.shape[axis]} differ")
    return max(x.ndim, y.ndim) + axis


@forward("vecdot")
def vecdot(x: Array, y: Array, *, axis: int) -> Tensor:
    axis = _dot_axis(x, y, axis)
    out = dot(x, y, axes=[axis])
    return out.reshape(out.shape[:axis] + out.shape[axis + 1 :])


@backward("vecdot")
def vecdot_grad(dout: Array, x: Array, y: Array, *, axis: int) -> tuple[Tensor, Tensor]:
    axis = _dot_axis(x, y, axis)
    inflow = upload(dout).reshape((*dout.shape[:axis], 1, *dout.shape[axis:]))
    return dot.onto(x, inflow, y), dot.onto(y, inflow, x)
