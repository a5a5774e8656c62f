"""Checks a result's form before its values: how many arrays, their sequence lengths, shapes and dtypes."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from optest.dtypes import NAMES, is_float, name_of, round_to, widen
from optest.oracle.verdict import Mismatch, Verdict, joined
from optest.ragged import Ragged
from optest.values import leaves, with_leaves

_MOST_LENGTHS_SHOWN = 12


def form_then_values(
    got: Any, want: Any, names: Sequence[str], dtypes: Sequence[str], judge_values: Callable[[Any], Verdict]
) -> Verdict:
    """A result in the wrong dtype fails, but its values are judged too, or a known failure would hide them."""
    found = form_mismatch(got, want, names, dtypes)
    if found is None:
        return judge_values(got)
    arrays = leaves(got)
    if found.reason != "dtype" or any(name_of(array) not in NAMES for array in arrays):
        return Verdict(found)
    converted = [round_to(widen(array), dtype) for array, dtype in zip(arrays, dtypes, strict=True)]
    for array, other, name, dtype in zip(arrays, converted, names, dtypes, strict=True):
        if is_float(array) and not is_float(dtype) and not np.array_equal(widen(array), other):
            return Verdict(joined(found, Mismatch("value", f"{name} has values that {dtype} does not hold")))
    values = form_then_values(with_leaves(got, converted), want, names, dtypes, judge_values)
    return Verdict(joined(found, values.mismatch))


def form_mismatch(got: Any, want: Any, names: Sequence[str], dtypes: Sequence[str]) -> Mismatch | None:
    """`names` and `dtypes` run over the arrays of `want`."""
    if found := _structure_mismatch(got, want):
        return found
    for mine, theirs, name, dtype in zip(leaves(got), leaves(want), names, dtypes, strict=True):
        if mine.shape != theirs.shape:
            return Mismatch("shape", f"{name} has shape {mine.shape}, expected {theirs.shape}")
        if name_of(mine) != dtype:
            return Mismatch("dtype", f"{name} has dtype {name_of(mine)}, expected {dtype}")
    return None


def _kind(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"a sequence of {len(value)}"
    return "None" if value is None else "a Ragged" if isinstance(value, Ragged) else "an array"


def _structure_mismatch(got: Any, want: Any) -> Mismatch | None:
    if _kind(got) != _kind(want):
        return Mismatch("structure", f"the kernel returned {_kind(got)}, expected {_kind(want)}")
    if isinstance(want, list | tuple):
        return next(filter(None, map(_structure_mismatch, got, want)), None)
    if isinstance(want, Ragged) and got.lod != want.lod:
        return Mismatch(
            "lod", f"the result has lod {_lod(got.lod)}, expected {_lod(want.lod)}{_first_change(got, want)}"
        )
    return None


def _lod(lod: list[list[int]]) -> str:
    short = all(len(level) <= _MOST_LENGTHS_SHOWN for level in lod)
    return str(lod) if short else "of " + " and ".join(f"{len(level):,}" for level in lod) + " sequences"


def _first_change(got: Ragged, want: Ragged) -> str:
    for mine, theirs in zip(got.lod, want.lod, strict=False):
        for place, (length, right) in enumerate(zip([*mine, "nothing"], [*theirs, "nothing"], strict=False)):
            if length != right:
                return f"\nworst at sequence [{place}]: got {length}, expected {right}"
    return ""
