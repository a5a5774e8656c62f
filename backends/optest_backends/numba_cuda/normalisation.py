"""The norms. Each standardises rows in the compute type, then scales and shifts; they differ in what a row is."""

import math
from typing import Any

from optest_backends.arguments import Array, require
from optest_backends.numba_cuda.base import backward, forward
from optest_backends.numba_cuda.devmath import like, sqrt
from optest_backends.numba_cuda.linalg import dot, times
from optest_backends.numba_cuda.memory import Shape, Tensor, compute_type, empty, load, store, upload
from optest_backends.numba_cuda.rows import RowKernel, RowTable, locate, row_dot, row_sum, rows_along, share, team_sum
from optest_backends.numba_cuda.runtime import device
from optest_backends.numba_cuda.templates import Elementwise, Operand, total

Gradients = tuple[Tensor, Tensor, Tensor]


@RowKernel
@device
def _standardise(row: Any, normal: Any, spreads: Any, x: Any, eps: Any, centred: Any) -> None:
    length, mean, residue = like(eps, row.length), row.zero, row.zero
    if centred:
        # The residue is the mean's rounding error, which matters where the mean dwarfs the spread.
        mean = row_sum(row, x) / length
        for position in share(row):
            residue += load(x, locate(row, position)) - mean
        residue = team_sum(row, residue) / length
    squares = row.zero
    for position in share(row):
        at = locate(row, position)
        deviation = (load(x, at) - mean) - residue
        normal[at] = deviation
        squares += deviation * deviation
    spread = sqrt(team_sum(row, squares) / length + eps)
    for position in share(row):
        normal[locate(row, position)] /= spread
    if row.rank == 0:
        spreads[row.number] = spread


@RowKernel
@device
def _standardise_grad(row: Any, dx: Any, dnormal: Any, normal: Any, spreads: Any, centred: Any) -> None:
    length, spread = like(row.zero, row.length), spreads[row.number]
    shift = row_sum(row, dnormal) / length if centred else row.zero
    stretch = row_dot(row, dnormal, normal) / length
    for position in share(row):
        at = locate(row, position)
        store(dx, at, (dnormal[at] - shift - normal[at] * stretch) / spread)


@Elementwise
@device
def _affine(normal: Any, weight: Any, bias: Any) -> Any:
    return normal * weight + bias


@Elementwise
@device
def _by_statistics(x: Any, mean: Any, variance: Any, eps: Any) -> Any:
    return (x - mean) / sqrt(variance + eps)


@Elementwise
@device
def _by_statistics_grad(dout: Any, weight: Any, variance: Any, eps: Any) -> Any:
    return dout * (weight / sqrt(variance + eps))


def _standardised(rows: RowTable, x: Operand, eps: float, centred: bool = True) -> tuple[Tensor, Tensor]:
    """x with each row brought to a mean square of 1, and what each row was divided by."""
    kind = compute_type(x.dtype)
    normal, spreads = empty(x.shape, kind), empty((rows.count,), kind)
    _standardise(rows, kind, normal.data, spreads.data, upload(x).data, kind(eps), centred)
    return normal, spreads


def _weight_grad(inflow: Tensor, normal: Tensor, weight: Tensor) -> Tensor:
    return dot.onto(weight, inflow, normal).reshape((weight.size,))


def _bias_grad(inflow: Tensor, weight: Tensor) -> Tensor:
    return total.onto(weight, inflow).reshape((weight.size,))


def _gradients(
    rows: RowTable, inflow: Tensor, x: Operand, weight: Tensor, eps: float, centred: bool = True
) -> tuple[Tensor, Tensor]:
    """The gradients of x and of the weight, which comes shaped to broadcast against x."""
    normal, spreads = _standardised(rows, x, eps, centred)
    dx, dnormal = empty(x.shape, x.dtype), times(inflow, weight, dtype=normal.dtype)
    _standardise_grad(rows, x.dtype, dx.data, dnormal.data, normal.data, spreads.data, centred)
    return dx, _weight_grad(inflow, normal, weight)


