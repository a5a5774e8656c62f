"""The case that a process is running, kept where it outlives that process."""

import mmap
import os
import struct
import tempfile
from contextlib import suppress
from pathlib import Path

_PREFIX = "optest-case-"
_NAME_BYTES = 4000
_LAYOUT = struct.Struct(f"Q{_NAME_BYTES}s")


class CurrentCase:
    """A mapped file. Unlike a message for each case, it costs no system call and wakes nobody."""

    def __init__(self, path: str) -> None:
        self.path = path
        with open(path, "r+b") as file:
            self._memory = mmap.mmap(file.fileno(), _LAYOUT.size)
        self._count, self._name = 0, ""

    @classmethod
    def create(cls) -> "CurrentCase":
        descriptor, path = tempfile.mkstemp(prefix=_PREFIX)
        with open(descriptor, "wb") as file:
            file.write(bytes(_LAYOUT.size))
        return cls(path)

    def clear(self) -> None:
        self._count, self._name = 0, ""
        _LAYOUT.pack_into(self._memory, 0, 0, b"")

    def set(self, name: str) -> None:
        self._count += name != self._name
        self._name = name
        _LAYOUT.pack_into(self._memory, 0, self._count, name.encode(errors="replace"))

    def read(self) -> tuple[str, int]:
        """The latest case, and how many have started."""
        count, name = _LAYOUT.unpack_from(self._memory)
        return name.rstrip(b"\0").decode(errors="replace"), count

    def remove(self) -> None:
        self._memory.close()
        with suppress(OSError):
            os.unlink(self.path)


def left_behind(path: str) -> tuple[str, int]:
    """Reads and removes the file of a process that has died. That of a process on another machine is not here."""
    if Path(path).name.startswith(_PREFIX):
        with suppress(OSError, ValueError):
            current = CurrentCase(path)
            last = current.read()
            current.remove()
            return last
    return "", 0
