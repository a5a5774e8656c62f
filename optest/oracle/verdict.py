"""What the judge says of one case."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from optest.dtypes import UNDECLARED, Array, Precision, is_float, round_to
from optest.results import Evidence

SIGNED_ZERO = "the sign of zero"
FLUSHED = "subnormals flushed to zero"
ROUNDED_TWICE = "rounded twice, through float32"


@dataclass(frozen=True)
class WrongElements:
    """The elements of one tensor that are outside their budget, by flat index."""

    tensor: str
    shape: tuple[int, ...]
    dtype: str
    index: Array
    got: Array
    want: Array
    used: Array
    tolerance: str
    at_least: bool = False
    """Others may be wrong too: the search stopped once these were certain."""
    lod: list[list[int]] | None = None

    @cached_property
    def reasons(self) -> Array:
        """How each of them is wrong: "nan", "inf" or "value"."""
        if not is_float(self.dtype):
            return np.full(self.index.shape, "value")
        infinite = np.isinf(self.got) | np.isinf(round_to(self.want, self.dtype))
        return np.select([np.isnan(self.got) | np.isnan(self.want), infinite], ["nan", "inf"], "value")

    def only(self, mask: Array) -> "WrongElements":
        return replace(self, index=self.index[mask], got=self.got[mask], want=self.want[mask], used=self.used[mask])


@dataclass(frozen=True)
class Statistic:
    """A limit on the errors e of some elements of one tensor, taken together.

    With a `direction` d, it is on |e . d| / (d . d). With none, it is on the root mean square of e.
    """

    tensor: str
    index: Array
    want: Array
    direction: Array | None
    limit: float


@dataclass(frozen=True)
class Mismatch:
    reason: str
    message: str
    budget_used: float | None = None
    evidence: Evidence | None = None
    wrong: WrongElements | None = field(default=None, compare=False)
    further: tuple["Mismatch", ...] = ()
    """What else is wrong in the same case. A known failure of the first must not hide these."""
    statistic: Statistic | None = field(default=None, compare=False)
    precision: Precision = UNDECLARED
    """What the kernel was judged by."""

    @property
    def parts(self) -> list["Mismatch"]:
        return [replace(self, further=()), *self.further]

    @property
    def reasons(self) -> list[str]:
        """Each way in which the case fails, `reason` first."""
        each = ([part.reason, *(np.unique(part.wrong.reasons).tolist() if part.wrong else ())] for part in self.parts)
        return list(dict.fromkeys(reason for reasons in each for reason in reasons))


def joined(*mismatches: Mismatch | None) -> Mismatch | None:
    """The first of them, with the others as its `further`."""
    parts = [part for each in mismatches if each for part in each.parts]
    return replace(parts[0], further=tuple(parts[1:])) if parts else None


@dataclass
class Verdict:
    mismatch: Mismatch | None = None
    budget_used: float = 0.0
    checked: int = 0
    undecided: int = 0
    projected: int = 0
    conventions: set[str] = field(default_factory=set)
    smallest_error_caught: float | None = None
    """Measured in a few cases of each check."""

    @property
    def decided(self) -> bool:
        """Whether the case says something of the kernel: it failed, or at least half of its elements were checked."""
        return self.mismatch is not None or self.checked >= self.undecided

    def leave_undecided(self, mask: Array) -> None:
        """For elements that were counted as checked."""
        count = int(np.count_nonzero(mask))
        self.checked, self.undecided = self.checked - count, self.undecided + count

    def add(self, other: "Verdict") -> None:
        """Takes in the verdict on another tensor of the same case."""
        self.mismatch = joined(self.mismatch, other.mismatch)
        self.budget_used = max(self.budget_used, other.budget_used)
        self.checked += other.checked
        self.undecided += other.undecided
        self.projected += other.projected
        self.conventions |= other.conventions
        measured = [each for each in (self.smallest_error_caught, other.smallest_error_caught) if each is not None]
        self.smallest_error_caught = max(measured, default=None)
