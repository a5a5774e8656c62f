"""What each NumPy function does to a traced array. With any other, the gradient is left to finite differences."""

from collections.abc import Sequence
from functools import cache, partial
from math import nan
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from optest.dtypes import Array
from optest.reference.derivatives import EXACT, FACTORS, FLAT, PARTIALS, TRANSCENDENTAL
from optest.reference.tape import CONSTANT, Tape, Untraceable, scales_exactly
from optest.reference.traced import Rule, Traced, first_traced, places_of, plain
from optest.values import leaves

_MOST_CONSTANTS_OF_AN_ARRAY = 8


def _elementwise(ufunc: np.ufunc, *operands: Any) -> Traced:
    name, first, values = ufunc.__name__, first_traced(operands), plain(operands)
    tape, traced = first.tape, [isinstance(each, Traced) for each in operands]
    factors = [each for each in operands if name in ("multiply", "divide") and not isinstance(each, Traced)]
    for factor in factors:
        tape.constants += np.ravel(factor)[-_MOST_CONSTANTS_OF_AN_ARRAY:].tolist()
    root_or_product = "power" in name and not traced[1] and np.ndim(values[1]) == 0 and 2 * values[1] % 1 == 0
    tape.constants += [nan] * (name in TRANSCENDENTAL and not root_or_product) + FACTORS.get(name, [])
    log_of_sum = name in ("log", "log1p") and first.is_sum
    exact = name in EXACT or (any(map(scales_exactly, factors)) and (name == "multiply" or traced[0]))
    result = np.asarray(ufunc(*values) if exact else tape.rounded(ufunc(*values)))

    def pull(gradient: Array, y: Array, *saved: Any) -> list[Any]:
        slopes = [rule(y, *saved) if wanted else None for rule, wanted in zip(PARTIALS[name], traced, strict=True)]
        if log_of_sum and tape.noise:
            # A kernel that has saved the logarithm of a sum gets the sum back from it.
            slopes = [np.exp(-y)]
        if "power" in name and not root_or_product and tape.noise:
            errors = _shared_by_a_power(tape, *saved)
            slopes = [None if slope is None else slope * error for slope, error in zip(slopes, errors, strict=True)]
        incoming = [gradient] * len(slopes)
        if tape.noise and name == "divide" and traced[1] and np.size(saved[1]) < y.size:
            incoming[1] = gradient + tape.noise.of_a_normaliser(gradient, y.shape, tape.row_terms)
        pairs = zip(incoming, slopes, strict=True)
        return [None if slope is None else _product(each, slope, exact, tape) for each, slope in pairs]

    traced_result = first.step(result, operands, pull, result, *values)
    if tape.noise and result.size and name == "subtract" and traced[1] and operands[1].is_mean:
        tape.centres(tape.size - result.size, result.shape, np.shape(values[1]))
    if tape.noise and name == "divide" and traced[0] and first.is_exp and np.size(values[1]) < result.size:
        tape.saves_shares(first.compact_places, result, values[1])
    traced_result.is_exp = name == "exp"
    traced_result.is_mean = name == "divide" and first.is_sum and not traced[1]
    return traced_result


def _shared_by_a_power(tape: Tape, base: Any, exponent: Any) -> tuple[Any, Any]:
    """The factors by which rounding b - 1 and log(a) changes the slopes of a ** b. A broadcast operand shares them."""
    error = tape.rounded(exponent - 1.0) - (exponent - 1.0)
    return 1 + np.nan_to_num(error * np.log(np.abs(base)), posinf=0, neginf=0), tape.rounded(np.ones(np.shape(base)))


def _product(gradient: Array, slope: Any, exact: bool, tape: Tape) -> Any:
    if type(slope) is float and slope == 1:
        return gradient
    exact = exact or scales_exactly(slope)
    product = gradient * slope if exact else np.multiply(*tape.factors(gradient, slope))
    if np.isnan(np.sum(product)):
        # A branch that was not taken may have overflowed.
        product = np.where(gradient == 0, 0, product)
    return product if exact else tape.rounded(product)


def _spread_over(gradient: Array, shape: tuple[int, ...], axis: Any, keepdims: bool) -> Array:
    return np.broadcast_to(gradient if keepdims or axis is None or not shape else np.expand_dims(gradient, axis), shape)


