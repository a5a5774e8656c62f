"""Puts wrong elements into words and pictures."""

from math import prod

import numpy as np

from optest.cases.case import Case, broadcasts_to
from optest.dtypes import Array, is_float, round_to, widen
from optest.oracle.verdict import Mismatch, WrongElements
from optest.results import Element, Evidence

_WORST_SHOWN = 5
_MAP_ROWS, _MAP_COLUMNS = 16, 64
_VALUE_RANGES = 12


def show(value: object, dtype: str) -> str:
    """The shortest text that tells `value` from its neighbours in `dtype`."""
    if not is_float(dtype):
        return str(value)
    rounded = round_to(np.array(value, np.float64), dtype)
    return str(rounded[()] if rounded.dtype.kind == "f" else rounded.astype(np.float32)[()])


def mismatch(wrong: WrongElements, case: Case | None) -> Mismatch:
    order = np.argsort(-wrong.used, kind="stable")[:_WORST_SHOWN]
    worst = [_element(wrong, place, case) for place in order]
    first, count, total = worst[0], wrong.index.size, prod(wrong.shape)
    what = "differ" if wrong.tolerance == "exact" else "are outside the budget"
    subject = "" if wrong.tensor == "output" else f"{wrong.tensor}: "
    times = "" if first.budget_used is None else f", {_times(first.budget_used)} times the budget"
    message = (
        f"{subject}{'at least ' * wrong.at_least}{count:,} of {total:,} elements {what}\n"
        f"worst at {first.index}: "
        f"got {first.got}, expected {first.expected}{times} ({wrong.tolerance})"
        + (f", where {first.inputs}" if first.inputs else "")
        + (f", in row {first.row} of sequence {first.sequence}" if wrong.lod else "")
    )
    pictures = _error_map(wrong), _by_value(wrong, case)
    evidence = Evidence(wrong.tensor, list(wrong.shape), count, worst, *pictures, sampled=wrong.at_least)
    reason = next(each for each in ("nan", "inf", "value") if (wrong.reasons == each).any())
    return Mismatch(reason, message, first.budget_used, evidence, wrong)


def _times(ratio: float) -> str:
    return f"{ratio:.3g}" if ratio < 100 or ratio > 1e7 else f"{ratio:,.0f}"


def _aligned_inputs(wrong: WrongElements, case: Case | None) -> list[tuple[str, Array]]:
    if case is None or not case.elementwise:
        return []
    pairs = zip(case.owners, case.arrays, strict=True)
    return [
        (name, np.broadcast_to(array, wrong.shape)) for name, array in pairs if broadcasts_to(array.shape, wrong.shape)
    ]


def _element(wrong: WrongElements, place: int, case: Case | None) -> Element:
    index = tuple(int(each) for each in np.unravel_index(wrong.index[place], wrong.shape))
    inputs = ", ".join(f"{name} = {array[index]!s}" for name, array in _aligned_inputs(wrong, case))
    used = float(wrong.used[place])
    got, want = show(wrong.got[place], wrong.dtype), show(wrong.want[place], wrong.dtype)
    element = Element(list(index), got, want, used if np.isfinite(used) else None, inputs)
    if wrong.lod:
        starts = np.cumsum([0, *wrong.lod[-1]])
        element.sequence = int(np.searchsorted(starts, index[0], side="right")) - 1
        element.row = index[0] - int(starts[element.sequence])
    return element


def _error_map(wrong: WrongElements) -> list[str]:
    columns = wrong.shape[-1] if wrong.shape else 1
    rows = prod(wrong.shape) // columns
    height, width = min(rows, _MAP_ROWS), min(columns, _MAP_COLUMNS)
    cells = wrong.index // columns * height // rows * width + wrong.index % columns * width // columns
    counts = np.bincount(cells, minlength=height * width).reshape(height, width)

    def spans(length: int, parts: int) -> Array:
        return np.diff(-(-np.arange(parts + 1) * length // parts))

    levels = np.ceil(9 * counts / np.outer(spans(rows, height), spans(columns, width))).astype(int)
    return ["".join(map(str, row)) for row in levels.tolist()]


def _by_value(wrong: WrongElements, case: Case | None) -> list[tuple[float, float, int, int]]:
    inputs = [array for _, array in _aligned_inputs(wrong, case) if array.dtype != bool]
    if not inputs:
        return []
    values = widen(inputs[0]).astype(np.float64).ravel()
    finite, failing = np.sort(values[np.isfinite(values)]), values[wrong.index]
    failing = failing[np.isfinite(failing)]
    if not failing.size:
        return []
    # Ranges of equal population, cut also where the wrong values begin and end.
    starts = finite[np.linspace(0, finite.size, _VALUE_RANGES, endpoint=False).astype(int)]
    starts = np.unique([*starts, failing.min(), *finite[finite > failing.max()][:1]])
    firsts = np.searchsorted(finite, starts)
    lasts = [*firsts[1:], finite.size]
    counts = np.bincount(np.searchsorted(starts, failing, side="right") - 1, minlength=starts.size)
    return [
        (float(finite[first]), float(finite[last - 1]), int(count), int(last - first))
        for first, last, count in zip(firsts, lasts, counts, strict=True)
    ]
