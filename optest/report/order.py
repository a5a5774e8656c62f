"""The one order of records, whichever worker, shard or machine gave them."""

from collections.abc import Iterable

from optest.dtypes import NAMES
from optest.results import CHECKS, Record


def dtype_rank(dtype: str) -> tuple[int, str]:
    return (NAMES.index(dtype) if dtype in NAMES else len(NAMES), dtype)


def in_order(records: Iterable[Record]) -> list[Record]:
    return sorted(records, key=lambda each: (each.backend, each.op, dtype_rank(each.dtype), CHECKS.index(each.check)))
