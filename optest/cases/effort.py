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
    """For an op of middling complexity, such as a softmax. A matrix product gets more, and an elementwise op fewer."""
    past: int = 0
    """Each of its cases has an array of more elements than this."""
    long_axes: tuple[int, ...] = (1, 2, 2, 2, 2, 3, 3, 3, 4)
    """How many axes of a case are long at once: one of these."""


TIERS: dict[Effort, tuple[Tier, ...]] = {
    "quick": (Tier(4e3, 2), Tier(8e4, 2)),
    "normal": (
        Tier(8e3, 10),
        Tier(4e4, 26),
        Tier(1.6e5, 10),
        Tier(3.5e5, 4, past=2**16, long_axes=(1,)),
        Tier(2.2e6, 1, past=2**18, long_axes=(2, 2, 3)),
        Tier(3.6e6, 1, past=2**20),
    ),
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
