"""Products of matrices and vectors. They go through einsum's own loops, not BLAS; integers wrap."""

import numpy as np

from optest_backends.arguments import Array, require
from optest_backends.numpy.base import grad, kernel, like, unbroadcast, wide


def _as_matrices(x: Array, y: Array) -> tuple[Array, Array]:
    return x[None] if x.ndim == 1 else x, y[:, None] if y.ndim == 1 else y


def _product(x: Array, y: Array) -> Array:
    return np.asarray(np.einsum("...ik,...kj->...ij", wide(x), wide(y)))


@kernel("matmul")
def matmul(x: Array, y: Array) -> Array:
    require(x.ndim > 0 and y.ndim > 0, "x and y each need an axis")
    left, right = _as_matrices(x, y)
    require(left.shape[-1] == right.shape[-2], f"the inner sizes of {x.shape} and {y.shape} differ")
    added = tuple(axis for axis, operand in ((-2, x), (-1, y)) if operand.ndim == 1)
    return like(_product(left, right).squeeze(added), x)


@grad("matmul")
def matmul_grad(dout: Array, x: Array, y: Array) -> tuple[Array, Array]:
    left, right = _as_matrices(x, y)
    dout = dout.reshape(*np.broadcast_shapes(left.shape[:-2], right.shape[:-2]), left.shape[-2], right.shape[-1])
    dx, dy = unbroadcast(_product(dout, right.mT), left), unbroadcast(_product(left.mT, dout), right)
    return dx.reshape(x.shape), dy.reshape(y.shape)


@kernel("linear")
def linear(x: Array, weight: Array, bias: Array | None) -> Array:
    require(weight.ndim == 2 and x.shape[-1:] == weight.shape[1:], f"weight {weight.shape} does not take x {x.shape}")
    require(bias is None or bias.shape == weight.shape[:1], "bias needs one element for each row of weight")
    out = np.einsum("...k,nk->...n", wide(x), wide(weight))
    return like(out if bias is None else out + wide(bias), x)


@grad("linear")
def linear_grad(dout: Array, x: Array, weight: Array, bias: Array | None) -> tuple[Array, Array, Array | None]:
    dout, batch = wide(dout), list(range(x.ndim - 1))
    return (
        like(np.einsum("...n,nk->...k", dout, wide(weight)), x),
        like(np.tensordot(dout, wide(x), (batch, batch)), weight),
        None if bias is None else unbroadcast(dout, bias),
    )


@kernel("outer")
def outer(x: Array, y: Array) -> Array:
    require(x.ndim == y.ndim == 1, "x and y must be vectors")
    return like(np.einsum("i,j->ij", wide(x), wide(y)), x)


@grad("outer")
def outer_grad(dout: Array, x: Array, y: Array) -> tuple[Array, Array]:
    return like(np.einsum("ij,j->i", wide(dout), wide(y)), x), like(np.einsum("ij,i->j", wide(dout), wide(x)), y)


@kernel("vecdot")
def vecdot(x: Array, y: Array, *, axis: int) -> Array:
    require(isinstance(axis, int) and -min(x.ndim, y.ndim) <= axis < 0, f"axis {axis} must count from the end of both")
    require(x.shape[axis] == y.shape[axis], f"{x.shape} and {y.shape} differ on axis {axis}")
    return like((wide(x) * wide(y)).sum(axis=axis), x)


@grad("vecdot")
def vecdot_grad(dout: Array, x: Array, y: Array, *, axis: int) -> tuple[Array, Array]:
    dout = np.expand_dims(wide(dout), axis)
    return unbroadcast(dout * wide(y), x), unbroadcast(dout * wide(x), y)
