"""Runs a traced JAX function in NumPy, with every float in one dtype whatever the function casts to."""

from collections.abc import Callable, Sequence
from functools import reduce
from math import prod
from string import ascii_letters
from typing import Any

import jax
import numpy as np
from jax.extend import core
from scipy import special

from optest.dtypes import FLOATS

_PRODUCTS_IN_A_BLAS_STEP = 32
_ELEMENTS_FOR_A_CALL = 1000
_CALLS = frozenset({"jit", "pjit", "closed_call", "custom_jvp_call", "custom_vjp_call", "checkpoint", "remat2"})

_UFUNCS: dict[str, Callable[..., Any]] = {
    **{name: getattr(np, name) for name in "abs ceil cos cosh exp exp2 expm1 floor log log1p sign sin".split()},  # noqa: SIM905
    **{name: getattr(np, name) for name in ("sinh", "sqrt", "square", "tan", "tanh")},
    **dict.fromkeys(("add", "add_any"), np.add),
    **{"sub": np.subtract, "mul": np.multiply, "neg": np.negative, "max": np.maximum, "min": np.minimum},
    **{"eq": np.equal, "ne": np.not_equal, "lt": np.less, "le": np.less_equal, "gt": np.greater},
    **{"ge": np.greater_equal, "and": np.bitwise_and, "or": np.bitwise_or, "not": np.invert, "pow": np.power},
    **{"erf": special.erf, "erfc": special.erfc, "logistic": special.expit, "is_finite": np.isfinite},
    **dict.fromkeys(("stop_gradient", "copy", "copy_p", "name"), lambda x: x),
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "one_minus_square": lambda x: (1 + x) * (1 - x),
    "select_n": lambda which, *cases: reduce(
        lambda chosen, number: np.where(which == number, cases[number], chosen), range(1, len(cases)), cases[0]
    ),
}


def _broadcast_in_dim(x: Any, *, shape: Any, broadcast_dimensions: Any, **_: Any) -> Any:
    sizes = dict(zip(broadcast_dimensions, np.shape(x), strict=True))
    return np.broadcast_to(np.reshape(x, [sizes.get(axis, 1) for axis in range(len(shape))]), shape, subok=True)


def _dot_general(a: Any, b: Any, *, dimension_numbers: Any, **_: Any) -> Any:
    (summed_a, summed_b), (batch_a, batch_b) = dimension_numbers
    left, right = list(ascii_letters[: a.ndim]), list(ascii_letters[a.ndim : a.ndim + b.ndim])
    for mine, theirs in zip((*summed_a, *batch_a), (*summed_b, *batch_b), strict=True):
        right[theirs] = left[mine]
    kept = [*(left[axis] for axis in batch_a), *(each for each in left + right if (left + right).count(each) == 1)]
    return np.einsum(f"{''.join(left)},{''.join(right)}->{''.join(kept)}", a, b, optimize=True)


def _slice(x: Any, *, start_indices: Any, limit_indices: Any, strides: Any) -> Any:
    return x[tuple(map(slice, start_indices, limit_indices, strides or [1] * x.ndim))]


def _cumsum(x: Any, *, axis: int, reverse: bool) -> Any:
    return np.flip(np.cumsum(np.flip(x, axis), axis, x.dtype), axis) if reverse else np.cumsum(x, axis, x.dtype)


_WITH_PARAMETERS: dict[str, Callable[..., Any]] = {
    "broadcast_in_dim": _broadcast_in_dim,
    "concatenate": lambda *arrays, dimension: np.concatenate(arrays, dimension),
    "cumsum": _cumsum,
    "dot_general": _dot_general,
    "integer_pow": lambda x, y: x**y,
    "iota": lambda dtype, shape, dimension, **_: np.indices(shape, dtype)[dimension],
    "reduce_and": lambda x, axes, **_: np.all(x, tuple(axes)),
    "reduce_or": lambda x, axes, **_: np.any(x, tuple(axes)),
    "reduce_sum": lambda x, axes, **_: np.sum(x, tuple(axes), x.dtype),
    "reshape": lambda x, new_sizes, dimensions, **_: np.reshape(
        np.transpose(x, dimensions or range(x.ndim)), new_sizes
    ),
    "rev": lambda x, dimensions: np.flip(x, dimensions),
    "slice": _slice,
    "split": lambda x, sizes, axis: np.split(x, np.cumsum(sizes)[:-1], axis),
    "squeeze": lambda x, dimensions: np.squeeze(x, tuple(dimensions)),
    "transpose": lambda x, permutation: np.transpose(x, permutation),
}
_OF_FLOATS: dict[str, Callable[..., Any]] = {
    "div": lambda a, b, **_: a / b,
    "reduce_max": lambda x, axes, **_: np.max(x, tuple(axes), initial=-np.inf),
    "reduce_min": lambda x, axes, **_: np.min(x, tuple(axes), initial=np.inf),
}


