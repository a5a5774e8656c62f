"""What a caller, its monitor and the worker tell each other."""

from collections.abc import Callable
from typing import Any, Generic, Literal, TypeVar

from msgspec import Struct

StartMethod = Literal["fork", "spawn"]
Service = Callable[[Callable[[str], None]], Callable[[Any], tuple[Any, bool]]]
"""Is called once in each worker, with a function to tell of each case as it starts. What it returns takes a request,
and gives the reply and whether the worker is still healthy. Requests and replies are pickled."""

T = TypeVar("T")


class Setup(Struct, frozen=True):
    service: str
    """A Service, as `module:name`."""
    start_method: StartMethod
    variables: dict[str, str]
    folder: str
    import_path: list[str]


class Request(Struct, frozen=True):
    pickled: bytes
    """The monitor passes it on unread, so it needs none of the service's imports."""
    timeout: float
    needs_new_worker: bool


class Started(Struct, frozen=True):
    """The monitor has a new worker."""

    pid: int


class Running(Struct, frozen=True):
    """The worker has gone on to another case. It is sent a few times a second at most."""

    case: str
    count: int


class Answered(Struct, Generic[T], frozen=True):
    reply: T
    healthy: bool
    case: str
    """The last one that started."""


class Died(Struct, tag=True):
    reason: str
    """`crash` or `timeout`."""
    message: str
    case: str = ""
    cases_run: int = 0


class Stopped(Exception):
    """A worker can answer no more: the run was interrupted, or the machine is out of reach."""
