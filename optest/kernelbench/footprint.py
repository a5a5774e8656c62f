"""Refuses a problem that is too large before anything is allocated, and finds sizes that would do."""

import os
import warnings
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch

from optest.errors import UsageError
from optest.functions.binding import named_results
from optest.kernelbench.problem import Problem
from optest.kernelbench.source import Size, Source, spelt
from optest.reference.torch_modes import Watching, tensors_in

# The cases' values, their float64 copies, and the oracle's noise and measures.
_BYTES_FOR_AN_ARGUMENT, _BYTES_FOR_A_STEP = 200, 32
_USABLE_SHARE = 0.75
_LEAST_HALVED = 4
_HALVED_TOGETHER = (64, 16)


@dataclass(frozen=True)
class Footprint:
    arguments: int
    """The elements of the inputs, the parameters and the outputs."""
    largest_step: int
    has_run: bool
    """Some models cannot run without values."""

    @property
    def elements(self) -> int:
        return max(self.arguments, self.largest_step)

    @property
    def bytes(self) -> int:
        return _BYTES_FOR_AN_ARGUMENT * self.arguments + _BYTES_FOR_A_STEP * self.largest_step


class _Largest(Watching):
    elements = 0

    def seen(self, op: Any, result: Any) -> None:
        if not op.is_view:
            self.elements = max([self.elements, *(each.numel() for each in tensors_in(result))])


def measure(source: Source) -> Footprint | None:
    """On tensors that have shapes and no values. None if the inputs cannot be made without values."""
    problem, largest = Problem(source), _Largest()
    with torch.device("meta"), torch.no_grad(), warnings.catch_warnings(action="ignore"):
        try:
            binding = problem.binding()
        except UsageError:
            return None
        given = sum(each.numel() for each in tensors_in(list(binding.arrays.values())))
        try:
            with largest:
                result = binding.call(problem.model, {**binding.attrs, **binding.arrays})
        except Exception:
            return Footprint(given, 0, has_run=False)
    outputs = sum(each.numel() for each in tensors_in(list(named_results(result).values())))
    return Footprint(given + outputs, largest.elements, has_run=True)


def usable_memory() -> int | None:
    """In bytes, where the system says. A container may have less than its host."""
    limits = []
    with suppress(AttributeError, ValueError, OSError):
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    for file in ("memory.max", "memory/memory.limit_in_bytes"):
        with suppress(ValueError, OSError):
            limits.append(int(Path("/sys/fs/cgroup", file).read_text()))
    return int(_USABLE_SHARE * min(limits)) if limits else None


def refuse_if_too_large(source: Source, max_elements: int) -> None:
    memory, needed = usable_memory(), measure(source)
    if needed is None or _fits(needed, max_elements, memory):
        return
    cause = f"it has {needed.elements:,} elements, and --max-elements is {max_elements:,}"
    if memory and needed.bytes > memory:
        cause = f"checking it takes about {needed.bytes / 2**30:,.1f} GiB, and {memory / 2**30:,.1f} GiB can be used"
    sizes = sizes_that_fit(source, max_elements, memory)
    advice = f"It fits with --size {spelt(sizes)}" if sizes else "Make the sizes in it smaller."
    raise UsageError(f"{source.path} is too large: {cause}. {advice}")


def _fits(needed: Footprint, max_elements: int, memory: int | None) -> bool:
    return needed.elements <= max_elements and (memory is None or needed.bytes <= memory)


def sizes_that_fit(source: Source, max_elements: int, memory: int | None) -> Mapping[str, Size] | None:
    """Halves the large sizes, as far as the model lets them shrink."""
    with torch.device("meta"):
        sizes = {**source.settable(Problem(source).names, derived=False), **source.sizes}
    own, needed = dict(sizes), measure(source)
    while needed and not _fits(needed, max_elements, memory):
        for tried in _halvings(sizes):
            less = measure(replace(source, sizes=tried))
            if less and less.has_run >= needed.has_run and less.bytes < needed.bytes:
                sizes, needed = tried, less
                break
        else:
            return None
    return {name: size for name, size in sizes.items() if size != own[name] or name in source.sizes}


def _halvings(sizes: Mapping[str, Size]) -> Iterator[dict[str, Size]]:
    """All large numbers together, then equal ones, since they may have to stay equal, and then each alone.

    Keeping proportions keeps the problem: a group norm with as many groups as features has a constant result.
    """
    for least in _HALVED_TOGETHER:
        yield {name: tuple(each // 2 if each >= least else each for each in size) for name, size in sizes.items()}
    for number in sorted({each for size in sizes.values() for each in size if each >= _LEAST_HALVED}, reverse=True):
        halved = {
            name: tuple(each // 2 if each == number else each for each in size)
            for name, size in sizes.items()
            if number in size
        }
        yield {**sizes, **halved}
        yield from ({**sizes, name: size} for name, size in halved.items() if len(halved) > 1)
