"""How far each effort goes. It counts work, not seconds, so that a run is the same on any machine."""

from dataclasses import dataclass
from typing import Literal

Effort = Literal["quick", "normal", "deep"]
EFFORTS: tuple[Effort, ...] = ("quick", "normal", "deep")


@dataclass(frozen=True)
class Tier:
    """Candidates of about one cost."""

    cost: float
    count: int = 0
    """How many it is sure of. An elementwise op, or a rarer dtype, gets fewer."""
    candidates: int = 1
    """Its share of the candidates."""
    past: int = 0
    """Each of its cases has an array of more elements than this."""
    long_axes: tuple[int, ...] = (1, 2, 2, 2, 2, 3, 3, 3, 4)
    """How many axes of a case are long at once: one of these."""


@dataclass(frozen=True)
class Scope:
    """For each of the three hands in which a search is dealt out."""

    tiers: tuple[Tier, ...]
    budget: float
    """The cost of the cases that are chosen freely, after those that each tier is sure of."""
    for_situations: float = 0
    """The most that is spent, before that, on the shapes that select a path."""
    for_crossing: float = 0
    """What is spent last, on options and sizes that no case has had together. This one is for all hands."""


OVERHEAD = 1e5
"""What any case costs, however small."""

SCOPES: dict[Effort, Scope] = {
    "quick": Scope((Tier(4e3, 2), Tier(8e4, 2)), 0),
    "normal": Scope(
        (
            Tier(8e3, 2),
            Tier(7e4, candidates=6),
            Tier(2.5e5, candidates=4),
            Tier(8e5, 1, past=2**16, long_axes=(1, 1, 2, 3), candidates=2),
            Tier(3.6e6, 1, past=2**20),
        ),
        1.5e5,
        2.6e6,
        1.7e6,
    ),
    "deep": Scope(
        (
            Tier(4e3, 60),
            Tier(3e4),
            Tier(2e5),
            Tier(9e5, 20),
            Tier(5e6, 16, past=2**20),
            Tier(6e7, 12, past=2**24),
            Tier(8e9, 1, past=2**31),
        ),
        3e7,
        2.4e7,
        3e7,
    ),
}
