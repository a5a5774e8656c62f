"""Walks the values that kernels take and return: arrays, ragged batches, and lists or tuples of them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from optest.ragged import Ragged


@dataclass(frozen=True)
class Raw:
    """An input that an error case hands to the kernel as plain Python, not as an array."""

    value: Any


def leaves(value: Any) -> list[Any]:
    """The arrays in `value`, in order."""
    if type(value) is np.ndarray:
        return [value]
    if isinstance(value, list | tuple):
        return [leaf for item in value for leaf in leaves(item)]
    if isinstance(value, Ragged):
        return [value.data]
    return [] if value is None or isinstance(value, Raw) else [value]


def map_leaves(function: Callable[[Any], Any], value: Any) -> Any:
    """`value` with `function` applied to each of its arrays."""
    if type(value) is np.ndarray:
        return function(value)
    if isinstance(value, list):
        return [map_leaves(function, item) for item in value]
    if isinstance(value, tuple):
        return tuple([map_leaves(function, item) for item in value])
    if isinstance(value, Ragged):
        return Ragged(function(value.data), value.lod)
    return value if value is None or isinstance(value, Raw) else function(value)


def with_leaves(value: Any, arrays: Iterable[Any]) -> Any:
    """`value` with its arrays replaced, in order."""
    remaining = iter(arrays)
    return map_leaves(lambda _: next(remaining), value)
