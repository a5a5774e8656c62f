"""Finds the wrong kernels that a spec would pass."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from typing import Any

import numpy as np

from optest.audit.mutants import HALF_TYPES, Mutant, lods, mutants, usual_value
from optest.audit.subject import Subject, TooExpensive
from optest.audit.witnesses import LENIENCIES, with_other_values, without_leniency
from optest.backend import Backend
from optest.backend.registry import find_requirement
from optest.cases.build import Recipe
from optest.cases.evaluation import quietly
from optest.dtypes import INTEGERS, is_float
from optest.errors import SpecError
from optest.harness.calls import same_bits
from optest.harness.check import lint
from optest.harness.settings import Settings
from optest.harness.suite import Suite
from optest.harness.trial import Trial
from optest.oracle.outputs import describe
from optest.oracle.verdict import Mismatch
from optest.reference import Rejected
from optest.results import Check
from optest.spec.model import OpSpec, Tolerance
from optest.values import leaves

# Limits on a numeric gradient's work: some milliseconds for most cases, and a second or so before a spec is blamed.
_QUICK, _THOROUGH = 5e5, 5e7


@dataclass(frozen=True)
class Survivor:
    dtype: str
    check: Check
    mutant: str
    advice: str
    evidence: str = ""
    """A case on which the mutant is wrong, and how."""


@dataclass
class Audit:
    op: str
    caught: int = 0
    left_out: int = 0
    """Mutants that equal the reference."""
    survivors: list[Survivor] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)


def audit(spec: OpSpec, dtypes: Sequence[str], settings: Settings, backend: Backend | None = None) -> Audit:
    """With no `dtypes`, those that can show a weakness which the others would not.

    With a `backend`, only the cases inside what its kernels require are used.
    """
    result = Audit(spec.op, errors=[str(error) for error in lint(spec, settings)])
    if result.errors:
        return result
    strict = without_leniency(spec)
    try:
        for dtype in dtypes or telling_dtypes(spec):
            for check in spec.checks(dtype):
                if check != "error":
                    requirement = find_requirement(backend or Backend("any"), spec.op, dtype, backward=check == "grad")
                    with quietly():
                        # One dtype stands for the others here, so it gets their share of the search too.
                        _audit_check(Suite(spec, dtype, check, settings, requirement, (dtype,)), strict, result)
    except SpecError as error:
        result.errors.append(str(error))
    return result


def telling_dtypes(spec: OpSpec) -> list[str]:
    """One float type for each distinct tolerance, float32 first; one integer type; and each with an rtol or atol.

    A floor or a convention may hide more in a half type, so a spec that has one is audited in those too.
    """
    lenient = spec.floor or spec.grad_floor or spec.conventions
    chosen: dict[object, str] = {}
    for dtype in sorted(spec.dtypes, key=lambda dtype: (dtype != "float32", dtype != "int64", dtype == "bool")):
        stated = [each.get(dtype, Tolerance()) for each in (spec.tolerance, spec.grad_tolerance)]
        # An ulp follows the dtype. One rtol may suit float32 and be far too wide for float64.
        absolute = any(each.kind == "close" for each in stated)
        own = absolute or (lenient and dtype in HALF_TYPES)
        chosen.setdefault(dtype if own else tuple(stated) if is_float(dtype) else INTEGERS, dtype)
    return list(chosen.values())


@dataclass(frozen=True)
class _Catch:
    recipe: Recipe
    subject: Subject
    mismatch: Mismatch


@dataclass
class _Hunt:
    """Runs mutants on cases, each until its first failure."""

    harmless: dict[Mutant, set[str]] = field(default_factory=lambda: defaultdict(set))
    """The cases on which each gives the very bits of the right answer, whatever the judge."""
    tried: list[Recipe] = field(default_factory=list)

    def run(
        self, suite: Suite, recipes: Iterable[Recipe], hunted: Iterable[Mutant], most_work: float = _QUICK
    ) -> dict[Mutant, _Catch]:
        alive, caught = list(hunted), {}
        if alive:
            for recipe in recipes:
                key = repr((recipe.name, recipe.template.source.attrs, recipe.sizes))
                able = [mutant for mutant in alive if key not in self.harmless[mutant]]
                trial = suite.trial(recipe) if able else None
                if (
                    trial is None
                    or not suite.admits(trial)
                    or (suite.check == "grad" and not trial.gradient.differentiable)
                ):
                    continue
                self.tried.append(recipe)
                subject = Subject(trial, most_work)
                try:
                    for mutant in able:
                        if (kernel := _kernel(mutant, subject)) is None:
                            self.harmless[mutant].add(key)
                        elif (mismatch := subject.mismatch(kernel)) and subject.is_fair:
                            caught[mutant] = _Catch(recipe, subject, mismatch)
                            alive.remove(mutant)
                except TooExpensive:
                    continue
                if not alive:
                    break
        return caught


def _kernel(mutant: Mutant, subject: Subject) -> Callable[..., Any] | None:
    """What the mutant does on this case, or None if that is exactly right."""
    try:
        answer = mutant.answer(subject)
    except (Rejected, ValueError) as error:
        answer = error
    if answer is None or (not mutant.writes_to_inputs and _is_right(answer, subject)):
        return None

    def kernel(*inputs: Any, **_: Any) -> Any:
        if isinstance(answer, Exception):
            raise answer
        if mutant.writes_to_inputs:
            for array in leaves(inputs):
                array[...] = np.zeros_like(array)
        return answer

    return kernel


def _is_right(answer: Any, subject: Subject) -> bool:
    if isinstance(answer, Exception):
        return False
    mine, right = leaves(answer), leaves(subject.right)
    return len(mine) == len(right) and all(map(same_bits, mine, right)) and lods(answer) == lods(subject.right)


class _Witnesses(Suite):
    def trial(self, recipe: Recipe) -> Trial | None:
        # The spec's own rules may be all that makes one of its declared cases valid.
        try:
            return super().trial(recipe)
        except SpecError:
            return None


def _small_cases(suite: Suite) -> list[Recipe]:
    corners = suite.plan.corners()
    declared = sum(recipe.declared for recipe in corners)
    return [*corners[:declared], *suite.plan.calibrating(), *corners[declared:]]


def _audit_check(own: Suite, strict: OpSpec, result: Audit) -> None:
    made, hunt = mutants(own.spec, own.dtype, own.check), _Hunt()
    caught = hunt.run(own, _small_cases(own), made)
    passed = [mutant for mutant in made if mutant not in caught]
    survivors = list(_survivors(own, strict, passed, hunt)) if passed else []
    # The searched cases are large, so only the mutants that would otherwise survive meet them.
    late = hunt.run(own, own.recipes, dict(survivors), _THOROUGH) if survivors else {}
    result.survivors += [survivor for mutant, survivor in survivors if mutant not in late]
    result.caught += len(caught) + len(late)
    result.left_out += len(passed) - len(survivors)


def _survivors(own: Suite, strict: OpSpec, passed: list[Mutant], hunt: _Hunt) -> Iterator[tuple[Mutant, Survivor]]:
    """Those of the mutants that the spec passed which are wrong all the same."""
    spec, own_cases = own.spec, list(hunt.tried)
    witnesses = _Witnesses(strict, own.dtype, own.check, own.settings, own.requirement)
    recipes = _small_cases(witnesses)
    wrong = hunt.run(witnesses, recipes, passed)
    for mutant in passed:
        fixed = own.requirement is not None and mutant.attr in own.requirement.names
        if mutant.attr and mutant not in wrong and not fixed:
            usual, others = usual_value(spec, mutant.attr), _Hunt()
            wrong |= others.run(witnesses, with_other_values(spec, mutant.attr, usual, recipes), [mutant])
            # Where no other value is known, nothing shows that ignoring the attr is harmless.
            if own.check == "output" and not others.tried and not _varies(mutant.attr, usual, own_cases):
                advice = f"No case sets {mutant.attr} to anything but {usual!r}. Add one that does."
                yield mutant, Survivor(own.dtype, own.check, mutant.name, advice)
        if catch := wrong.get(mutant):
            evidence = f"{catch.subject.case.describe()}\n{catch.mismatch.message}"
            yield mutant, Survivor(own.dtype, own.check, mutant.name, _advice(spec, mutant, catch), evidence)


def _varies(attr: str, usual: Any, recipes: list[Recipe]) -> bool:
    return any(repr(recipe.template.source.attrs[attr]) != repr(usual) for recipe in recipes)


def _advice(spec: OpSpec, mutant: Mutant, catch: _Catch) -> str:
    """Names the part of the spec that hides a mutant, by judging the case that shows it with that part and without."""
    case, check, kernel = catch.subject.case, catch.subject.trial.check, _kernel(mutant, catch.subject)
    assert kernel is not None

    def fails(judge: OpSpec) -> bool:
        return Subject(Trial(judge, case, check), _QUICK).mismatch(kernel) is not None

    if not fails(spec):
        stated = [key for key in LENIENCIES if getattr(spec, key) and (check == "grad" or not key.startswith("grad"))]
        alone = [key for key in stated if fails(replace(spec, **{key: LENIENCIES[key]}))]
        return " ".join(_narrowing(spec, key, case.dtype) for key in alone or stated)
    if patterns := [pattern for pattern in spec.skip_generated if fnmatchcase(case.name, pattern)]:
        return f"`skip_generated` leaves out the cases that catch it. Narrow the pattern {patterns[0]!r}."
    if mutant.attr:
        return f"Add a case in which {mutant.attr} matters, such as {mutant.attr}={case.attrs[mutant.attr]!r}."
    return (
        "No case reaches this fault. Add one, or let generated cases start from a declared one (`generate`, `checks`)."
    )


def _narrowing(spec: OpSpec, key: str, dtype: str) -> str:
    if key.endswith("tolerance"):
        stated = describe(getattr(spec, key).get(dtype, Tolerance()))
        return f"`{key}` ({stated}) is too wide. Tighten it, or leave it out for a derived one."
    if key.endswith("floor"):
        return f"`{key}` is too high. Keep it to the inputs on which the usual formula cancels."
    return f"`{key}` excuses too much. Keep it to the elements on which sound kernels differ."
