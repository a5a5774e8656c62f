"""The trials of one spec, dtype and check. They do not depend on the backend, so the last few are kept."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property, lru_cache

from optest.cases.build import Recipe, build, replayed
from optest.cases.changes import SEPARATOR
from optest.cases.evaluation import evaluate, overflows
from optest.cases.fitting import Fitter, Point, admits
from optest.cases.mixtures import OF_FLOATS, OF_INTEGERS
from optest.cases.named import declared_recipes
from optest.cases.plan import Plan
from optest.cases.template import make_template
from optest.errors import SpecError, UsageError, describe_exception
from optest.harness.earned import breakage
from optest.harness.memory import shortage
from optest.harness.quotes import quoted_number
from optest.harness.settings import Settings
from optest.harness.trial import Trial, literal_mismatch
from optest.reference import Rejected
from optest.results import Check
from optest.spec.model import CaseSpec, OpSpec
from optest.spec.requirement import Requirement

# Cases past these numbers of elements are built anew for each backend, so that memory does not grow with their number.
_LARGEST_KEPT, _MOST_KEPT = 1_500_000, 8_000_000


@dataclass(frozen=True)
class Dropped:
    """A generated case that is outside the op's domain, or that the spec turns off."""

    why: str


class Suite:
    def __init__(
        self,
        spec: OpSpec,
        dtype: str,
        check: Check,
        settings: Settings,
        requirement: Requirement | None = None,
        served: tuple[str, ...] = (),
    ) -> None:
        """Raises SpecError."""
        self.spec, self.dtype, self.check, self.settings = spec, dtype, check, settings
        self.requirement = requirement
        self._trials: dict[str, Trial | Dropped] = {}
        self._kept = 0
        self._latest: Trial | None = None
        if requirement:
            requirement.check_names(spec)
        sizes = tuple(map(dict, settings.sizes))
        self.plan = Plan(
            spec, dtype, check, settings.seed, settings.effort, sizes, settings.max_elements, requirement, served
        )
        with self._planning():
            named = self.plan.named_at_effort
        if check == "output" and not named and not spec.cases:
            raise self._why_nothing()

    @contextmanager
    def _planning(self) -> Iterator[None]:
        try:
            yield
        except (ArithmeticError, ValueError, TypeError, KeyError) as error:
            cause = f"the inputs' shapes cannot be worked out: {describe_exception(error)}"
            raise SpecError(self.spec.path, 1, cause) from error

    @cached_property
    def recipes(self) -> list[Recipe]:
        """Raises SpecError."""
        with self._planning():
            return self.plan.recipes()

    def trial(self, recipe: Recipe) -> Trial | None:
        outcome = self.outcome(recipe)
        return None if isinstance(outcome, Dropped) else outcome

    def outcome(self, recipe: Recipe) -> Trial | Dropped:
        """Raises SpecError."""
        if recipe.name in self._trials:
            return self._trials[recipe.name]
        if self._latest and self._latest.case.drawn_as != recipe.drawn_as:
            self._latest = None
        trial = _prepared(self.spec, recipe, self.dtype, self.check, self.settings, self._latest)
        elements = 0 if isinstance(trial, Dropped) else trial.elements
        if isinstance(trial, Trial) and recipe.drawn_as and elements <= _MOST_KEPT:
            self._latest = trial
        if elements <= min(_LARGEST_KEPT, _MOST_KEPT - self._kept):
            self._trials[recipe.name] = trial
            self._kept += elements
        return trial

    def admits(self, trial: Trial) -> bool:
        """Whether the kernel's requirement allows the case, and any call before it."""
        cases = filter(None, (trial.case, trial.case.earlier))
        return self.requirement is None or all(admits(self.requirement, self.spec, case) for case in cases)

    def unmet_requirement(self) -> SpecError:
        """The error for a requirement inside which there is no case."""
        assert self.requirement
        recipe = next(iter(self.plan.named.values()))
        fitter = Fitter(self.requirement, self.spec, recipe.template, self.dtype)
        unmet = fitter.unmet(Point(recipe.sizes, recipe.template.source.attrs))
        raised = next((clause.raised for clause in unmet if clause.raised), "")
        cause = f"It raises {raised}." if raised else "If it can be met, declare one such case in the spec."
        return self.requirement.error(f"is met by no case of {self.spec.op} that its reference accepts. {cause}")

    def _why_nothing(self) -> SpecError:
        spec = self.spec
        template = make_template(spec, CaseSpec("defaults", attrs=spec.attrs))
        recipe, cause = Recipe("defaults", template, template.sizes), "some attrs are required"
        try:
            evaluate(spec, build(spec, recipe, self.dtype, 0))
        except Rejected as error:
            cause = str(error)
        advice = "Fix it, or give `shape`s or one case to start from."
        cause = f"the reference rejects every generated case ({cause}). {advice}"
        return quoted_number(spec, recipe, self.dtype) or SpecError(spec.path, spec.reference.line, cause)


