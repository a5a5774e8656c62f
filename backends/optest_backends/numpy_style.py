"""Attrs in the forms that libraries modelled on NumPy take. The jax and array API backends share these."""

from collections.abc import Sequence
from typing import Any

from optest_backends.arguments import require


def as_tuples(value: Any) -> Any:
    """`value` with tuples for its lists, at any depth."""
    return tuple(map(as_tuples, value)) if isinstance(value, list) else value


def broadcast_shape(old: Sequence[int], shape: Sequence[int]) -> tuple[int, ...]:
    """`shape`, with each -1 replaced by the size that `old` has on that axis."""
    new_axes = len(shape) - len(old)
    require(-1 not in shape[: max(new_axes, 0)], "a new axis has no size to keep")
    return tuple(old[axis - new_axes] if size == -1 else size for axis, size in enumerate(shape))
