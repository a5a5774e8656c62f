"""Decides in which dtypes a declared case runs: those that can hold what it states."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from optest.dtypes import NAMES, is_float
from optest.spec.data import Written
from optest.spec.model import Code, OpSpec
from optest.spec.node import Node


@dataclass(frozen=True)
class Fit:
    """Which dtypes suit a case's arrays. It is worked out once for all combinations of a sweep."""

    dtypes: tuple[str, ...]
    expected: Sequence[tuple[str | Code | None, Written]]

    def narrowed(self, attrs: Mapping[str, Any], stated: Iterable[Any], *, explicit: bool) -> tuple[str, ...]:
        """The dtypes of one combination, whose own attr values are `stated`."""
        for dtype, array in self.expected:
            named = attrs.get(dtype.source) if isinstance(dtype, Code) else None
            if isinstance(named, str) and named in NAMES:
                _require(array, named, "the output's dtype")
        if explicit or not any(map(_is_fraction, stated)):
            return self.dtypes
        return _prefer(self.dtypes, list(filter(is_float, self.dtypes)))


def fit(
    spec: OpSpec,
    listed: tuple[str, ...] | None,
    inputs: Mapping[str, Sequence[Written]],
    outputs: Sequence[Sequence[Written]],
) -> Fit:
    """Raises SpecError for a number that a fixed or listed dtype cannot hold, or that no dtype can."""
    types = [each.dtype for each in spec.outputs] or [None] * len(outputs)
    expected = [(dtype, array) for dtype, arrays in zip(types, outputs, strict=False) for array in arrays]
    for dtype, array in expected:
        if isinstance(dtype, str):
            _require(array, dtype, "the output's dtype")
    free = []
    for each in spec.inputs:
        for array in inputs.get(each.name, ()):
            if fixed := array.data.dtype or each.dtype:
                _require(array, fixed, f"the dtype of {each.name}")
            else:
                free.append(array)
    results = [array for dtype, array in expected if dtype is None]
    if listed is not None:
        # Other results may be wider than the dtype under test: an index, a count, the mean of integers.
        floats = [array for array in results if any(isinstance(value, float) for value, _ in array.numbers)]
        for name in listed:
            for array in free + floats if is_float(name) else free:
                _require(array, name, "which the case lists")
        return Fit(listed, expected)
    misfits = {name: _misfit(free, name) for name in spec.dtypes}
    dtypes = tuple(name for name, misfit in misfits.items() if misfit is None)
    if not dtypes:
        causes = [f"{name} cannot hold {node.value}" for name, node in misfits.items() if node]
        raise next(filter(None, misfits.values())).error(f"No dtype of the spec suits this case: {', '.join(causes)}.")
    dtypes = _prefer(dtypes, [name for name in dtypes if _misfit(results, name) is None])
    if outputs:
        dtypes = _prefer(dtypes, [name for name in dtypes if not any(array.underflows(name) for array in free)])
    return Fit(dtypes, expected)


def _misfit(arrays: Iterable[Written], dtype: str) -> Node | None:
    return next(filter(None, (array.misfit(dtype) for array in arrays)), None)


def _require(array: Written, dtype: str, role: str) -> None:
    if node := array.misfit(dtype):
        raise node.error(f"{dtype}, {role}, cannot hold {node.value}.")


def _prefer(dtypes: tuple[str, ...], better: Sequence[str]) -> tuple[str, ...]:
    return tuple(name for name in dtypes if name in better) or dtypes


def _is_fraction(value: Any) -> bool:
    if isinstance(value, list):
        return any(map(_is_fraction, value))
    return isinstance(value, float) and not value.is_integer()
