"""Which checks a run makes."""

from collections.abc import Iterable
from dataclasses import dataclass
from zlib import crc32

from optest.results import Check
from optest.runner.options import Options
from optest.spec.model import OpSpec


@dataclass(frozen=True)
class Group:
    """One check, for every backend. They share its cases and expected values, so one worker takes them all."""

    spec: OpSpec
    dtype: str
    check: Check

    @property
    def name(self) -> str:
        return f"{self.spec.op}/{self.dtype}/{self.check}"


def selected(specs: Iterable[OpSpec], options: Options) -> list[Group]:
    return [
        Group(spec, dtype, check)
        for spec in specs
        for dtype in spec.dtypes
        for check in spec.checks(dtype)
        if dtype in (options.dtypes or spec.dtypes) and (not options.checks or check in options.checks)
    ]


def in_shard(names: Iterable[str], shard: tuple[int, int] | None) -> set[str]:
    """The shard's share of the groups' names, whatever their order."""
    index, total = shard or (1, 1)
    # Dealt in turn, so that shards are equally long; shuffled first, so that no shard gets all the gradients.
    return set(sorted(set(names), key=lambda name: (crc32(name.encode()), name))[index - 1 :: total])
