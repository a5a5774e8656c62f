"""How the verdict on a check's cases depends on their sizes."""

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
    if failure.needs:
        return failure.needs == "size"
    # The file has no classes. A wrong dtype has no length at which it starts.
    return failure.reason != "dtype" and any(sweep.has_boundary for sweep in sweeps(record))


def length_notes(record: Record, failure: Failure) -> list[str]:
    """For each axis whose length decides this failure, where it does."""
    return [str(sweep) for sweep in sweeps(record)] if depends_on_size(record, failure) else []
