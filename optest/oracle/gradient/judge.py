"""Judges everything that a backward kernel returns for one case."""

from collections.abc import Collection
from functools import partial
from typing import Any

import numpy as np

from optest.cases.reference import quietly
from optest.dtypes import Array, is_float, name_of, widen
from optest.oracle.evidence import mismatch
from optest.oracle.expected import Expected
from optest.oracle.form import form_mismatch, form_then_values
from optest.oracle.gradient.allowance import Allowance
from optest.oracle.gradient.differences import Differences
from optest.oracle.gradient.elements import ElementJudge, Findings
from optest.oracle.gradient.groups import guess_groups, one_group
from optest.oracle.gradient.objective import Objective
from optest.oracle.gradient.ties import tie_mismatch
from optest.oracle.outputs import describe
from optest.oracle.verdict import FLUSHED, Verdict, Wrong
from optest.spec.model import Tolerance
from optest.values import leaves

GRADIENT_OF = "gradient of "
_CONFIRMED_ALONE = 3


class GradientJudge:
    """One for each case. It keeps its finite differences, so that a second backend does not pay for them."""

    def __init__(self, expected: Expected, outputs: Collection[int] | None = None) -> None:
        self.objective = Objective(expected, outputs)
        self._spec, self._case = expected.spec, expected.case
        self._differences: dict[int, Differences] = {}

    @property
    def differentiable(self) -> bool:
        case = self._case
        pairs = zip(case.owners, case.arrays, strict=True)
        return bool(self.objective.floats) and all(is_float(array) for name, array in pairs if name in self._spec.grad)

    def judge(self, got: Any, only: Collection[str] | None = None, tolerance: Tolerance | None = None) -> Verdict:
        """`got` is the backward's result. `only` names the inputs to judge, if not all of the spec's `grad`."""
        case, names = self._case, self._spec.grad
        if len(names) == 1 and not (isinstance(got, tuple) and len(got) == 1):
            got = (got,)
        if not isinstance(got, tuple | list) or len(got) != len(names):
            return Verdict(form_mismatch(got, tuple(case.inputs[name] for name in names), (), ()))
        verdict = Verdict()
        findings: dict[int, Findings] = {}
        tolerance = tolerance or self._spec.grad_tolerance.get(case.dtype, Tolerance())
        for name, gradient in zip(names, got, strict=True):
            if case.inputs[name] is None or (only is not None and name not in only):
                continue
            positions = [position for position, owner in enumerate(case.owners) if owner == name]
            numbered = isinstance(case.inputs[name], list)
            titles = [GRADIENT_OF + name + f"[{number}]" * numbered for number in range(len(positions))]
            dtypes = [name_of(case.arrays[position]) for position in positions]
            values = partial(self._judge_values, dict(zip(positions, titles, strict=True)), tolerance, findings)
            verdict.add(form_then_values(gradient, case.inputs[name], titles, dtypes, values))
        if not verdict.mismatch and any(each.kinked.any() or not each.want.all() for each in findings.values()):
            with quietly():
                verdict.mismatch = tie_mismatch(self.objective, findings)
        return verdict

    def _judge_values(
        self, titles: dict[int, str], tolerance: Tolerance, findings: dict[int, Findings], gradient: Any
    ) -> Verdict:
        """The verdict on one input's gradient. `titles` and `findings` are by position among the case's arrays."""
        verdict = Verdict()
        for (position, title), array in zip(titles.items(), leaves(gradient), strict=True):
            if array.size:
                with quietly():
                    findings[position] = self._judge_array(position, array, tolerance)
                    verdict.add(self._verdict(findings[position], position, title, tolerance))
        return verdict

    def _judge_array(self, position: int, array: Array, tolerance: Tolerance) -> Findings:
        if position not in self._differences:
            self._differences[position] = Differences(self.objective, position, guess_groups(self.objective, position))
        differences, got = self._differences[position], widen(array).reshape(-1)
        findings = ElementJudge(Allowance(differences, name_of(array), tolerance), got).judge()
        if findings.wrong.any() and len(differences.groups.members) > 1:
            alone = Differences(self.objective, position, one_group(self.objective, position))
            if not _groups_hold(differences, alone, findings):
                return ElementJudge(Allowance(alone, name_of(array), tolerance), got).judge()
        return findings

    def _verdict(self, findings: Findings, position: int, title: str, tolerance: Tolerance) -> Verdict:
        array = self._case.arrays[position]
        undecided = int(np.count_nonzero(findings.undecided))
        verdict = Verdict(None, float(findings.used.max(where=findings.settled, initial=0)), array.size - undecided)
        verdict.undecided = undecided
        if findings.projected:
            verdict.projected = int(np.count_nonzero(findings.unmeasured))
        if findings.flushed:
            verdict.conventions.add(FLUSHED)
        if (index := np.flatnonzero(findings.wrong)).size:
            values = (findings.got[index], findings.want[index], findings.used[index])
            wrong = Wrong(
                title, array.shape, name_of(array), index, *values, describe(tolerance), findings.stopped_early
            )
            verdict.mismatch = mismatch(wrong, self._case)
        return verdict


def _groups_hold(grouped: Differences, alone: Differences, findings: Findings) -> bool:
    """Whether the worst elements have the same slopes when they move alone as when they move with other groups."""
    wrong = np.flatnonzero(findings.wrong)
    for element in wrong[np.argsort(-findings.used[wrong], kind="stable")[:_CONFIRMED_ALONE]]:
        members, group = grouped.groups.members, grouped.groups.group_of[element]
        together = members[:, np.argmax(members[group] == element)]
        with_others = grouped.measure(together, grouped.first_steps(together)).take(np.array([group]))
        single = alone.measure(np.array([element]), with_others.step)
        if np.abs(single.middle - with_others.middle)[0] > with_others.noise[0]:
            return False
    return True
