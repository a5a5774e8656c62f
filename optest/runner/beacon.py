"""The case that a process is running, kept where it outlives that process."""

import mmap
import os
import struct

_NAME_BYTES = 4000
_LAYOUT = struct.Struct(f"Q{_NAME_BYTES}s")


class Beacon:
    """A mapped file. Unlike a message for each case, it costs no system call and wakes nobody."""

    PREFIX = "optest-case-"
    """Of the file's name, where it has one."""

    def __init__(self, descriptor: int) -> None:
        os.ftruncate(descriptor, _LAYOUT.size)
        self._memory = mmap.mmap(descriptor, _LAYOUT.size)
        self._count, self._name = 0, ""

    def clear(self) -> None:
        self._count, self._name = 0, ""
        _LAYOUT.pack_into(self._memory, 0, 0, b"")

    def show(self, name: str) -> None:
        self._count += name != self._name
        self._name = name
        _LAYOUT.pack_into(self._memory, 0, self._count, name.encode(errors="replace"))

    def read(self) -> tuple[str, int]:
        """The latest case, and how many have started."""
        count, name = _LAYOUT.unpack_from(self._memory)
        return name.rstrip(b"\0").decode(errors="replace"), count
