"""How the verdict on a check's cases depends on their sizes."""

from bisect import bisect
from dataclasses import dataclass

from optest.report.text import listed
from optest.results import Failure, Record


@dataclass(frozen=True)
class Sweep:
    """The lengths tried along one axis, of which some pass and some fail."""

    axis: str
    passing: list[int]
    failing: list[int]

    @property
    def has_boundary(self) -> bool:
        return self.passing[-1] < self.failing[0]

    def __str__(self) -> str:
        if self.has_boundary:
            return f"lengths up to {self.passing[-1]:,} pass, {self.failing[0]:,} fails ({self.axis})"
        return f"failing lengths: {listed(map(str, self.failing))}; {len(self.passing)} others pass ({self.axis})"


def sweeps(record: Record) -> list[Sweep]:
    found = []
    for axis, tried in record.lengths.items():
        # An empty tensor is a class of its own, and says nothing about lengths.
        lengths = {length for length, _ in tried if length}
        failing = lengths & {length for length, passed in tried if not passed}
        if failing and failing != lengths:
            found.append(Sweep(axis, sorted(lengths - failing), sorted(failing)))
    return found


def depends_on_size(record: Record, failure: Failure) -> bool:
    if failure.needs not in ("", "ordinary"):
        return failure.needs == "size"
    # A wrong dtype has no length at which it starts.
    if failure.reason == "dtype" or any(each.needs == "size" for each in record.failures):
        return False
    # Everyday sizes show a fault in the tail of a vectorised loop. A file with no classes must show a boundary.
    return any(failure.needs or sweep.has_boundary for sweep in sweeps(record))


def length_notes(record: Record, failure: Failure) -> list[str]:
    """For each axis whose length decides this failure, where it does."""
    return [str(sweep) for sweep in sweeps(record)] if depends_on_size(record, failure) else []


@dataclass(frozen=True)
class SizePlot:
    """Where the search went."""

    names: list[str]
    """The sizes that vary, those first that best tell the failing cases from the others."""
    points: list[tuple[dict[str, int], bool]]
    """Each case's sizes, and whether it passed."""


def size_plot(record: Record) -> SizePlot | None:
    if not any(depends_on_size(record, failure) for failure in record.failures):
        return None
    # An older file has only the sweeps along single axes.
    tried = record.sizes_tried or [({axis: n}, passed) for axis, sweep in record.lengths.items() for n, passed in sweep]
    points = list({(tuple(sizes.items()), passed): (sizes, passed) for sizes, passed in tried}.values())
    names = dict.fromkeys(name for sizes, _ in points for name in sizes)
    varying = [name for name in names if len({sizes.get(name) for sizes, _ in points}) > 1]
    return SizePlot(sorted(varying, key=lambda name: -_separation(points, name)), points) if varying else None


def _separation(points: list[tuple[dict[str, int], bool]], name: str) -> float:
    """The Kolmogorov-Smirnov distance between the passing and the failing cases' values of one size.

    It is scaled by the share of the cases that have the size, since the others would lie along one edge.
    """
    passing, failing = (sorted(sizes.get(name, 0) for sizes, ok in points if ok == wanted) for wanted in (True, False))
    if not passing or not failing:
        return 0.0
    gaps = (abs(bisect(passing, n) / len(passing) - bisect(failing, n) / len(failing)) for n in {*passing, *failing})
    return max(gaps) * sum(name in sizes for sizes, _ in points) / len(points)
