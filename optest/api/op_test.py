"""OpTest: the harness's front end for tests written in Python."""

import unittest
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from optest.api import session
from optest.api.op_test_case import own_spec, read_case, read_value, spelt_as
from optest.backend import Backend
from optest.backend.discovery import load_backend
from optest.backend.registry import find_precision, find_requirement
from optest.cases.case import Case
from optest.cases.fitting import admits
from optest.cases.named import is_elementwise
from optest.dtypes import Array, Precision, is_float, name_of, round_to
from optest.errors import Unsupported, UsageError
from optest.harness.attempts import is_healthy
from optest.harness.calls import call_backward, call_forward, missing_kernel
from optest.harness.tally import add_avoided, add_verdict, conclude
from optest.harness.trial import attempt
from optest.known.matching import KnownCover
from optest.oracle.expected import Expected
from optest.oracle.form import form_then_values
from optest.oracle.gradient.judge import GradientJudge
from optest.oracle.model import ErrorModel
from optest.oracle.outputs import Target, compare
from optest.oracle.verdict import Verdict
from optest.reference import Rejected
from optest.results import Check, Record
from optest.spec import catalogue
from optest.spec.model import OpSpec, Tolerance
from optest.values import leaves

__unittest = True  # unittest and pytest then leave this file's frames out of a failure's traceback

# An element that cancels to nearly nothing has no relative error to speak of, so it is measured against this.
_SMALLEST_RELATIVE_TO = 1e-3

_load = cache(load_backend)


class OpTest(unittest.TestCase):
    """Set `op_type`, `inputs`, `attrs` and `outputs` in `setUp`, then call `check_output` or `check_grad`."""

    backends: Sequence[str | Backend] | None = None
    op_type: str
    inputs: Mapping[str, Any]
    attrs: Mapping[str, Any] = {}
    outputs: Mapping[str, Any]

    def check_output(self, atol: float | None = None, rtol: float | None = None) -> None:
        """Compares each backend's result with `outputs`: within the spec's tolerance, or the one given."""
        spec, case = self._case()
        stated = None if atol is None and rtol is None else Tolerance("close", rtol=rtol or 0.0, atol=atol or 0.0)
        outputs = self._outputs(spec)

        def judge(backend: Backend) -> Verdict:
            own = spec or own_spec(self.op_type, case, backend)
            tolerance = stated or own.tolerance.get(case.dtype, Tolerance())
            expected = cache(partial(_expected_or_none, own, case))
            precision = find_precision(backend, self.op_type, case.dtype)
            comparison = partial(_judge_output, outputs, expected, tolerance, case.dtype, precision)
            call = partial(call_forward, backend, self.op_type, case, expected if spec else None)
            return attempt(call, comparison)[0]

        self._run("output", spec, case, judge)

    def check_grad(
        self,
        inputs_to_check: str | Sequence[str],
        output_names: str | Sequence[str],
        max_relative_error: float | None = None,
    ) -> None:
        """Compares each backend's gradients for these inputs, from these outputs, with the numeric gradient."""
        spec, case = self._case()
        floats = [name for name, value in case.inputs.items() if any(map(is_float, leaves(value)))]
        differentiable = spec.grad if spec else floats
        what = f"a differentiable input of {self.op_type}"
        only = [spelt_as(name, differentiable, what) for name in _listed(inputs_to_check)]
        if not only:
            raise UsageError("check_grad needs at least one input to check.")
        stated = None
        if max_relative_error is not None:
            stated = Tolerance("close", rtol=max_relative_error, atol=max_relative_error * _SMALLEST_RELATIVE_TO)
        if spec and not all(np.isfinite(array).all() for array in case.wide_arrays):
            case = replace(case, elementwise=is_elementwise(spec, case.dtype, "grad"))

        def prepare(own: OpSpec) -> GradientJudge:
            try:
                expected = Expected(own, case)
            except Rejected as error:
                if isinstance(error.__cause__, Unsupported):
                    raise Unsupported(f"with no spec, the numeric gradient needs a float64 kernel: {error}") from None
                source = "the spec's reference" if spec else "the kernel, in float64,"
                raise self.failureException(f"{source} fails on these inputs: {error}") from None
            return GradientJudge(expected, self._output_positions(own, expected, output_names))

        shared = cache(prepare)

        def judge(backend: Backend) -> Verdict:
            own = spec or own_spec(self.op_type, case, backend, differentiable)
            gradient = shared(own)
            if not gradient.differentiable:
                raise Unsupported(f"{self.op_type} has no gradient on these dtypes")
            precision = find_precision(backend, self.op_type, case.dtype, backward=True)
            backward = partial(call_backward, backend, own, case, gradient.objective.cotangent)
            return attempt(backward, partial(gradient.judge, precision=precision, only=only, tolerance=stated))[0]

        self._run("grad", spec, case, judge)

    def _case(self) -> tuple[OpSpec | None, Case]:
        for name in ("op_type", "inputs"):
            if not hasattr(self, name):
                raise UsageError(f"{type(self).__name__} must set self.{name} before it checks anything.")
        spec = catalogue.find(self.op_type)
        name = f"{type(self).__name__}.{self._testMethodName}"
        return spec, read_case(name, spec, self.inputs, self.attrs or {}, session.current().settings.seed)

    def _outputs(self, spec: OpSpec | None) -> dict[str, Any]:
        """The stated outputs, in the kernel's order."""
        given = {name: read_value(value) for name, value in getattr(self, "outputs", {}).items()}
        if not given:
            raise UsageError(f"{type(self).__name__} must set self.outputs before check_output.")
        if spec is None or len(spec.outputs) < 2:
            return given
        names = [each.name for each in spec.outputs]
        given = {spelt_as(name, names, f"an output of {spec.op}"): value for name, value in given.items()}
        return {name: given[name] for name in names if name in given}

    def _output_positions(self, spec: OpSpec, expected: Expected, names: str | Sequence[str]) -> list[int] | None:
        if not isinstance(expected.value, tuple):
            return None
        known = [each.name for each in spec.outputs] or list(getattr(self, "outputs", {}))
        return [known.index(spelt_as(name, known, f"an output of {spec.op}")) for name in _listed(names)]

    def _run(self, check: Check, spec: OpSpec | None, case: Case, judge: Callable[[Backend], Verdict]) -> None:
        current = session.current()
        chosen = [self.backends] if isinstance(self.backends, str | Backend) else self.backends
        backends = current.backends() if chosen is None else [_load(b) if isinstance(b, str) else b for b in chosen]
        records = []
        for backend in backends:
            record = Record(backend.name, self.op_type, case.dtype, check, "unsupported")
            record.family, record.device = spec.family if spec else "project", backend._arrays.device
            try:
                if missing := missing_kernel(backend, self.op_type, case.dtype, backward=check == "grad"):
                    raise Unsupported(missing)
                if requirement := find_requirement(backend, self.op_type, case.dtype, backward=check == "grad"):
                    record.requires, own = requirement.text, spec or own_spec(self.op_type, case, backend)
                    requirement.check_names(replace(own, attrs=case.attrs))
                    if not admits(requirement, own, case):
                        raise Unsupported(f"the inputs are outside what the kernel requires: {requirement.text}")
                cover = KnownCover(current.known(backend), record.id)
                if not is_healthy(backend):
                    record.status, record.message = "not_run", "an earlier test left the device unusable"
                    records.append(current.submit(backend, record, []))
                    continue
                if avoided := cover.avoiding(case):
                    add_avoided(record, case, *avoided)
                else:
                    add_verdict(record, case, judge(backend), current.settings.strict, cover)
            except Unsupported as refusal:
                record.cases_unsupported, record.message = 1, str(refusal)
            records.append(current.submit(backend, conclude(record), [case.name] * record.cases_run))
        problems = [
            f"{failure.id}: {failure.message}\ninputs: {failure.inputs}".replace("\n", "\n  ")
            for record in records
            for failure in record.failures
            if not failure.known
        ]
        problems += [f"{record.id}: {record.message}" for record in records if record.status == "not_run"]
        if problems:
            self.fail("\n".join(problems))
        if not any(record.status == "passed" for record in records):
            reasons = [f"{record.id} is {record.status}: {record.message or 'a known failure'}" for record in records]
            self.skipTest("; ".join(reasons) or "no backend to check")