def run_jaxpr(closed: Any, arrays: Sequence[Any], dtype: Any, work: dict[object, float] | None = None) -> list[Any]:
    """`work`, if it is given, gets the elements of each step."""

    def wide(kind: Any) -> Any:
        return dtype if np.dtype(kind).name in FLOATS else kind

    def constant(value: Any, variable: Any) -> Any:
        return np.asarray(value).astype(wide(variable.aval.dtype))

    def run(inner: Any, inputs: Sequence[Any], path: tuple[int, ...]) -> list[Any]:
        jaxpr = getattr(inner, "jaxpr", inner)
        values = dict(zip(jaxpr.constvars, map(constant, getattr(inner, "consts", ()), jaxpr.constvars), strict=True))
        values.update(zip(jaxpr.invars, inputs, strict=True))

        def read(variable: Any) -> Any:
            return constant(variable.val, variable) if isinstance(variable, core.Literal) else values[variable]

        for number, step in enumerate(jaxpr.eqns):
            given = [read(each) for each in step.invars]
            if step.primitive.name in _CALLS:
                results = run(step.params.get("call_jaxpr") or step.params["jaxpr"], given, (*path, number))
            else:
                results = _step(step, given, wide)
                if work is not None:
                    _count(work, (*path, number), step, [*given, *results])
            values.update(zip(step.outvars, results, strict=True))
        return [read(each) for each in jaxpr.outvars]

    return run(closed, arrays, ())


def _step(step: Any, given: list[Any], wide: Callable[[Any], Any]) -> list[Any]:
    name, parameters = step.primitive.name, step.params
    kinds = [wide(each.aval.dtype) for each in step.outvars]
    if name == "convert_element_type":
        result = given[0]
    elif name in _UFUNCS:
        result = _UFUNCS[name](*given)
    elif name in _WITH_PARAMETERS:
        result = _WITH_PARAMETERS[name](*given, **parameters)
    elif name in _OF_FLOATS and given[0].dtype.kind == "f":
        result = _OF_FLOATS[name](*given, **parameters)
    else:
        result = _in_jax(step, given, wide)
    results = result if step.primitive.multiple_results else [result]
    return [each if each.dtype == kind else each.astype(kind) for each, kind in zip(results, kinds, strict=True)]


def _in_jax(step: Any, given: list[Any], wide: Callable[[Any], Any]) -> Any:
    """A step with a traced body of its own, such as a loop, takes only the dtypes with which it was traced."""
    parameters = dict(step.params)
    has_body = step.primitive.name in ("scan", "while", "cond", "pallas_call", "bitcast_convert_type")
    if parameters.get("preferred_element_type") is not None:
        parameters["preferred_element_type"] = np.dtype(wide(parameters["preferred_element_type"]))
    kinds = [each.aval.dtype if has_body else None for each in step.invars]
    result = step.primitive.bind(*map(jax.numpy.asarray, map(np.asarray, given), kinds), **parameters)
    # An array's subclass is what shows the later steps to the noise.
    kind = next((type(each) for each in given if isinstance(each, np.ndarray) and type(each) is not np.ndarray), None)
    return jax.tree.map(lambda each: np.array(each).view(kind or np.ndarray), result)


def _count(work: dict[object, float], key: object, step: Any, arrays: list[Any]) -> None:
    work[key] = max(map(np.size, arrays), default=0)
    work[key, "calls"] = _ELEMENTS_FOR_A_CALL
    if step.primitive.name == "dot_general":
        summed = prod(arrays[0].shape[axis] for axis in step.params["dimension_numbers"][0][0])
        work[key, "products"] = arrays[-1].size * summed / _PRODUCTS_IN_A_BLAS_STEP
    elif step.primitive.name == "conv_general_dilated":
        channels = arrays[1].shape[step.params["dimension_numbers"].rhs_spec[0]]
        work[key, "products"] = arrays[-1].size * arrays[1].size / max(1, channels) / _PRODUCTS_IN_A_BLAS_STEP
