"""Turns a framework's TF32 and reduced-precision sums off, for one backend's calls alone."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

from optest import Arrays


@dataclass(frozen=True)
class Switch:
    """One of a framework's process-wide settings."""

    read: Callable[[], Any]
    write: Callable[[Any], object]
    off: Any


def attribute(owner: object, name: str, off: Any) -> Switch:
    return Switch(partial(getattr, owner, name), partial(setattr, owner, name), off)


def turn_off_during_calls(arrays: Arrays, switches: Sequence[Switch]) -> None:
    """Not once and for all: a user's backend may share the process, and is judged with the settings that it chose."""
    on_device = arrays.on_device

    @contextmanager
    def at_full_precision() -> Iterator[None]:
        with on_device(), ExitStack() as restore:
            for switch in switches:
                restore.callback(switch.write, switch.read())
                switch.write(switch.off)
            yield

    # This surrounds autodiff's backward too, which a wrapper of the kernel would not.
    arrays.on_device = at_full_precision  # type: ignore[method-assign]
