"""What the judge says of one case."""

from dataclasses import dataclass, field

from optest.results import Evidence

SIGNED_ZERO = "the sign of zero"
FLUSHED = "subnormals flushed to zero"
ROUNDED_TWICE = "rounded twice, through float32"


@dataclass(frozen=True)
class Mismatch:
    reason: str
    message: str
    budget_used: float | None = None
    evidence: Evidence | None = None


@dataclass
class Verdict:
    mismatch: Mismatch | None = None
    budget_used: float = 0.0
    checked: int = 0
    undecided: int = 0
    projected: int = 0
    conventions: set[str] = field(default_factory=set)

    def add(self, other: "Verdict") -> None:
        """Takes in the verdict on another tensor of the same case. The first mismatch stands."""
        self.mismatch = self.mismatch or other.mismatch
        self.budget_used = max(self.budget_used, other.budget_used)
        self.checked += other.checked
        self.undecided += other.undecided
        self.projected += other.projected
        self.conventions |= other.conventions