def _reduce(ufunc: np.ufunc, x: Any, axis: Any = 0, dtype: Any = None, *, keepdims: bool = False, **more: Any) -> Any:
    if dtype not in (None, np.float64) or more.keys() - {"initial"}:
        raise Untraceable("a reduction has a dtype or a mask")
    tape, result = x.tape, ufunc.reduce(x.value, axis, keepdims=keepdims, **more)
    result = result if ufunc.__name__ in EXACT else tape.rounded(result)
    spread = partial(_spread_over, shape=x.shape, axis=axis, keepdims=keepdims)
    if ufunc is np.add:
        # A sum of one term comes back through no broadcast, but a kernel rounds there as it does for any length.
        alone = np.size(result) == x.size
        total = x.step(result, [x], lambda gradient: [spread(tape.rounded(gradient) if alone else gradient)])
        total.is_sum = True
        return total
    if ufunc is np.multiply:

        def by_the_others(gradient: Array, y: Array, values: Array) -> list[Array]:
            if not (zeros := values == 0).any():
                return [tape.rounded(spread(gradient * y) / values)]
            factors = np.where(zeros, 1, values)
            others = spread(gradient * tape.rounded(ufunc.reduce(factors, axis, keepdims=keepdims, **more))) / factors
            return [tape.rounded(np.where(spread(zeros.sum(axis, keepdims=keepdims)) == zeros, others, 0))]

        return x.step(result, [x], by_the_others, result, x.value)

    def shared_by_ties(gradient: Array, y: Array, values: Array) -> list[Array]:
        chosen, gradient = values == spread(y), tape.without_residue(gradient)
        return [chosen * spread(gradient / np.maximum(chosen.sum(axis, keepdims=keepdims), 1))]

    return x.step(result, [x], shared_by_ties, result, x.value)


def _from_the_end(ufunc: np.ufunc, values: Array, axis: int) -> Array:
    return np.flip(ufunc.accumulate(np.flip(values, axis), axis), axis)


def _of_running_products(gradient: Array, products: Array, values: Array, axis: int) -> Array:
    """The first zero has the slope that a one in its place would have. Nothing after it has any."""
    slopes = _from_the_end(np.add, gradient * products, axis) / values
    if not (zeros := values == 0).any():
        return np.asarray(slopes)
    seen = zeros.cumsum(axis)
    first = zeros & (seen == 1)
    as_one = _from_the_end(np.add, gradient * np.where(first, 1, values).cumprod(axis), axis)
    return np.select([seen == 0, first], [slopes, as_one], 0)


def _accumulate(ufunc: np.ufunc, x: Traced, axis: int | None = 0) -> Traced:
    x, along = (x.reshape(-1), 0) if axis is None else (x, axis)
    rounded = x.tape.rounded
    x.tape.constants += [nan] * (ufunc is np.logaddexp)
    result = rounded(ufunc.accumulate(x.value, along))

    def pull(gradient: Array, y: Array, values: Array) -> list[Array]:
        if ufunc is np.add:
            return [rounded(_from_the_end(np.add, gradient, along))]
        if ufunc is np.multiply:
            return [rounded(_of_running_products(gradient, y, values, along))]
        logs = (np.log(np.maximum(sign * gradient, 0)) - y for sign in (1, -1))
        up, down = (np.exp(values + _from_the_end(np.logaddexp, each, along)) for each in logs)
        return [rounded(up - down)]

    return x.step(result, [x], pull, result, x.value)


def _reduce_at(ufunc: np.ufunc, x: Traced, starts: Array, axis: int = 0) -> Traced:
    lengths = np.diff(starts, append=x.shape[axis])
    if lengths.sum() != x.shape[axis] or (lengths < 1).any():
        raise Untraceable("the runs of reduceat do not cover the axis")
    result, spread = ufunc.reduceat(x.value, starts, axis), partial(np.repeat, repeats=lengths, axis=axis)
    if ufunc is np.add:
        return x.step(x.tape.rounded(result), [x], lambda gradient: [spread(gradient)])
    chosen = x.value == spread(result)
    ties = np.add.reduceat(chosen, starts, axis, np.intp)
    return x.step(result, [x], lambda g: [chosen * spread(x.tape.without_residue(g) / ties)])


def _add_at(target: Traced, index: Any, updates: Any) -> None:
    result = target.value.copy()
    np.add.at(result, index, plain(updates))
    target[...] = target.step(target.tape.rounded(result), [target, updates], lambda g: [g, g[index]])


