"""One case put to one kernel, and what came of it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from optest.backend import Backend
from optest.cases.case import Case
from optest.errors import Unsupported, without_numbers
from optest.harness.calls import Call
from optest.harness.tally import failure_of
from optest.harness.trial import Trial
from optest.oracle.verdict import Mismatch
from optest.results import Check
from optest.spec.model import OpSpec
from optest.values import leaves, map_leaves

CALLS_WATCHED = 4
"""Calls in a row, where the fault lies between calls: enough for a kernel that takes turns between three buffers."""

_TOLD_APART_BY_MESSAGE = ("exception", "wrong_error", "crash", "input_modified", "convention")


@dataclass(frozen=True)
class Question:
    case: Case
    check: Check
    raises: type[Exception] | None = None
    unit_cotangent: bool = False
    """The cotangent is all ones, and not drawn."""
    strict: bool = False
    suspicion: str = ""
    """The reason for which a case like it has failed, if one has."""

    def trial(self, spec: OpSpec) -> Trial:
        """Raises Rejected."""
        trial = Trial(spec, self.case, self.check, self.raises)
        if self.check == "grad" and self.unit_cotangent:
            objective = trial.gradient.objective
            objective.cotangent = map_leaves(np.ones_like, objective.cotangent)
            objective.weights = np.ones_like(objective.weights)
        return trial


@dataclass(frozen=True)
class Rerun:
    mismatch: Mismatch | None = None
    no_verdict: str = ""
    """Why it neither passes nor fails."""
    result: Any = None
    """What a failing kernel returned, as NumPy arrays."""

    @property
    def passed(self) -> bool:
        return self.mismatch is None and not self.no_verdict

    def fails_like(self, other: "Rerun") -> bool:
        return self.mismatch is not None and other.mismatch is not None and _way(self.mismatch) == _way(other.mismatch)


def _way(mismatch: Mismatch) -> tuple[str, str]:
    if mismatch.reason in _TOLD_APART_BY_MESSAGE:
        return mismatch.reason, without_numbers(mismatch.message)
    return mismatch.reason, mismatch.evidence.tensor if mismatch.evidence else ""


def examine(spec: OpSpec, backend: Backend, question: Question) -> Rerun:
    """Raises Rejected where the reference does not take the case."""
    trial = question.trial(spec)
    if question.check == "grad" and not trial.gradient.differentiable:
        return Rerun(no_verdict="the case has no gradient")
    calls: list[Call] = []
    between_calls = question.suspicion in ("not_repeatable", "result_overwritten")
    for number in range(CALLS_WATCHED if between_calls else 1 if question.suspicion else 2):
        try:
            verdict, call = trial.attempt(backend)
        except Unsupported as refusal:
            return Rerun(no_verdict=f"unsupported: {str(refusal) or 'the kernel declined'}")
        if found := failure_of(verdict, question.strict):
            if number or question.suspicion == "not_repeatable":
                message = f"the kernel is right on some calls, and not on others: {found.message}"
                found = Mismatch("not_repeatable", message, found.budget_used, found.evidence)
            return Rerun(found, result=call and map_leaves(np.array, call.result))
        if call and question.suspicion == "result_overwritten" and any(_shares(call, each) for each in calls):
            message = "two calls return the same memory, so the later one changes the earlier one's result"
            return Rerun(Mismatch("result_overwritten", message))
        calls += [call] if call else []
    return Rerun(no_verdict="no element could be decided" if verdict.undecided and not verdict.checked else "")


def _shares(first: Call, second: Call) -> bool:
    return any(map(np.may_share_memory, leaves(first.result), leaves(second.result)))
