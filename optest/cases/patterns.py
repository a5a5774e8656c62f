"""The kinds of values that generated cases hold."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from math import log, prod, sqrt

import numpy as np

from optest.cases.draw import Draw, Pattern
from optest.cases.mixtures import OF_FLOATS, OF_INTEGERS, OF_MASKS, mixtures
from optest.dtypes import (
    DTYPES,
    NARROW,
    NARROW_FLOATS,
    NARROW_INTEGERS,
    Array,
    is_float,
    round_to,
    widen,
    widened,
)

# Cubes of these stay inside float32, so no sound way to combine elements overflows or underflows on them.
LARGE = 1e10
TINY = 1e-10
_MOST_COMBINATIONS = 4096


def _ordinary(draw: Draw) -> Array:
    return np.asarray(draw.normal() if is_float(draw.dtype) else draw.integers(-9, 9))


def _large(draw: Draw) -> float:
    return min(LARGE, DTYPES[draw.dtype].max)


def _tiny(draw: Draw) -> float:
    return max(TINY, 4 * DTYPES[draw.dtype].tiny)


def _some(value: float, share: float) -> Pattern:
    return lambda draw: np.where(draw.chance(share), value, _ordinary(draw))


def _all(value: float) -> Pattern:
    return lambda draw: np.full(draw.shape, value)


def _at(index: int, value: float, base: Pattern = _ordinary) -> Pattern:
    def pattern(draw: Draw) -> Array:
        values = np.array(base(draw))
        if values.size:
            values.flat[index] = value
        return values

    return pattern


def _one_in_each_row(value: float, base: Pattern = _ordinary) -> Pattern:
    def pattern(draw: Draw) -> Array:
        values = base(draw)
        rows = draw.rows(values)
        if values.size:
            np.put_along_axis(rows, draw.rng.integers(0, rows.shape[-1], (*rows.shape[:-1], 1)), value, axis=-1)
        return values

    return pattern


def _marked_ends(draw: Draw) -> Array:
    """The extremes of each row come last, so that a kernel which misses a tail misses them.

    The very last element is the largest in the first row, the smallest in the second, and so on.
    """
    values = _ordinary(draw)
    rows = draw.rows(values)
    if rows.shape[-1] > 3:
        signs = np.resize([1, -1], rows.shape[:-1])
        peak = signs * (draw.rng.uniform(5, 6) if is_float(draw.dtype) else 12)
        rows[..., -1], rows[..., -2] = peak, -0.9 * peak
    return values


def _sparse(background: int, others: Pattern) -> Pattern:
    """Few elements count, so that in a long sum or product each of them shows."""

    def pattern(draw: Draw) -> Array:
        chosen = draw.chance(min(0.3, 12 / max(1, prod(draw.shape))))
        draw.rows(chosen)[..., -1:] = draw.rows(chosen)[..., :1] = True
        return np.where(chosen, others(draw), background)

    return pattern


def _masked_prefix(draw: Draw, offset: float = 0) -> Array:
    values = _ordinary(draw) + offset
    rows = draw.rows(values)
    rows[..., : 3 * rows.shape[-1] // 4] = -np.inf
    return values


def _beside_infinity(sign: int) -> Pattern:
    """Infinities and one last finite number, which a search that starts from that number never finds."""
    return lambda draw: _one_in_each_row(sign * DTYPES[draw.dtype].max, _all(sign * np.inf))(draw)


def _masked_row(draw: Draw) -> Array:
    values = _ordinary(draw)
    rows = draw.rows(values)
    if values.size:
        rows[(0,) * (rows.ndim - 1)] = -np.inf
    return values


def _nan_first_in_last_row(draw: Draw) -> Array:
    """A kernel that reads past the end of a row, and masks by multiplying with zero, lets this into the row before."""
    values = _ordinary(draw)
    rows = draw.rows(values)
    if values.size:
        rows[(*(-1,) * (rows.ndim - 1), 0)] = np.nan
    return values


def _rows_apart(draw: Draw) -> Array:
    """Rows far from each other, so that none can borrow another's maximum or mean."""
    values = _ordinary(draw)
    rows = draw.rows(values)
    rows += 1000.0 * (np.arange(prod(rows.shape[:-1])).reshape((*rows.shape[:-1], 1)) % 3 - 1)
    return values


def _sorted(direction: int, base: Pattern) -> Pattern:
    return lambda draw: direction * np.sort(np.atleast_1d(base(draw)), axis=draw.axis).reshape(draw.shape)


