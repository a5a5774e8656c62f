"""Walks a kernel's inputs or results: lists, tuples and ragged batches, with None for what is absent."""

from collections.abc import Callable, Iterable
from typing import Any

from optest import Ragged


def map_leaves(function: Callable[[Any], Any], value: Any) -> Any:
    if isinstance(value, list | tuple):
        items = [map_leaves(function, item) for item in value]
        return items if isinstance(value, list) else tuple(items)
    if isinstance(value, Ragged):
        return Ragged(function(value.data), value.lod)
    return None if value is None else function(value)


def leaves(value: Any) -> list[Any]:
    found: list[Any] = []
    map_leaves(found.append, value)
    return found


def with_leaves(value: Any, replacements: Iterable[Any]) -> Any:
    remaining = iter(replacements)
    return map_leaves(lambda _: next(remaining), value)