def _matmul(a: Any, b: Any) -> Any:
    if np.ndim(a) == 1 or np.ndim(b) == 1:
        return _matmul(a, b[:, None])[..., 0] if np.ndim(b) == 1 else _matmul(a[None], b)[..., 0, :]
    first = first_traced((a, b))
    rounded = first.tape.rounded

    def pull(gradient: Array, y: Array, left: Array, right: Array) -> list[Any]:
        if first.tape.noise:
            first.tape.row_terms = np.linalg.norm(gradient * y, axis=-1, keepdims=True)
        gradient, left, right = first.tape.factors(gradient, left, right)
        return [
            rounded(gradient @ right.mT) if isinstance(a, Traced) else None,
            rounded(left.mT @ gradient) if isinstance(b, Traced) else None,
        ]

    result = rounded(plain(a) @ plain(b))
    return first.step(result, [a, b], pull, result, plain(a), plain(b))


def _vecdot(a: Any, b: Any, axis: int = -1) -> Any:
    return np.sum(np.moveaxis(a, axis, -1) * np.moveaxis(b, axis, -1), -1)


def _dot(a: Any, b: Any) -> Any:
    if np.ndim(b) > 2 or 0 in (np.ndim(a), np.ndim(b)):
        raise Untraceable("this dot is no matrix product")
    return _matmul(a, b)


def _einsum(subscripts: str, *operands: Any, **options: Any) -> Traced:
    terms, _, output = subscripts.replace(" ", "").partition("->")
    first, specs = first_traced(operands), terms.split(",")
    letters = [spec.replace(".", "") for spec in specs]
    if "->" not in subscripts or any(len(set(each)) < len(each) for each in letters):
        raise Untraceable("this einsum has a diagonal, or leaves its output unsaid")
    rounded = first.tape.rounded

    def part(place: int, gradient: Array, values: Sequence[Array]) -> Any:
        others = [other for other in range(len(specs)) if other != place]
        formula = ",".join([output, *(specs[other] for other in others)]) + "->" + specs[place]
        return rounded(np.einsum(formula, gradient, *(values[other] for other in others), **options))

    def pull(gradient: Array, *values: Array) -> list[Any]:
        gradient, *factors = first.tape.factors(gradient, *values)
        return [part(at, gradient, factors) if isinstance(each, Traced) else None for at, each in enumerate(operands)]

    return first.step(rounded(np.einsum(subscripts, *plain(operands), **options)), operands, pull, *plain(operands))


def _move(function: Rule, x: Any, *arguments: Any, **options: Any) -> Any:
    """`x` is one array, or several."""
    several = isinstance(x, list | tuple)
    first = first_traced(x if several else [x])
    values = function(plain(x), *arguments, **options)
    places = function(list(map(places_of, x)) if several else x.places, *arguments, **options)
    if isinstance(values, list):
        return list(map(first.like, values, places))
    return first.like(values, np.asarray(places))


def _pad(x: Traced, widths: Any, mode: str = "constant", constant_values: Any = 0) -> Any:
    if mode == "constant":
        return x.like(np.pad(x.value, widths, constant_values=constant_values), np.pad(x.places, widths))
    if mode not in ("edge", "reflect", "symmetric", "wrap"):
        raise Untraceable("the padding is computed")
    return _move(np.pad, x, widths, mode)


def _where(condition: Any, a: Any, b: Any) -> Traced:
    mask, first = np.asarray(plain(condition), bool), first_traced((a, b))

    def pull(gradient: Array) -> list[Array | None]:
        pairs = zip((a, b), (mask, ~mask), strict=True)
        return [np.where(taken, gradient, 0) if isinstance(each, Traced) else None for each, taken in pairs]

    return first.step(np.where(mask, plain(a), plain(b)), [a, b], pull)


def _clip(x: Any, low: Any = None, high: Any = None, *, min: Any = None, max: Any = None) -> Any:
    for ufunc, bound in ((np.maximum, low), (np.maximum, min), (np.minimum, high), (np.minimum, max)):
        x = x if bound is None else ufunc(x, bound)
    return x


def _sort(x: Traced, axis: int = -1, **options: Any) -> Any:
    return _move(np.take_along_axis, x, np.argsort(x.value, axis, **options), axis)


