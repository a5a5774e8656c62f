"""The values that the search gives each attr."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from math import isfinite, sqrt
from numbers import Real
from typing import Any

from optest.cases.build import Recipe, build
from optest.cases.changes import differing
from optest.cases.evaluation import evaluate
from optest.cases.search.forms import Form
from optest.cases.survey import AXIS_NAMES
from optest.cases.template import make_template
from optest.reference import Rejected
from optest.spec.model import AttrRange, OpSpec
from optest.values import leaves, with_leaves

SMALL = 8
_SMALL_INTEGERS = (1, 2, 3, 4, 5, 7, 8)
_LARGE_INTEGERS = (16, 33, 65, 261)
_LARGE_ITEMS = (37, 261)
_MOST_LISTS = 6
_BOUNDS = (("min", "max"), ("low", "high"), ("lo", "hi"), ("lower", "upper"))


def attr_values(spec: OpSpec, name: str, forms: Sequence[Form]) -> list[Any]:
    """Those of its stated range, or else those of the same kind and sign as the spec's own."""
    if name in spec.attr_ranges:
        return _distinct(_from_range(spec.attr_ranges[name]))
    if name in AXIS_NAMES:
        return []  # An axis gives the sizes their meaning, so it belongs to the form.
    if name in _unchecked_attrs(spec):
        return []
    seen = _distinct([form.template.source.attrs[name] for form in forms])
    values = [*seen, *(not value for value in seen if isinstance(value, bool))]
    floats = [value for value in seen if isinstance(value, float) and isfinite(value)]
    values += [float(f"{(min(floats) + max(floats)) / 2:.3g}")] if floats else []
    if integers := [value for value in seen if type(value) is int]:
        lengths = [*_SMALL_INTEGERS, *(_LARGE_INTEGERS if _may_be_large(name, forms) else ())]
        values += [*lengths, *([0] if min(integers) <= 0 else [])]
        values += [-length for length in lengths if min(integers) < 0]
    for value in [value for value in seen if isinstance(value, list)][:_MOST_LISTS]:
        if value and all(type(item) is int and item >= 0 for item in value):
            values += [value[::-1], [2 * item + 1 for item in value], [*value[:-1], 4 * value[-1]]]
    for value in {len(value): value for value in seen[::-1] if isinstance(value, list)}.values():
        if (items := leaves(value)) and all(type(item) is int for item in items):
            values += [with_leaves(value, [*items[:-1], length]) for length in _LARGE_ITEMS]
    return _distinct(values)


def size_of(value: object) -> int:
    """Of an integer, or of the largest in a list."""
    return max((abs(item) for item in leaves(value) if type(item) is int), default=0)


def is_like(value: object, other: object) -> bool:
    """Whether one can stand for the other, while the other attrs stay as they are."""
    return type(value) is type(other) and len(leaves(value)) == len(leaves(other))


@lru_cache(maxsize=8)
def _unchecked_attrs(spec: OpSpec) -> set[str]:
    """Those set by an error case that the reference accepts. It cannot say which of their values are valid."""
    unchecked: set[str] = set()
    for case in (case for case in spec.cases if case.raises):
        template = make_template(spec, case)
        with suppress(Rejected):
            evaluate(spec, build(spec, Recipe(case.name, template, template.sizes, declared=True), case.dtypes[0], 0))
            unchecked.update(differing(case.attrs, spec.attrs))
    return unchecked


def in_order(attrs: Mapping[str, Any], changed: Collection[str]) -> bool:
    """No, if a change leaves no room between two bounds. References seldom object, and kernels differ there."""
    pairs = [(name, name.replace(low, high)) for name in attrs for low, high in _BOUNDS if low in name]
    bounds = [(attrs[low], attrs.get(high)) for low, high in pairs if low in changed or high in changed]
    return not any(isinstance(low, Real) and isinstance(high, Real) and high <= low for low, high in bounds)


def _distinct(values: Sequence[Any]) -> list[Any]:
    return list({repr(value): value for value in values}.values())


def _from_range(stated: AttrRange) -> list[Any]:
    if stated.bounds is None:
        return list(stated.values)
    low, high = stated.bounds
    if isinstance(low, float):
        between = [low + (high - low) * share for share in (0.1, 0.5)] + ([sqrt(low * high)] if low > 0 else [])
        return [low, high, *(value for value in (0.0, 1.0, *(float(f"{x:.3g}") for x in between)) if value in stated)]
    usual = [sign * length for length in (0, *_SMALL_INTEGERS, *_LARGE_INTEGERS) for sign in (1, -1)]
    return [value for value in (low, high, low + 1, high - 1, *usual) if value in stated]


def _may_be_large(name: str, forms: Sequence[Form]) -> bool:
    """No, if the cost grows faster than the attr does, as with a padding on each of several axes."""
    form = next(form for form in forms if type(form.template.source.attrs[name]) is int)
    source, costs = form.template.source, []
    for value in (SMALL // 2, SMALL):
        template = replace(form.template, source=replace(source, attrs={**source.attrs, name: value}))
        costs.append(sum((form.measure(form.survey.sizes, template) or {}).values()))
    return not all(costs) or costs[1] <= 2.2 * costs[0]
