"""How far each effort goes. It counts work, not seconds, so that a run is the same on any machine."""

from dataclasses import dataclass
from typing import Literal

Effort = Literal["quick", "normal", "deep"]
EFFORTS: tuple[Effort, ...] = ("quick", "normal", "deep")


@dataclass(frozen=True)
class Tier:
    """Searched cases of about one cost."""

    cost: float
    count: int
    """For an op that combines elements and has three sizes. One with more gets more, and an elementwise op fewer."""
    past: int = 0
    """Each of its cases has an array of more elements than this."""


TIERS: dict[Effort, tuple[Tier, ...]] = {
    "quick": (Tier(4e3, 2), Tier(8e4, 2)),
    "normal": (Tier(4e3, 16), Tier(3e4, 20), Tier(2e5, 14), Tier(9e5, 3), Tier(3.6e6, 1, past=2**20)),
    "deep": (
        Tier(4e3, 100),
        Tier(3e4, 150),
        Tier(2e5, 100),
        Tier(9e5, 40),
        Tier(5e6, 16, past=2**20),
        Tier(6e7, 12, past=2**24),
        Tier(8e9, 1, past=2**31),
    ),
}
