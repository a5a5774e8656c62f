"""The run that an OpTest is part of: pytest's, or under plain unittest a default one.

The pytest plugin imports this in every pytest run, so all else is imported on use.
"""

from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from optest.backend import Backend
    from optest.harness.settings import Settings
    from optest.results import Record


class Session(Protocol):
    @property
    def settings(self) -> "Settings": ...

    def backends(self) -> list["Backend"]:
        """The run's backends. Raises UsageError if one cannot be loaded."""

    def submit(self, backend: "Backend", record: "Record", cases: Collection[str]) -> "Record":
        """Adds `record`, in which `cases` ran, to the report. Returns it with the known failures applied."""


class _Alone:
    @property
    def settings(self) -> "Settings":
        from optest.harness.settings import Settings

        return Settings()

    def backends(self) -> list["Backend"]:
        from optest.backend.discovery import DEFAULT, load_backend

        return [load_backend(DEFAULT)]

    def submit(self, backend: "Backend", record: "Record", cases: Collection[str]) -> "Record":
        from optest.harness import known, known_files

        if backend._known is None:
            return record
        entries = known.applicable(known_files.read(backend._known), backend._versions, strict=False)
        return known.apply(record, cases, entries, whole=False)[0]


providers: list[Callable[[], Session]] = [_Alone]
"""A stack, since one pytest run may start another. The plugin adds itself while it is configured."""


def current() -> Session:
    return providers[-1]()
