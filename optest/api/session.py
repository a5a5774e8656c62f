"""The run that an OpTest is part of: pytest's, or under plain unittest a default one.

The pytest plugin imports this in every pytest run, so all else is imported on use.
"""

from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from optest.backend import Backend
    from optest.harness.settings import Settings
    from optest.known.entries import Entry
    from optest.results import Record


class Session(Protocol):
    @property
    def settings(self) -> "Settings": ...

    def backends(self) -> list["Backend"]:
        """The run's backends. Raises UsageError if one cannot be loaded."""

    def known(self, backend: "Backend") -> list["Entry"]:
        """The known failures that hold for `backend`."""

    def submit(self, backend: "Backend", record: "Record", cases: Collection[str]) -> "Record":
        """Adds `record`, in which `cases` ran, to the report. Returns it with its final status."""


class _Alone:
    def __init__(self) -> None:
        self._known: dict[Backend, list[Entry]] = {}

    @property
    def settings(self) -> "Settings":
        from optest.harness.settings import Settings

        return Settings()

    def backends(self) -> list["Backend"]:
        from optest.backend.discovery import DEFAULT, load_backend

        return [load_backend(DEFAULT)]

    def known(self, backend: "Backend") -> list["Entry"]:
        from optest.known import files as known_files
        from optest.known.conditions import applicable

        if backend not in self._known:
            entries = known_files.read(backend._known) if backend._known else []
            self._known[backend] = applicable(entries, backend._versions, backend._arrays.device, strict=False).entries
        return self._known[backend]

    def submit(self, backend: "Backend", record: "Record", cases: Collection[str]) -> "Record":
        from optest.known import entries as known

        return known.conclude(record, cases, self.known(backend))[0]


providers: list[Callable[[], Session]] = [_Alone]
"""A stack, since one pytest run may start another. The plugin adds itself while it is configured."""


def current() -> Session:
    return providers[-1]()