def _listed(names: str | Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _expected_or_none(spec: OpSpec, case: Case) -> Expected | None:
    try:
        return Expected(spec, case)
    except Rejected:
        return None


def _judge_output(
    outputs: Mapping[str, Any],
    expected: Callable[[], Expected | None],
    tolerance: Tolerance,
    dtype: str,
    precision: Precision,
    got: Any,
) -> Verdict:
    """The reference is only evaluated, through `expected`, where the stated values do not settle the matter."""
    want = tuple(outputs.values()) if len(outputs) > 1 else next(iter(outputs.values()))
    names = [name for name, value in outputs.items() for _ in leaves(value)]
    arrays: list[Array] = leaves(want)
    if [name_of(array) for array in arrays] != [name_of(array) for array in leaves(got)] and (known := expected()):
        # Expected values are often worked out in float64, whatever the op's own dtype.
        arrays = [
            round_to(array, own) if array.dtype == np.float64 and is_float(own) else array
            for array, own in zip(arrays, [*known.dtypes, *[""] * len(arrays)], strict=False)
        ]

    def alike() -> Expected | None:
        known = expected()
        return known if known and [each.shape for each in known.arrays] == [each.shape for each in arrays] else None

    def judge_values(result: Any) -> Verdict:
        verdict = Verdict()
        for number, array in enumerate(leaves(result)):
            model = ErrorModel.of(name_of(array), dtype, precision)
            verdict.add(compare(array, Target(names[number], arrays[number], tolerance, alike, number, result, model)))
        return verdict

    return form_then_values(got, want, names, [name_of(array) for array in arrays], judge_values)
