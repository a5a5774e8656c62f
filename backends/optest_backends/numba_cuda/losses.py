"""The losses. Each makes its terms in the compute type, and one reduction sums or averages them."""

from typing import Any

import numpy as np

from optest_backends.arguments import Array, require, require_indices
from optest_backends.numba_cuda.base import backward, forward
from optest_backends.numba_cuda.devmath import exp, like, log, sigmoid, softplus
from optest_backends.numba_cuda.memory import Tensor, compute_type, empty, load, store, upload
from optest_backends.numba_cuda.rows import RowKernel, locate, rows_along, share, team_sum
from optest_backends.numba_cuda.runtime import DeviceFunction, device
from optest_backends.numba_cuda.softmax import normaliser
from optest_backends.numba_cuda.templates import Elementwise, Operand, Reduction, convert, total


@Elementwise
@device
def _divided(x: Any, count: Any) -> Any:
    return x / like(x, count)


def _terms_dtype(x: Operand, reduction: str) -> Any:
    require(reduction in ("none", "sum", "mean"), f"unknown reduction {reduction!r}")
    return x.dtype if reduction == "none" else compute_type(x.dtype)


def _reduced(terms: Tensor, dtype: Any, reduction: str, count: Array | Tensor) -> Tensor:
    if reduction == "none":
        return terms
    axes = range(terms.ndim)
    if reduction == "sum":
        return total(terms, axes=axes, dtype=dtype).reshape(())
    return _divided(total(terms, axes=axes), count, dtype=dtype).reshape(())


def _reduced_grad(dout: Array, reduction: str, count: Array | Tensor) -> Tensor:
    """The gradient of the terms, which broadcasts to them."""
    kind = compute_type(dout.dtype)
    return _divided(dout, count, dtype=kind) if reduction == "mean" else convert(dout, dtype=kind)


def _register_pointwise(op: str, term: DeviceFunction, *partials: DeviceFunction) -> None:
    """A loss of two inputs of one shape. Each of `partials` takes (dterm, x, y)."""
    terms, gradients = Elementwise(term), [Elementwise(each) for each in partials]

    @forward(op)
    def loss(x: Array, y: Array, *, reduction: str) -> Tensor:
        require(x.shape == y.shape, f"the shapes {x.shape} and {y.shape} differ")
        return _reduced(terms(x, y, dtype=_terms_dtype(x, reduction)), x.dtype, reduction, np.array(x.size))

    @backward(op)
    def loss_grad(dout: Array, x: Array, y: Array, *, reduction: str) -> tuple[Tensor, ...]:
        inputs = _reduced_grad(dout, reduction, np.array(x.size)), upload(x), upload(y)
        return tuple(gradient(*inputs, dtype=x.dtype) for gradient in gradients)


@device
def _squared_error(x: Any, y: Any) -> Any:
    return (x - y) * (x - y)


@device
def _squared_error_dx(dterm: Any, x: Any, y: Any) -> Any:
    return like(x, 2) * dterm * (x - y)


@device
def _squared_error_dy(dterm: Any, x: Any, y: Any) -> Any:
    return _squared_error_dx(dterm, y, x)


@device
def _logistic(x: Any, target: Any) -> Any:
    return target * softplus(-x) + (like(x, 1) - target) * softplus(x)


@device
def _logistic_dx(dterm: Any, x: Any, target: Any) -> Any:
    # Equal to sigmoid(x) - target, which cancels where the logit is sure and right.
    return dterm * ((like(x, 1) - target) * sigmoid(x) - target * sigmoid(-x))


@device
def _logistic_dtarget(dterm: Any, x: Any, target: Any) -> Any:
    return -dterm * x


_register_pointwise("mse_loss", _squared_error, _squared_error_dx, _squared_error_dy)
_register_pointwise("binary_cross_entropy_with_logits", _logistic, _logistic_dx, _logistic_dtarget)


@Reduction
@device
def _kept(target: Any, ignored: Any) -> Any:
    return 0 if target == ignored else 1


@RowKernel
@device
def _cross_entropy(row: Any, terms: Any, x: Any, targets: Any, ignored: Any, smoothing: Any) -> None:
    target, term = targets[row.number], row.zero
    if target != ignored:
        top, powers = normaliser(row, x)
        shortfall = top - load(x, locate(row, target))
        if smoothing != row.zero:  # Otherwise a class at -inf would give 0 * inf.
            classes, part = like(top, row.length), row.zero
            for position in share(row):
                part += (top - load(x, locate(row, position))) / classes
            shortfall = (like(top, 1) - smoothing) * shortfall + smoothing * team_sum(row, part)
        term = log(powers) + shortfall
    if row.rank == 0:
        store(terms, row.number, term)


@RowKernel
@device
def _cross_entropy_grad(row: Any, dx: Any, dterms: Any, x: Any, targets: Any, ignored: Any, smoothing: Any) -> None:
    target, dterm = targets[row.number], dterms[row.number % len(dterms)]
    top, powers = normaliser(row, x)
    spread = smoothing / like(top, row.length)
    for position in share(row):
        at = locate(row, position)
        wanted = spread + (like(top, 1) - smoothing if position == target else row.zero)
        store(dx, at, row.zero if target == ignored else dterm * (exp(load(x, at) - top) / powers - wanted))


def _count(targets: Tensor, reduction: str, ignored: int) -> Array | Tensor:
    return _kept(targets, axes=[0], scalars=(ignored,)) if reduction == "mean" else np.array(1)


@forward("cross_entropy")
def cross_entropy(x: Operand, target: Array, *, reduction: str, ignore_index: int, label_smoothing: float) -> Tensor:
    require(x.ndim == 2 and target.shape == x.shape[:1], "x must be a matrix, with a target for each row")
    require(0 <= label_smoothing <= 1, "label_smoothing must lie in [0, 1]")
    require_indices(target[target != ignore_index], 0, x.shape[1])
    terms, targets = empty(target.shape, _terms_dtype(x, reduction)), upload(target)
    arguments = upload(x).data, targets.data, ignore_index, compute_type(x.dtype)(label_smoothing)
    _cross_entropy(rows_along(x.shape, [1]), x.dtype, terms.data, *arguments)
    return _reduced(terms, x.dtype, reduction, _count(targets, reduction, ignore_index))


@backward("cross_entropy")
def cross_entropy_grad(
    dout: Array, x: Operand, target: Array, *, reduction: str, ignore_index: int, label_smoothing: float
) -> Tensor:
    dx, targets = empty(x.shape, x.dtype), upload(target)
    dterms = _reduced_grad(dout, reduction, _count(targets, reduction, ignore_index))
    arguments = upload(x).data, targets.data, ignore_index, compute_type(x.dtype)(label_smoothing)
    _cross_entropy_grad(rows_along(x.shape, [1]), x.dtype, dx.data, dterms.data, *arguments)
    return dx