def _along(x: Operand, axis: int, *vectors: Array) -> list[Tensor]:
    """Vectors with an element for each index of an axis of x, shaped to broadcast against it."""
    require(0 <= axis < x.ndim, f"x has too few axes: {x.shape}")
    require(all(each.shape == (x.shape[axis],) for each in vectors), f"each vector must have length {x.shape[axis]}")
    return [upload(each).reshape(each.shape + (1,) * (x.ndim - 1 - axis)) for each in vectors]


def _last_axis(shape: Shape) -> RowTable:
    return rows_along(shape, [len(shape) - 1])


@forward("layer_norm")
def layer_norm(x: Array, weight: Array, bias: Array, *, eps: float) -> Tensor:
    affine = _along(x, x.ndim - 1, weight, bias)
    return _affine(_standardised(_last_axis(x.shape), x, eps)[0], *affine, dtype=x.dtype)


@backward("layer_norm")
def layer_norm_grad(dout: Array, x: Array, weight: Array, bias: Array, *, eps: float) -> Gradients:
    inflow, scale = upload(dout), upload(weight)
    return *_gradients(_last_axis(x.shape), inflow, x, scale, eps), _bias_grad(inflow, scale)


@forward("rms_norm")
def rms_norm(x: Operand, weight: Array, *, eps: float) -> Tensor:
    [scale] = _along(x, x.ndim - 1, weight)
    return times(_standardised(_last_axis(x.shape), x, eps, centred=False)[0], scale, dtype=x.dtype)


@backward("rms_norm")
def rms_norm_grad(dout: Array, x: Operand, weight: Array, *, eps: float) -> tuple[Tensor, Tensor]:
    return _gradients(_last_axis(x.shape), upload(dout), x, upload(weight), eps, centred=False)


def _groups(shape: Shape, count: int) -> RowTable:
    require(count >= 1 and shape[1] % count == 0, f"num_groups={count} must divide the {shape[1]} channels")
    return _last_axis((shape[0] * count, math.prod(shape[1:]) // count))


@forward("group_norm")
def group_norm(x: Array, weight: Array, bias: Array, *, num_groups: int, eps: float) -> Tensor:
    affine = _along(x, 1, weight, bias)
    return _affine(_standardised(_groups(x.shape, num_groups), x, eps)[0], *affine, dtype=x.dtype)


@backward("group_norm")
def group_norm_grad(dout: Array, x: Array, weight: Array, bias: Array, *, num_groups: int, eps: float) -> Gradients:
    inflow, [scale] = upload(dout), _along(x, 1, weight)
    return *_gradients(_groups(x.shape, num_groups), inflow, x, scale, eps), _bias_grad(inflow, scale)


def _channels(shape: Shape) -> RowTable:
    return rows_along(shape, [0, *range(2, len(shape))])


def _by_running(x: Array, mean: Tensor, variance: Tensor, eps: float) -> Tensor:
    kind = compute_type(x.dtype)
    return _by_statistics(x, mean, variance, dtype=kind, scalars=(kind(eps),))


@forward("batch_norm")
def batch_norm(x: Array, *vectors: Array, training: bool, eps: float) -> Tensor:
    weight, bias, mean, variance = _along(x, 1, *vectors)
    normal = _standardised(_channels(x.shape), x, eps)[0] if training else _by_running(x, mean, variance, eps)
    return _affine(normal, weight, bias, dtype=x.dtype)


@backward("batch_norm")
def batch_norm_grad(dout: Array, x: Array, *vectors: Array, training: bool, eps: float) -> Gradients:
    inflow, (weight, _, mean, variance) = upload(dout), _along(x, 1, *vectors)
    if training:
        dx, dweight = _gradients(_channels(x.shape), inflow, x, weight, eps)
    else:
        dx = _by_statistics_grad(inflow, weight, variance, scalars=(compute_type(x.dtype)(eps),))
        dweight = _weight_grad(inflow, _by_running(x, mean, variance, eps), weight)
    return dx, dweight, _bias_grad(inflow, weight)
