"""One case, prepared once and then tried on any number of backends."""

from collections.abc import Callable
from contextlib import suppress
from copy import copy
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from optest.backend import Backend
from optest.backend.registry import find_precision
from optest.cases.build import literal
from optest.cases.case import Case
from optest.dtypes import DTYPES, Precision, is_float, name_of, widen
from optest.errors import Unsupported
from optest.harness.calls import Call, NotAnArray, call_backward, call_forward
from optest.harness.passed import Passed
from optest.harness.raised import describe_raised
from optest.harness.traits import Traits, odd_words, traits_of
from optest.oracle.declaration import judged_by
from optest.oracle.expected import Expected
from optest.oracle.form import form_mismatch
from optest.oracle.gradient.judge import GradientJudge
from optest.oracle.outputs import Target, compare, judge_output
from optest.oracle.verdict import Mismatch, Verdict, joined
from optest.ragged import Ragged
from optest.reference import Rejected
from optest.results import Check
from optest.spec.model import CaseSpec, Data, OpSpec, Tolerance
from optest.triton.configs import with_each_config
from optest.values import leaves, with_leaves

# A literal is typed to a few digits and describes unrounded inputs, so the reference need only come this close.
_LITERAL_DIGITS = 1e-4
_LITERAL_ROUNDINGS = 16
_LARGEST_ADVISED = 1 << 20
_LARGEST_REMEMBERED = 1 << 22


class Trial:
    """Raises Rejected where the reference does not take the case."""

    def __init__(self, spec: OpSpec, case: Case, check: Check, raises: type[Exception] | None = None) -> None:
        self.spec, self.case, self.check, self.raises = spec, case, check, raises
        self._expected = None if check == "error" else Expected(spec, case)
        self._passed = Passed()

    def replayed(self, case: Case) -> "Trial":
        """For a case with the same values. It shares all that has been measured, and the results that have passed."""
        other = copy(self)
        other.case = case
        vars(other).pop("earlier", None)
        return other

    @property
    def expected(self) -> Expected:
        assert self._expected is not None
        return self._expected

    @cached_property
    def gradient(self) -> GradientJudge:
        return GradientJudge(self.expected)

    @property
    def traits(self) -> Traits:
        return traits_of(self.spec, self.case, self.check, () if self.check == "error" else self._odd_words)

    @cached_property
    def _odd_words(self) -> set[str]:
        return odd_words(self.spec, self.case)

    @cached_property
    def elements(self) -> int:
        """The size of its inputs or of its outputs, whichever is larger."""
        outputs = self._expected.arrays if self._expected else []
        return max(sum(array.size for array in arrays) for arrays in (self.case.arrays, outputs))

    def attempt(self, backend: Backend, *, advise: bool = True) -> tuple[Verdict, Call | None]:
        """Calls the kernel and judges the result, which is slower where it may `advise`. Unsupported passes through."""
        return with_each_config(partial(self._attempt, backend, advise and self.elements <= _LARGEST_ADVISED))

    def _attempt(self, backend: Backend, advise: bool) -> tuple[Verdict, Call | None]:
        if self.check == "error":
            return Verdict(self._judge_error(backend), checked=1), None
        if self.earlier:
            # Other cases judge what a kernel makes of such values. Here only what it keeps of them matters.
            with suppress(Unsupported):
                attempt(self.earlier._call(backend), lambda _: Verdict())
        precision = find_precision(backend, self.spec.op, self.case.dtype, backward=self.check == "grad")
        return attempt(self._call(backend), partial(self._judge, precision, advise))

    @cached_property
    def earlier(self) -> "Trial | None":
        """The call to make first, if the case has one that the reference accepts."""
        if self.case.earlier:
            with suppress(Rejected):
                return Trial(self.spec, replace(self.case.earlier, generated=False), self.check)
        return None

    def _call(self, backend: Backend) -> Callable[[], Call]:
        if self.check == "grad":
            cotangent = self.gradient.objective.cotangent
            return partial(call_backward, backend, self.spec, self.case, cotangent, self.expected)
        return partial(call_forward, backend, self.spec.op, self.case, self.expected)

    def _judge(self, precision: Precision, advise: bool, got: Any) -> Verdict:
        judge = partial(self.gradient.judge, got) if self.check == "grad" else partial(judge_output, self.expected, got)
        if verdict := self._passed.verdict_on(got, precision):
            return verdict
        verdict = judged_by(judge, precision, self.case.dtype, advise)
        if self.case.searched and self.elements <= _LARGEST_REMEMBERED:
            self._passed.add(got, precision, verdict)
        return verdict

    def _judge_error(self, backend: Backend) -> Mismatch | None:
        assert self.raises is not None
        wanted = self.raises.__name__
        try:
            call_forward(backend, self.spec.op, self.case)
        except Unsupported:
            raise
        except NotAnArray:
            pass
        except Exception as error:
            if isinstance(error, (self.raises, backend._errors.get(self.raises, ()))):
                return None
            return Mismatch("wrong_error", f"expected {wanted}, but the kernel raised {describe_raised(error)}")
        return Mismatch("no_error", f"expected {wanted}, but the kernel returned a result")


