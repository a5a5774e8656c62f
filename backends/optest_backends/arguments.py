"""Argument checks that the numpy and numba_cuda backends share. None does any of an op's arithmetic."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from optest import Ragged

Array = NDArray[Any]
Axes = int | list[int] | None


def require(condition: object, rule: str) -> None:
    if not condition:
        raise ValueError(rule)


def require_arrays(*inputs: object) -> None:
    """Each input is an array, a Ragged, a list of those, or None for an optional input that is absent."""
    for each in inputs:
        items = each if isinstance(each, list) else [each]
        if not all(item is None or isinstance(item, np.ndarray | np.generic | Ragged) for item in items):
            raise TypeError(f"an input must be an array, not a {type(each).__name__}")


def one_axis(axis: object, rank: int) -> int:
    """`axis` counted from the front."""
    if not isinstance(axis, int) or isinstance(axis, bool):
        raise ValueError(f"an axis must be an integer, not {axis!r}")
    require(-rank <= axis < rank, f"axis {axis} is out of range for {rank} axes")
    return axis % rank


def many_axes(axis: Axes, rank: int) -> tuple[int, ...]:
    """The axes that `axis` names, counted from the front, in the order given. None names all."""
    if axis is None:
        return tuple(range(rank))
    axes = tuple(one_axis(each, rank) for each in (axis if isinstance(axis, list | tuple) else [axis]))
    require(axes, "the list of axes is empty")
    require(len(set(axes)) == len(axes), f"axis {axis} names an axis twice")
    return axes


def require_indices(indices: Array, low: int, high: int) -> None:
    """Each index lies in [low, high)."""
    require(np.all((indices >= low) & (indices < high)), f"an index is outside [{low}, {high})")
