"""What a merge of shards still lacks."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from optest.report.text import counted, listed
from optest.results import BackendInfo, Record, Split


@dataclass(frozen=True)
class Gap:
    shards: str
    """As I/N."""
    checks: list[str]
    """As op/dtype/check. Empty for files that do not say what the other shards hold."""

    def sentence(self, backend: str) -> str:
        extent = f": {counted(len(self.checks), 'check')} ({listed(self.checks, 3)})" if self.checks else ""
        return f"Missing shard {self.shards} of {backend}{extent}."


def gaps(info: BackendInfo, records: Iterable[Record]) -> list[Gap]:
    """The gaps of one backend in a merge. The run of one shard is all that it was asked to be, and has none."""
    present = _names(records) if info.splits else set()
    found = [gap for split in info.splits for gap in _gaps(split, present)]
    if numbers := absent(info.shards):
        found.append(Gap(", ".join(numbers), []))
    return found


def unfinished(splits: Iterable[Split], records: Iterable[Record]) -> list[Split]:
    """One split for each divided run, with all its shards that are held, unless `records` have its every check."""
    held: dict[tuple[tuple[str, ...], ...], set[int]] = {}
    for split in splits:
        held.setdefault(tuple(map(tuple, split.checks)), set()).update(split.held)
    joined = [Split(list(map(list, checks)), sorted(held[checks])) for checks in sorted(held)]
    present = _names(records)
    return [split for split in joined if _gaps(split, present)]


def absent(shards: Iterable[tuple[int, int]]) -> list[str]:
    """The shards, as I/N, that `shards` need to be a whole run."""
    held = set(shards)
    totals = sorted({total for _, total in held})
    return [f"{index}/{total}" for total in totals for index in range(1, total + 1) if (index, total) not in held]


def _names(records: Iterable[Record]) -> set[str]:
    return {f"{record.op}/{record.dtype}/{record.check}" for record in records}


def _gaps(split: Split, present: Collection[str]) -> list[Gap]:
    found = (
        Gap(f"{index}/{len(split.checks)}", [name for name in names if name not in present])
        for index, names in enumerate(split.checks, 1)
        if index not in split.held
    )
    return [gap for gap in found if gap.checks]