def attempt(call: Callable[[], Call], judge: Callable[[Any], Verdict]) -> tuple[Verdict, Call | None]:
    """The verdict on one call of a kernel, with the call where it returned."""
    try:
        # A kernel may overflow on its way to a right answer; its warnings are not the verdict.
        with np.errstate(all="ignore"):
            made = call()
    except Unsupported:
        raise
    except NotAnArray as error:
        return Verdict(Mismatch("structure", f"the kernel's result cannot be read: {error}")), None
    except Exception as error:
        return Verdict(Mismatch("exception", f"the kernel raised {describe_raised(error)}")), None
    verdict = judge(made.result)
    verdict.mismatch = joined(made.misbehaviour, verdict.mismatch or made.aliased)
    verdict.conventions |= made.conventions
    return verdict, made


def literal_mismatch(source: CaseSpec, expected: Expected) -> Mismatch | None:
    """How the reference differs from the result that a declared case states."""
    assert source.expect is not None
    stated = leaves([list(each) if isinstance(each, tuple) else each for each in source.expect])
    if len(stated) != len(expected.arrays):
        return Mismatch("structure", f"it gives {len(expected.arrays)} arrays, and `expect` has {len(stated)}")
    arrays = [literal(data, dtype) for data, dtype in zip(stated, expected.dtypes, strict=True)]
    # YAML cannot write the trailing sizes of an empty array.
    arrays = [
        mine.reshape(theirs.shape) if mine.size == theirs.size == 0 else mine
        for mine, theirs in zip(arrays, expected.arrays, strict=True)
    ]
    results = _with_lods(expected.value, expected.rounded)
    wanted = [_ragged_if_stated(array, data) for array, data in zip(arrays, stated, strict=True)]
    if found := form_mismatch(results, wanted, expected.names, expected.dtypes):
        return found
    for got, want, name in zip(expected.rounded, arrays, expected.names, strict=True):
        dtype, tolerance = name_of(want), Tolerance("exact")
        if is_float(dtype):
            eps = max(DTYPES[each].eps for each in (dtype, expected.case.dtype) if is_float(each))
            rtol = max(_LITERAL_DIGITS, _LITERAL_ROUNDINGS * eps)
            scale = np.abs(widen(want)).max(where=np.isfinite(widen(want)), initial=0)
            tolerance = Tolerance("close", rtol=rtol, atol=eps * min(1.0, float(scale) or 1.0))
        if found := compare(got, Target(name, want, tolerance)).mismatch:
            return found
    return None


def _ragged_if_stated(array: Any, data: Data) -> Any:
    return array if data.lod is None else Ragged(array, data.lod)


def _with_lods(value: Any, arrays: list[Any]) -> list[Any]:
    """The arrays of a result in one flat list, each still Ragged where it was."""

    def flatten(part: Any) -> list[Any]:
        return [item for each in part for item in flatten(each)] if isinstance(part, list | tuple) else [part]

    return flatten(with_leaves(value, arrays))
