"""Reads `attr_ranges`: the values among which the search varies an attr."""

from collections.abc import Mapping
from typing import Any

from optest.spec import keys
from optest.spec.fields import read_pair
from optest.spec.model import AttrRange
from optest.spec.node import Node
from optest.spec.signature import read_attr


def read_attr_ranges(node: Node, defaults: Mapping[str, Any], dtype_attrs: frozenset[str]) -> dict[str, AttrRange]:
    ranges = {}
    for key, value in node.entries("a mapping from an attr to [low, high] or {values: [...]}"):
        name = key.text("the name of an attr")
        if name not in defaults:
            raise key.unknown("attr", defaults)
        if value.is_mapping:
            listed = value.fields(keys.ATTR_VALUES, tuple(keys.ATTR_VALUES))["values"]
            if not listed.items():
                raise listed.error("The list of values is empty.")
            values = (read_attr(item, defaults[name], is_dtype=name in dtype_attrs) for item in listed.items())
            ranges[name] = AttrRange(values=tuple(values))
        else:
            ranges[name] = _between(value, isinstance(defaults[name], float))
    return ranges


def _between(node: Node, is_float: bool) -> AttrRange:
    what = "[low, high], or {values: [...]}"
    low, high = (end.number(f"a number, in {what}") for end in read_pair(node, what))
    if not low <= high or high - low == float("inf"):
        raise node.error(f"A range needs two finite numbers, the lower first, not {low} and {high}.")
    return AttrRange(bounds=(float(low), float(high)) if is_float or float in (type(low), type(high)) else (low, high))
