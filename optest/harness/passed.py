"""Remembers a result that has passed, so that the same bits are not judged twice."""

from dataclasses import replace
from typing import Any

from optest.dtypes import Precision
from optest.harness.arguments import same_bits
from optest.oracle.verdict import Verdict
from optest.ragged import Ragged
from optest.values import map_leaves


class Passed:
    def __init__(self) -> None:
        self._first: tuple[Any, Precision, Verdict] | None = None

    def add(self, result: Any, precision: Precision, verdict: Verdict) -> None:
        if self._first is None and verdict.mismatch is None:
            self._first = map_leaves(lambda array: array.copy(), result), precision, _copied(verdict)

    def verdict_on(self, result: Any, precision: Precision) -> Verdict | None:
        if self._first is None:
            return None
        passed, its_precision, verdict = self._first
        return _copied(verdict) if precision == its_precision and _same(result, passed) else None


def _copied(verdict: Verdict) -> Verdict:
    return replace(verdict, conventions={*verdict.conventions})


def _same(first: Any, second: Any) -> bool:
    if type(first) is not type(second):
        return False
    if isinstance(first, list | tuple):
        return len(first) == len(second) and all(map(_same, first, second))
    if isinstance(first, Ragged):
        return first.lod == second.lod and _same(first.data, second.data)
    return first is None or same_bits(first, second)
