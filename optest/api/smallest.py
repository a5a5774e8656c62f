"""Shrinks a check's leading failure in this process, since `optest repro` cannot load a function."""

from dataclasses import replace

from optest.backend import Backend
from optest.cases.example import Example
from optest.cases.shrink import shrink
from optest.harness.check import suite_of
from optest.harness.settings import Settings
from optest.report.causes import causes, leading
from optest.report.origin import case_name
from optest.repro.rerun import Question, Rerun, examine
from optest.repro.session import smallest_case
from optest.results import Failure, Record, Results
from optest.spec.model import OpSpec

_SECONDS = 5.0


def add_smallest_case(results: Results, spec: OpSpec, backend: Backend, settings: Settings) -> None:
    """For the failure that the summary shows first, if it fails again alone."""
    for cause in leading([each for each in causes(results) if not each.known], 1):
        _shrink(cause.example.record, cause.example.failure, spec, backend, settings)


def _shrink(record: Record, failure: Failure, spec: OpSpec, backend: Backend, settings: Settings) -> None:
    suite = suite_of(spec, backend, record.dtype, record.check, settings)
    recipe = suite.plan.find(case_name(failure))
    if recipe is None or (trial := suite.trial(recipe)) is None:
        return
    asked = Question(trial.case, record.check, strict=settings.strict, suspicion=failure.reason)

    def question(example: Example) -> Question:
        return replace(asked, case=example.case, unit_cotangent=example.unit_cotangent)

    def ask(example: Example) -> Rerun:
        return examine(spec, backend, question(example))

    example = Example.of(spec, recipe, trial.case)
    if not (outcome := ask(example)).mismatch:
        return
    shrunk = shrink(example, outcome, recipe, record.check, ask, _SECONDS, suite.requirement)
    failure.smallest = "\n".join(smallest_case(shrunk, question(shrunk.example), _SECONDS))
