"""The memory that cases need."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np

BYTES_PER_ELEMENT = 48
"""For each element of a case's inputs: the peak of building it, running the reference and judging the result."""
_LARGEST_REUSED = 31 << 20
_CGROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def shortage(elements: int) -> str:
    """What a case of this many elements would need, if that is more than there is."""
    needed, limit = elements * BYTES_PER_ELEMENT, memory_limit()
    if limit is None or needed <= limit:
        return ""
    return (
        f"its {elements:,} elements need about {needed / 1e9:,.1f} GB of memory, and the limit is {limit / 1e9:,.1f} GB"
    )


@cache
def keep_freed_memory() -> None:
    """glibc gives a block back to the system, to be faulted in again, if it is larger than any freed before."""
    np.empty(_LARGEST_REUSED, np.uint8)


@cache
def memory_limit() -> int | None:
    """In bytes. It is not what is free, which would make a run depend on what else the machine is doing."""
    return min((limit for limit in _limits() if limit > 0), default=None)


def _limits() -> Iterator[int]:
    if sys.platform != "win32":
        import resource

        yield os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        yield from (resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA))
    for file in _CGROUP_LIMITS:
        with suppress(OSError, ValueError):
            yield int(Path(file).read_text())
