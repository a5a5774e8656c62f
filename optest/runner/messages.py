"""What a run asks of a worker, and what it hears back."""

import json
from typing import Any, Protocol

import msgspec
from msgspec import Struct

from optest.harness.progress import Loss, Progress
from optest.harness.settings import Settings
from optest.isolation.messages import Died as Died
from optest.isolation.messages import Stopped as Stopped
from optest.known.entries import Entry
from optest.results import BackendInfo, Check


class Load(Struct, tag=True):
    source: str
    settings: Settings
    known: list[Entry]
    """The run's own entries, for the worker to choose from by what is installed there."""


class Task(Struct, tag=True):
    source: str
    spec: str
    dtype: str
    check: Check
    settings: Settings
    only: str | None = None
    known: tuple[Entry, ...] = ()
    start: Progress | None = None
    losses: tuple[Loss, ...] = ()
    replaceable: bool = False
    """Another process can take over if a case spoils this one."""


class Loaded(Struct, tag=True):
    name: str
    info: BackendInfo
    ops: list[str] = []
    known: list[Entry] = []
    errors: list[str] = []
    warnings: list[str] = []


class Checked(Struct, tag=True):
    progress: Progress
    healthy: bool = True
    confirmed: list[str] = []
    """The places of the known failures that were seen."""
    finished: bool = True
    loss: Loss | None = None
    """A call that spoilt the process, and whose case is not yet in `progress`."""


class Refused(Struct, tag=True):
    message: str


Request = Load | Task
Reply = Loaded | Checked | Refused | Died


class Worker(Protocol):
    @property
    def position(self) -> str:
        """How far the request in hand has come, in words, if that is known. Another thread asks."""

    def ask(self, request: Request) -> Reply:
        """Raises Stopped."""

    def close(self) -> None: ...


def encode(message: object) -> str:
    # Python's json, because it carries the lone surrogates that a path or a kernel's message may hold.
    return json.dumps(msgspec.to_builtins(message))


def decode(text: str | bytes, kind: Any) -> Any:
    return msgspec.convert(json.loads(text), kind)
