"""How far a check has come, as plain data, so that another process can go on from there."""

from msgspec import Struct, field

from optest.results import Record

FATAL = frozenset({"crash", "timeout"})
"""The failures that take the process with them."""
_PLAINER = " \N{EM DASH} without "


class Loss(Struct, frozen=True):
    """A call that cost a process. It is never made again: this stands for its failure."""

    step: str
    """The case's name, or what `plainer_step` makes of it."""
    reason: str
    message: str


class Counts(Struct):
    """Of the cases that a kernel was offered."""

    offered: int = 0
    declined: int = 0
    undecided: int = 0
    why_undecided: str = ""


class Tried(Struct, frozen=True):
    """A case that was decided. Only one with everyday values has an axis `along` which it measures."""

    sizes: dict[str, int]
    along: str
    """The size in which alone it differs from its siblings, if there is one."""
    needs: str
    """The class of its failure, or nothing if it passed."""


class Death(Struct, frozen=True):
    """A case that killed the process, unless a known failure names it and not its class."""

    needs: str
    elements: int
    hung: bool
    known: bool


class Progress(Struct):
    record: Record
    position: int = 0
    """The next case, among those selected."""
    ran: list[str] = []
    """The cases that the kernel took."""
    decided: set[str] = set()
    ordinary: Counts = field(default_factory=Counts)
    others: Counts = field(default_factory=Counts)
    tried: list[Tried] = []
    declared_signatures: set[str] = set()
    generated_signatures: set[str] = set()
    deaths: list[Death] = []
    healthy: bool = True
    """Whether the process can still run kernels."""
    stopped: str = ""
    """Why the check ended before its last case, if it did."""


class Paused(Exception):
    """The check is to go on from `progress`. Unless the process is `healthy`, it must do so in a new one."""

    def __init__(self, progress: Progress, healthy: bool, loss: Loss | None = None) -> None:
        super().__init__(progress.record.id)
        self.progress, self.healthy, self.loss = progress, healthy, loss


def plainer_step(case: str, removed: str) -> str:
    return f"{case}{_PLAINER}{removed}"


def case_of(step: str) -> str:
    return step.partition(_PLAINER)[0]
