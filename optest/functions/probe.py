"""Tries a reference on variations of the example."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from optest.cases.case import read_only, seeded
from optest.cases.evaluation import quietly, try_arrays
from optest.dtypes import Array, is_float
from optest.spec.model import OpSpec

Axis = tuple[str, int]
"""An input's name, and the number of one of its axes."""
Values = Mapping[str, Array]

# Learning takes some hundred evaluations, so a larger example is cut down first.
MOST_ELEMENTS = 50_000
_LEAST_HALVED = 16


@dataclass(frozen=True)
class Probe:
    spec: OpSpec
    dtype: str
    values: Values
    """Widened, as a reference takes them."""
    fixed: Collection[str] = ()
    """The inputs whose shapes never change."""
    repairs: Mapping[str, Callable[[Values], Array]] = field(default_factory=dict)
    """For inputs whose values depend on the others' shapes."""

    @property
    def axes(self) -> list[Axis]:
        """Those that may vary."""
        return [(name, axis) for name, x in self.values.items() if name not in self.fixed for axis in range(x.ndim)]

    def size(self, axis: Axis) -> int:
        return int(self.values[axis[0]].shape[axis[1]])

    def scope(self) -> dict[str, Any]:
        return {"dtype": self.dtype, **self.spec.attrs, **{name: read_only(x) for name, x in self.values.items()}}

    def results(self) -> list[Array] | None:
        """None where the reference refuses."""
        with quietly():
            return try_arrays(self.spec, self.scope())

    def with_values(self, changed: Values) -> "Probe":
        return replace(self, values={**self.values, **{name: np.asarray(each) for name, each in changed.items()}})

    def resized(self, sizes: Mapping[Axis, int]) -> "Probe":
        """Each axis is cut, or repeats itself, so that indices stay as they are."""
        values = dict(self.values)
        for (name, axis), size in sizes.items():
            array = values[name]
            if not array.shape[axis]:
                array = np.ones([1 if place == axis else each for place, each in enumerate(array.shape)], array.dtype)
            values[name] = np.take(array, np.arange(size), axis, mode="wrap")
        for name in dict.fromkeys(name for name, _ in sizes if is_float(values[name])):
            # Repeated rows would make a matrix singular.
            values[name] = values[name] * seeded(name).uniform(0.9, 1, values[name].shape)
        return replace(self, values=values)._repaired()

    def _repaired(self) -> "Probe":
        return self.with_values({name: repair(self.values) for name, repair in self.repairs.items()})

    def accepts(self, sizes: Mapping[Axis, int]) -> bool:
        return self.resized(sizes).results() is not None

    def doubled(self, axes: Iterable[Axis]) -> dict[Axis, int]:
        return {axis: 2 * max(1, self.size(axis)) for axis in axes}

    def miniature(self) -> "Probe":
        """The same call with long axes halved, as far as the reference allows."""
        probe = self
        while sum(array.size for name, array in probe.values.items() if name not in self.fixed) > MOST_ELEMENTS:
            halved = next(filter(None, map(probe._halved, probe._ways_to_halve())), None)
            if halved is None:
                break
            probe = halved
        return probe

    def _ways_to_halve(self) -> list[list[Axis]]:
        long = [axis for axis in self.axes if self.size(axis) >= _LEAST_HALVED]
        sizes = sorted({self.size(axis) for axis in long}, reverse=True)
        ways = [long, *([axis for axis in long if self.size(axis) == size] for size in sizes)]
        return [way for way in ways if way]

    def _halved(self, axes: list[Axis]) -> "Probe | None":
        cut = self.resized({axis: self.size(axis) // 2 for axis in axes})
        integers = {name: x for name, x in cut.values.items() if x.dtype.kind in "iu" and name not in self.repairs}
        # Indices may have to shrink with the axis into which they point.
        smaller = cut.with_values({name: np.where(x > 0, np.maximum(x - 1, 0) // 2, x) for name, x in integers.items()})
        return next((each for each in [cut, smaller][: 1 + bool(integers)] if each.results() is not None), None)


def same_results(first: list[Array] | None, second: list[Array] | None) -> bool:
    return first is not None and second is not None and len(first) == len(second) and all(map(close, first, second))


def close(first: Array, second: Array) -> bool:
    return first.shape == second.shape and bool(np.allclose(first, second, rtol=1e-9, atol=1e-12, equal_nan=True))


def count_nonfinite(results: list[Array]) -> int:
    return sum(int(np.count_nonzero(~np.isfinite(array))) for array in results if is_float(array))
