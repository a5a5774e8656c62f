"""Checks a result's form before its values: how many arrays, their sequence lengths, shapes and dtypes."""

from collections.abc import Sequence
from typing import Any

from optest.dtypes import name_of
from optest.oracle.verdict import Mismatch
from optest.ragged import Ragged
from optest.values import leaves

_MOST_LENGTHS_SHOWN = 12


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
