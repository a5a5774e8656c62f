"""What passes between the checking process and the solution's. No expected value is among it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from optest.dtypes import Array
from optest.functions.binding import Binding
from optest.kernelbench.source import Source


@dataclass(frozen=True)
class Setup:
    problem: Source
    solution: Source
    seed: int
    dtype: str | None
    device: str | None
    interpret_triton: bool
    allows_tf32: bool
    training: bool
    binding: Binding
    """Without its arrays."""


@dataclass(frozen=True)
class Ready:
    device: str
    versions: dict[str, str]
    state: dict[str, tuple[int, ...]]
    """The shape of each parameter and buffer."""


@dataclass(frozen=True)
class View:
    """Where an array lies in the flat memory of the input `name`. The strides and the offset count elements."""

    name: str
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int


@dataclass(frozen=True)
class Call:
    views: list[View]
    memory: Mapping[str, Array]
    lists_ops: bool


@dataclass(frozen=True)
class Returned:
    results: list[Array | View]
    written: dict[str, Array]
    """The memory of each input that has changed."""
    earlier: list[Array] | None
    """What the results of the call before hold, if they have changed."""
    ops: frozenset[str] = field(default_factory=frozenset)


@dataclass(frozen=True)
class Failed:
    """An exception, as text, since its class may exist only in the solution's process."""

    kind: str
    message: str
