"""Decides, element by element, whether known failures cover what is wrong in a case."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from optest.cases.case import Case
from optest.cases.evaluation import quietly
from optest.dtypes import DTYPES, Array, is_float
from optest.errors import SpecError, describe_exception
from optest.harness.cover import Cover, Judged, Known
from optest.harness.diagnosis import Diagnosis
from optest.known.classes import judge_faults
from optest.known.entries import Entry, as_known
from optest.oracle.evidence import mismatch
from optest.oracle.gradient.judge import GRADIENT_OF
from optest.oracle.verdict import Mismatch, WrongElements, joined
from optest.spec.code import Scope, read_code
from optest.spec.model import Code
from optest.spec.node import Node

_BESIDE_THE_CASE = ("dtype", "finfo", "tensor", "got", "expected", "message")


class KnownCover(Cover):
    """The known failures of one check."""

    def __init__(self, entries: Iterable[Entry], check: str) -> None:
        """`check` is backend/op/dtype/check."""
        self._key = check.split("/")
        self._entries = [entry for entry in entries if entry.matches(*self._key)]
        self.confirmed: set[str] = set()
        """The places of the entries whose failure has been seen."""
        self._compiled: dict[Entry, Code] = {}

    def avoiding(self, case: Case) -> tuple[str, str] | None:
        unrun = (entry for entry in self._naming(case.name) if not entry.run)
        entry = next((entry for entry in unrun if self._applies(entry, case, None)), None)
        if entry is None:
            return None
        ending = " or ".join(entry.fails_with)
        return f"not run: the known failure at {entry.place} says that it ends in a {ending}", entry.words

    def judge(self, name: str, case: Case | None, found: Mismatch) -> tuple[Mismatch, Known]:
        named = [entry for entry in self._naming(name) if entry.run and not entry.needs]
        if not named:
            return found, Known()
        needed: dict[Entry, None] = {}
        left = joined(*(self._left(part, named, case, needed) for part in found.parts))
        if left is None:
            return found, as_known(needed)
        # The case fails the run already, and to call its entries stale as well would only distract.
        self.confirmed.update(entry.place for entry in named)
        return left, Known()

    def judge_classes(self, name: str, faults: Sequence[Diagnosis]) -> Judged:
        def inside(entry: Entry, number: int) -> bool:
            return all(self._applies(entry, faults[number].case, part).all() for part in faults[number].found.parts)

        named = [entry for entry in self._naming(name) if entry.needs]
        return judge_faults(named, [each.fault for each in faults], inside) if named else Judged()

    def _naming(self, name: str) -> list[Entry]:
        return [entry for entry in self._entries if entry.matches(*self._key, name)]

    def _left(
        self, part: Mismatch, named: list[Entry], case: Case | None, needed: dict[Entry, None]
    ) -> Mismatch | None:
        """What no entry covers of one mismatch. A mismatch that has no elements counts as one."""
        wrong = part.wrong
        reasons = wrong.reasons if wrong else np.array([part.reason])
        used = wrong.used if wrong else np.array([np.inf if part.budget_used is None else part.budget_used])
        # A wrong value with no finite measure is over any ceiling. The other reasons may have no measure.
        measured = (reasons == "value") | np.isfinite(used)
        left, refusals = np.ones(reasons.size, bool), []
        for entry in named:
            alike = np.isin(reasons, entry.fails_with) & entry.fits_text(part.reason, part.message)
            inside = alike & self._applies(entry, case, part) if alike.any() else alike
            covered = inside & ~(measured & (used > (entry.max_error or np.inf)))
            if covered.any():
                self.confirmed.add(entry.place)
            if (covered & left).any():
                needed[entry] = None
            left &= ~covered
            refusals.append((entry, alike, inside))
        if not left.any():
            return None
        if wrong and not left.all():
            part = mismatch(wrong.only(left), case)
            part = replace(part, message=f"{part.message}\nknown failures cover {np.count_nonzero(~left):,} more")
        lines = [_objection(entry, alike[left], inside[left], part) for entry, alike, inside in refusals]
        return replace(part, message="\n".join([part.message, *lines]))

    def _applies(self, entry: Entry, case: Case | None, part: Mismatch | None) -> Array:
        """The entry's `where` at each wrong element, or for the case as a whole. Raises SpecError."""
        if not entry.where or case is None:
            return np.array(not entry.where)
        file, line, source = entry.where
        wrong = part.wrong if part else None
        if entry not in self._compiled:
            names = Scope(tuple(case.inputs), tuple(case.attrs), _BESIDE_THE_CASE)
            self._compiled[entry] = read_code(Node(Path(file), line, source), names)
        scope = {"finfo": DTYPES[case.dtype] if is_float(case.dtype) else None, "message": part.message if part else ""}
        scope |= _elements(wrong)
        if part and part.statistic:
            scope["tensor"] = part.statistic.tensor.removeprefix(GRADIENT_OF)
        scope |= case.scope
        try:
            with quietly():
                mask = np.asarray(self._compiled[entry].function(scope))
            if mask.dtype != bool:
                raise TypeError(f"it gives {mask.dtype}, not true or false")
            return _reduced_to(mask, wrong.shape).ravel()[wrong.index] if wrong else np.array(mask.any())
        except Exception as error:
            raise SpecError(file, line, f"`where` fails on case {case.name!r}: {describe_exception(error)}") from error


def _objection(entry: Entry, alike: Array, inside: Array, part: Mismatch) -> str:
    """Why `entry`, which names this case, does not cover the elements that are left."""
    if inside.any():
        return f"the error is over the max_error, {entry.max_error:g}, of the known failure at {entry.place}"
    if alike.any():
        return f"this is outside the `where` of the known failure at {entry.place}"
    if part.reason in entry.fails_with:
        return f"the known failure at {entry.place} is for another exception or message"
    return f"the known failure at {entry.place} is for {' or '.join(entry.fails_with)}, not {part.reason}"


def _elements(wrong: WrongElements | None) -> dict[str, Any]:
    if wrong is None:
        return {"tensor": "", "got": np.array(np.nan), "expected": np.array(np.nan)}

    def in_place(values: Array) -> Array:
        whole = np.zeros(wrong.shape, values.dtype)
        whole.flat[wrong.index] = values
        return whole

    return {
        "tensor": wrong.tensor.removeprefix(GRADIENT_OF),
        "got": in_place(wrong.got),
        "expected": in_place(wrong.want),
    }


def _reduced_to(mask: Array, shape: tuple[int, ...]) -> Array:
    """The gradient of a broadcast input is a sum, and the mask holds for it if it holds for any of the terms."""
    whole = np.broadcast_to(mask, np.broadcast_shapes(mask.shape, shape))
    padded = (1,) * (whole.ndim - len(shape)) + shape
    summed = tuple(axis for axis, size in enumerate(padded) if size != whole.shape[axis])
    return np.asarray(whole.any(summed, keepdims=True))