def _mean(x: Traced, axis: Any = None, *, keepdims: bool = False) -> Any:
    total = _reduce(np.add, x, axis, keepdims=keepdims)
    return total / (x.size // max(total.size, 1))


def _var(x: Traced, axis: Any = None, *, ddof: float = 0, keepdims: bool = False) -> Any:
    total = _reduce(np.add, np.square(x - _mean(x, axis, keepdims=True)), axis, keepdims=keepdims)
    return total / (x.size // max(total.size, 1) - ddof)


def _norm(x: Traced, *, axis: Any = None, keepdims: bool = False) -> Any:
    return np.sqrt(_reduce(np.add, np.square(x), axis, keepdims=keepdims))


def _filled(tape: Tape, function: Rule, *arguments: Any, **options: Any) -> Any:
    """A new float array is traced too, since the code may go on to write computed values into it."""
    values = function(*arguments, **options)
    places = np.full_like(values, CONSTANT, np.intp)
    return Traced(tape, rule_for, values, places) if values.dtype.kind == "f" else values


def _filled_like(function: Rule, x: Traced, *arguments: Any, **options: Any) -> Any:
    return _filled(x.tape, function, x.value, *arguments, **options)


class TracingNumpy:
    """Stands for the module `numpy`, but the float arrays that it makes from a shape are traced."""

    def __init__(self, tape: Tape) -> None:
        self._tape = tape

    def __getattr__(self, name: str) -> Any:
        found = getattr(np, name)
        return partial(_filled, self._tape, found) if name in ("zeros", "ones", "empty", "full") else found


def _without_floats(function: Rule, *arguments: Any, **options: Any) -> Any:
    """Comparisons, indices and shapes have no gradient."""
    result = function(*plain(arguments), **options)
    if any(np.asarray(each).dtype.kind not in "biu" for each in leaves(result)):
        raise Untraceable(f"there is no rule for {function.__name__}")
    return result


def _over_all_axes(rule: Rule, ufunc: np.ufunc) -> Rule:
    return lambda x, axis=None, *arguments, **options: rule(ufunc, x, axis, *arguments, **options)


# By name, since mypy takes minutes over a tuple of these functions.
_MOVE_NAMES = """
    array_split broadcast_to concatenate copy diagonal expand_dims flip hstack moveaxis ravel repeat reshape roll split
    squeeze stack swapaxes take take_along_axis tile transpose tril triu vstack
"""
_MOVES: list[Any] = [*(getattr(np, name) for name in _MOVE_NAMES.split()), sliding_window_view]
_LIKES: list[Any] = [np.zeros_like, np.ones_like, np.empty_like, np.full_like]
_FUNCTIONS: dict[Any, Rule] = {
    **{each: partial(_move, each) for each in _MOVES},
    **{each: partial(_filled_like, each) for each in _LIKES},
    np.sum: _over_all_axes(_reduce, np.add),
    np.prod: _over_all_axes(_reduce, np.multiply),
    np.max: _over_all_axes(_reduce, np.maximum),
    np.min: _over_all_axes(_reduce, np.minimum),
    np.cumsum: _over_all_axes(_accumulate, np.add),
    np.cumprod: _over_all_axes(_accumulate, np.multiply),
    np.mean: _mean,
    np.var: _var,
    np.std: lambda *arguments, **options: np.sqrt(_var(*arguments, **options)),
    np.linalg.norm: _norm,
    np.dot: _dot,
    np.outer: lambda a, b: np.ravel(a)[:, None] * np.ravel(b),
    np.einsum: _einsum,
    np.pad: _pad,
    np.where: _where,
    np.clip: _clip,
    np.sort: _sort,
    np.round: lambda x, *arguments: np.round(x.value, *arguments),
}
_RULES: dict[str, dict[Any, Rule]] = {
    "": _FUNCTIONS,
    "reduce": {each: partial(_reduce, each) for each in (np.add, np.multiply, np.maximum, np.minimum)},
    "accumulate": {each: partial(_accumulate, each) for each in (np.add, np.multiply, np.logaddexp)},
    "reduceat": {each: partial(_reduce_at, each) for each in (np.add, np.maximum, np.minimum)},
    "at": {np.add: _add_at},
    "__call__": {np.matmul: _matmul, np.vecdot: _vecdot},
}


@cache
def rule_for(function: Any, method: str) -> Rule:
    """`method` is a ufunc's, or nothing for any other function."""
    if rule := _RULES.get(method, {}).get(function):
        return rule
    if method == "__call__" and function.__name__ in PARTIALS:
        return partial(_elementwise, function)
    if method == "__call__" and function.__name__ in FLAT:
        return lambda *operands: function(*plain(operands))
    return partial(_without_floats, getattr(function, method) if method else function)