def _offset(share_of_digits: float) -> Pattern:
    """Ordinary values around a mean so large that it takes this share of the significant digits."""
    return lambda draw: min(LARGE, round(DTYPES[draw.dtype].eps ** -share_of_digits)) + draw.normal()


def _combinations(values: Callable[[Draw], list[float]]) -> Pattern:
    """Across the inputs, every combination of `values` that the shape has room for."""

    def pattern(draw: Draw) -> Array:
        choices = np.array(values(draw), dtype=widened(draw.dtype))
        number, count = draw.place
        if len(choices) ** count > min(prod(draw.shape), _MOST_COMBINATIONS):
            return np.asarray(draw.rng.choice(choices, draw.shape))
        return np.asarray(choices[np.arange(prod(draw.shape)) // len(choices) ** number % len(choices)]).reshape(
            draw.shape
        )

    return pattern


def _both_signs(*values: float) -> list[float]:
    return [signed for value in values for signed in (value, -value)]


def _special(draw: Draw) -> list[float]:
    if not is_float(draw.dtype):
        info = DTYPES[draw.dtype]
        near = (info.min, info.min + 1, info.max - 1, info.max, 0, *_both_signs(1, 2, 3, 7, 2**24 + 1, 2**53 + 1))
        return [value for value in near if info.min <= value <= info.max]
    form = DTYPES[draw.dtype]
    return [*_both_signs(np.nan, 0.0, np.inf, 1, form.max), 0.5, -2.5, form.tiny, *draw.landmarks[:2]]


def _edges(draw: Draw) -> list[float]:
    form = DTYPES[draw.dtype]
    overflow = log(form.max)
    return [
        *_special(draw),
        *_both_signs(1.5, 2, 3, 0.1, 20, 100, 0.5 - form.eps / 4, 1 / form.eps + 1, 2 * sqrt(form.max)),
        *_both_signs(overflow + 0.3, sqrt(form.tiny) / 64),
        *(-0.5, 2.5, 7, 1e-3, 1 + form.eps, 1 - form.eps / 2, form.eps / 8, form.tiny / 4, form.max / 3),
        *(overflow - 0.3, 0.5 / form.eps + 0.5, min(1e8, form.max / 7), -min(1e8, form.max / 7)),
    ]


def _landmarks(draw: Draw) -> list[float]:
    """Where derivatives have kinks, saturate or overflow."""
    return [0, *_both_signs(0.5, 1, 2, 3, 6, 20, 150), *draw.landmarks[:2]]


def _every_value(draw: Draw) -> Array:
    """All values of a type of up to 16 bits. For a wider one: each 16 leading bits, and random bits after."""
    if draw.dtype in NARROW:
        return np.resize(widen(np.arange(256, dtype=np.uint8).view(draw.dtype)), draw.shape)
    bits = 8 * np.dtype(draw.dtype).itemsize
    unsigned = np.dtype(f"uint{bits}")
    leading = np.resize(np.arange(1 << 16, dtype=unsigned), draw.shape) << unsigned.type(bits - 16)
    trailing = draw.rng.integers(0, 1 << (bits - 16), draw.shape, dtype=unsigned)
    values = widen((leading | trailing).view(draw.dtype))
    # Signalling NaNs become quiet ones: libraries differ on them, and no kernel meets them.
    return np.where(np.isnan(values), np.copysign(np.nan, values), values)


def _magnitudes(low: Callable[[Draw], float], high: Callable[[Draw], float]) -> Pattern:
    return lambda draw: draw.signs() * np.exp(draw.uniform(log(low(draw)), log(high(draw))))


def _huge(draw: Draw) -> Array:
    """Values whose squares overflow."""
    largest = DTYPES[draw.dtype].max
    return np.exp(draw.uniform(*sorted([log(2 * sqrt(largest)), log(largest / 8)])))


def _near(value: int) -> Pattern:
    """Integers around `value`, or around the dtype's largest where that is smaller."""
    return lambda draw: (
        draw.integers(-3, 3).astype(draw.dtype) + np.array(min(value, np.iinfo(draw.dtype).max - 3), draw.dtype)
    )


def _all_bits(draw: Draw) -> Array:
    info = np.iinfo(draw.dtype)
    return np.asarray(draw.rng.integers(info.min, info.max, draw.shape, draw.dtype, endpoint=True))


def _true_run(direction: int) -> Pattern:
    """A mask as padding makes it: each row is true from one end, for a length of its own."""

    def pattern(draw: Draw) -> Array:
        length = draw.shape[-1] if draw.shape else 1
        lengths = draw.rng.integers(min(1, length), length, (*draw.shape[:-1], 1), endpoint=True)
        return np.asarray(np.arange(length)[::direction] < lengths).reshape(draw.shape)

    return pattern


def _at_the_end(value: float, draw: Draw) -> Array:
    """Among values near 1, so that the product of the others stays in range."""
    values = draw.uniform(0.9, 1.1)
    draw.rows(values)[..., -1:] = value
    return values


def _ties(draw: Draw) -> Array:
    return draw.integers(-2, 2)


_SHARED: dict[str, Pattern] = {
    "ordinary": _ordinary,
    "marked-ends": _marked_ends,
    "zeros": _all(0),
    "some-zeros": _some(0, 0.3),
    "one-zero-a-row": _one_in_each_row(0),
    "ties": _ties,
    "ascending": _sorted(1, _ordinary),
    "descending": _sorted(-1, _ordinary),
    "special-values": _combinations(_special),
}

_FLOATS: dict[str, Pattern] = {
    **_SHARED,
    "positive": lambda draw: draw.uniform(0.5, 1.5),
    "negative": lambda draw: draw.uniform(-3, -0.5),
    "fractions": lambda draw: draw.uniform(0.05, 0.95),
    "above-one": lambda draw: draw.uniform(1.1, 4),
    "halves": lambda draw: draw.integers(-9, 9) / 2,
    "all-equal": lambda draw: np.full(draw.shape, draw.rng.uniform(1, 2)),
    "nearly-equal": lambda draw: 1 + DTYPES[draw.dtype].eps * draw.integers(0, 9),
    "last-zero": _at(-1, 0, lambda draw: draw.uniform(0.9, 1.1)),
    "zero-at-the-end": partial(_at_the_end, 0),
    "nan-at-the-end": partial(_at_the_end, -np.nan),
    "far-below": lambda draw: draw.normal() - 1000,
    "sparse": _sparse(0, _ordinary),
    "mostly-ones": _sparse(1, lambda draw: draw.uniform(0.6, 1.6)),
    "scale-10": lambda draw: 10 * draw.normal(),
    "scale-300": lambda draw: 300 * draw.normal(),
    "scale-0.001": lambda draw: 1e-3 * draw.normal(),
    "large": lambda draw: draw.signs() * draw.uniform(0.3, 1) * _large(draw),
    "large-positive": lambda draw: draw.uniform(0.6, 1) * _large(draw),
    "large-negative": lambda draw: draw.uniform(-1, -0.6) * _large(draw),
    "huge-positive": _huge,
    "huge-negative": lambda draw: -_huge(draw),
    "large-ties": lambda draw: draw.integers(1, 2) * min(1e8, _large(draw) / 4),
    "large-equal": lambda draw: np.full(draw.shape, min(1e8, _large(draw) / 4)),
    "tiny": lambda draw: draw.signs() * draw.uniform(1, 4) * _tiny(draw),
    "mixed-scales": _magnitudes(lambda _: 1e-3, lambda _: 1e3),
    "all-scales": _magnitudes(lambda draw: DTYPES[draw.dtype].tiny, lambda draw: DTYPES[draw.dtype].max / 2),
    "largest": lambda draw: draw.uniform(0.6, 1) * DTYPES[draw.dtype].max,
    "lowest": lambda draw: draw.uniform(-1, -0.6) * DTYPES[draw.dtype].max,
    "offset": _offset(0.58),
    "large-offset": _offset(0.86),
    "rows-apart": _rows_apart,
    "nan-first": _at(0, np.nan),
    "nan-last": _at(-1, np.nan),
    "some-nan": lambda draw: np.where(draw.chance(0.2), np.copysign(np.nan, draw.normal()), draw.normal()),
    "zeros-and-nan": _one_in_each_row(np.nan, _some(0, 0.5)),
    "zeros-and-inf": _one_in_each_row(np.inf, _some(0, 0.5)),
    "nan-first-in-last-row": _nan_first_in_last_row,
    "ties-of-both-zeros": lambda draw: draw.signs() * draw.integers(0, 1).astype(np.float64),
    "zeros-among-negatives": _one_in_each_row(-0.0, lambda draw: draw.uniform(-3, -0.5)),
    "masked-large-negative": lambda draw: _some(-min(1e9, _large(draw) / 2), 0.3)(draw),
    "late-peak": _at(-1, 1000),
    "one-nan-a-row": _one_in_each_row(np.nan),
    "all-nan": _all(np.nan),
    "some-inf": _some(np.inf, 0.2),
    "one-inf-a-row": _one_in_each_row(np.inf),
    "both-infs": lambda draw: np.where(draw.chance(0.3), draw.signs() * np.inf, draw.normal()),
    "all-inf": _all(np.inf),
    "masked": _some(-np.inf, 0.3),
    "masked-prefix": _masked_prefix,
    "masked-prefix-far-below": partial(_masked_prefix, offset=-1000),
    "lowest-and-masked": _beside_infinity(-1),
    "largest-and-inf": _beside_infinity(1),
    "masked-row": _masked_row,
    "all-masked": _all(-np.inf),
    "edge-values": _combinations(_edges),
    "landmarks": _combinations(_landmarks),
    "every-value": _every_value,
}

_FLOATS |= mixtures(_FLOATS, OF_FLOATS)

_INTEGERS: dict[str, Pattern] = {
    **_SHARED,
    "positive": lambda draw: draw.integers(1, 9),
    "negative": lambda draw: draw.integers(-9, -1),
    "all-equal": _all(3),
    "last-zero": _at(-1, 0, _all(1)),
    "sparse": _sparse(0, _ordinary),
    "mostly-ones": _sparse(1, lambda draw: draw.signs() * draw.integers(1, 2)),
    "scale-300": lambda draw: draw.integers(-900, 900),
    "bytes": lambda draw: draw.integers(0, 255),
    "all-bits": _all_bits,
    "past-2e24": _near(2**24 + 4),
    "past-2e53": _near(2**53 + 4),
    "largest": _near(2**64),
    "lowest": lambda draw: draw.integers(0, 3).astype(draw.dtype) + np.iinfo(draw.dtype).min,
    "all-scales": lambda draw: (
        draw.rng.integers(np.iinfo(draw.dtype).min, np.iinfo(draw.dtype).max, draw.shape, draw.dtype)
        >> draw.integers(0, np.iinfo(draw.dtype).bits - 2).astype(draw.dtype)
    ),
}
_INTEGERS |= mixtures(_INTEGERS, OF_INTEGERS)


def _held(pattern: Pattern) -> Pattern:
    """For a narrow float: the nearest values that it holds, so that large ones do not all turn into NaN."""

    def held(draw: Draw) -> Array:
        form, values = DTYPES[draw.dtype], np.asarray(pattern(draw), np.float64)
        values = np.abs(values) if form.min > 0 else values
        values = values if form.has_nan else np.where(np.isnan(values), 0, values)
        return np.where(np.isinf(values) & (form.overflow == "inf"), values, widen(form.saturate(values)))

    return held


def _wrapped(pattern: Pattern) -> Pattern:
    """For a 4-bit integer: the low bits of the pattern for 8 bits."""
    return lambda draw: widen(round_to(np.asarray(pattern(replace(draw, dtype=widened(draw.dtype)))), draw.dtype))


_NARROW_FLOATS = {name: _held(pattern) for name, pattern in _FLOATS.items()}

_NARROW_INTEGERS: dict[str, Pattern] = {
    **{name: _wrapped(pattern) for name, pattern in _INTEGERS.items()},
    "positive": lambda draw: draw.integers(1, int(DTYPES[draw.dtype].max)),
    "ascending": _sorted(1, _wrapped(_ordinary)),
    "descending": _sorted(-1, lambda draw: -_wrapped(_ordinary)(draw).astype(np.int64)),
    "special-values": _combinations(_special),
    "largest": lambda draw: DTYPES[draw.dtype].max - draw.integers(0, 1),
    "lowest": lambda draw: DTYPES[draw.dtype].min + draw.integers(0, 1),
}

_BOOLEANS: dict[str, Pattern] = {
    **dict.fromkeys(("ordinary", "marked-ends"), lambda draw: draw.integers(0, 1)),
    "zeros": _all(0),
    "all-equal": _all(1),
    "last-zero": _at(-1, 0, _all(1)),
    "sparse": _at(-1, 1, _all(0)),
    "special-values": _combinations(lambda _: [0, 1]),
    "true-prefix": _true_run(1),
    "true-suffix": _true_run(-1),
}
_BOOLEANS |= mixtures(_BOOLEANS, OF_MASKS)

SOME_IGNORED = "some-ignored"
PATTERN_NAMES = frozenset({*_FLOATS, *_INTEGERS, *_BOOLEANS, SOME_IGNORED})


def patterns_for(dtype: str) -> dict[str, Pattern]:
    if dtype in NARROW_FLOATS:
        return _NARROW_FLOATS
    if dtype in NARROW_INTEGERS:
        return _NARROW_INTEGERS
    return _FLOATS if is_float(dtype) else _BOOLEANS if dtype == "bool" else _INTEGERS