def turned_off(spec: OpSpec, recipe: Recipe) -> str:
    """The spec's reason for leaving a generated case out, if it has one."""
    names = [recipe.name, *[recipe.name.rpartition(SEPARATOR)[0]] * recipe.changed]
    # A spec that turns off the case `some-nan` does not want those values at other sizes either.
    names += [str(each) for each in (*recipe.patterns.values(), *recipe.layouts.values()) if recipe.searched]
    names += [part for name in names for parts in (OF_FLOATS, OF_INTEGERS) for part in parts.get(name, ())]
    reasons = (why for glob, why in spec.skip_generated.items() if any(fnmatchcase(name, glob) for name in names))
    return next(reasons, "")


def prepare(spec: OpSpec, recipe: Recipe, dtype: str, check: Check, settings: Settings) -> Trial | None:
    """None for a case that is dropped."""
    outcome = _prepared(spec, recipe, dtype, check, settings)
    return None if isinstance(outcome, Dropped) else outcome


def _prepared(
    spec: OpSpec, recipe: Recipe, dtype: str, check: Check, settings: Settings, same_values: Trial | None = None
) -> Trial | Dropped:
    source = recipe.template.source
    if not recipe.declared and (why := turned_off(spec, recipe)):
        return Dropped(f"the spec turns it off: {why}")
    if recipe.searched and (elements := recipe.elements) > settings.max_elements:
        if recipe.asked:
            raise UsageError(f"--size gives {spec.op} a case of {elements:,} elements. Raise --max-elements for it.")
        return Dropped("it is larger than --max-elements")
    if check != "error" and (lack := shortage(recipe.elements)):
        if recipe.asked:
            raise UsageError(f"--size gives {spec.op} a case that does not fit: {lack}.")
        if recipe.declared and not recipe.changed:
            raise SpecError(spec.path, source.line, f"the case {recipe.name!r} does not fit: {lack}.")
        return Dropped(lack)
    try:
        if same_values:
            return same_values.replayed(replayed(spec, recipe, same_values.case))
        trial = Trial(spec, build(spec, recipe, dtype, settings.seed), check, source.raises)
    except Rejected as error:
        if recipe.asked or (recipe.declared and not recipe.changed):
            cause = f"the reference (line {spec.reference.line}) fails on case {recipe.name!r} in {dtype}: {error}"
            raise quoted_number(spec, recipe, dtype) or SpecError(spec.path, source.line, cause) from error
        if broken := breakage(spec, recipe.name, error):
            raise broken from error
        return Dropped(f"the reference refuses it: {error}")
    if recipe.needs_range and overflows(spec, trial.case):
        return Dropped("the op's own formula overflows on it")
    if recipe.declared and source.expect is not None and (found := literal_mismatch(source, trial.expected)):
        cause = f"the reference does not reproduce `expect` of case {source.name!r} in {dtype}: {found.message}"
        raise SpecError(spec.path, source.line, cause.replace("\n", "; "))
    return trial


suite_for = lru_cache(maxsize=2)(Suite)


def spec_errors(spec: OpSpec, settings: Settings) -> Iterator[SpecError]:
    """What running the reference shows to be wrong with a spec, with no backend."""
    for dtype in spec.dtypes:
        for check in spec.checks(dtype):
            try:
                recipes = declared_recipes(spec, dtype, check) or Suite(spec, dtype, check, settings).plan.corners()[:1]
            except SpecError as error:
                yield error
                continue
            for recipe in recipes:
                try:
                    trial = prepare(spec, recipe, dtype, check, settings)
                    if trial and check != "error":
                        for code in (spec.floor, spec.grad_floor, spec.undefined, spec.grad_undefined):
                            trial.expected.per_element(code)
                except SpecError as error:
                    yield error
