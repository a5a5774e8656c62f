"""The trials of one spec, dtype and check. They do not depend on the backend, so the last few are kept."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import lru_cache

from optest.cases.build import Recipe, build
from optest.cases.evaluation import evaluate, overflows
from optest.cases.plan import declared_recipes, plan
from optest.cases.template import make_template
from optest.errors import SpecError, describe_exception
from optest.harness.settings import Settings
from optest.harness.trial import Trial, literal_mismatch
from optest.reference import Rejected
from optest.results import Check
from optest.spec.model import CaseSpec, OpSpec

# Larger cases are built anew for each backend, so that memory does not grow with their number.
_LARGEST_KEPT = 1_000_000


class Suite:
    def __init__(self, spec: OpSpec, dtype: str, check: Check, settings: Settings) -> None:
        self.spec, self.dtype, self.check, self.settings = spec, dtype, check, settings
        self._trials: dict[str, Trial | None] = {}
        try:
            self.recipes = plan(spec, dtype, check)
        except (ArithmeticError, ValueError, TypeError, KeyError) as error:
            raise SpecError(
                spec.path, 1, f"the inputs' shapes cannot be worked out: {describe_exception(error)}"
            ) from error
        if check == "output" and all(recipe.declared for recipe in self.recipes) and not spec.cases:
            raise SpecError(spec.path, spec.reference.line, self._why_nothing())

    def trial(self, recipe: Recipe) -> Trial | None:
        """None for a generated case that is outside the op's domain, or that the spec turns off."""
        if recipe.name in self._trials:
            return self._trials[recipe.name]
        trial = prepare(self.spec, recipe, self.dtype, self.check, self.settings)
        if trial is None or trial.elements <= _LARGEST_KEPT:
            self._trials[recipe.name] = trial
        return trial

    def _why_nothing(self) -> str:
        template = make_template(self.spec, CaseSpec("defaults", attrs=self.spec.attrs))
        cause = "some attrs are required"
        try:
            evaluate(self.spec, build(self.spec, Recipe("defaults", template, template.sizes), self.dtype, 0))
        except Rejected as error:
            cause = str(error)
        advice = "Mend it, or give `shape`s or one case to start from."
        return f"the reference rejects every generated case ({cause}). {advice}"


def prepare(spec: OpSpec, recipe: Recipe, dtype: str, check: Check, settings: Settings) -> Trial | None:
    source = recipe.template.source
    if not recipe.declared and any(fnmatchcase(recipe.name, pattern) for pattern in spec.skip_generated):
        return None
    try:
        trial = Trial(spec, build(spec, recipe, dtype, settings.seed), check, source.raises)
    except Rejected as error:
        if recipe.declared:
            cause = f"the reference (line {spec.reference.line}) fails on case {source.name!r} in {dtype}: {error}"
            raise SpecError(spec.path, source.line, cause) from error
        return None
    if recipe.needs_range and overflows(spec, trial.case):
        return None
    if recipe.declared and source.expect is not None and (found := literal_mismatch(source, trial.expected)):
        cause = f"the reference does not reproduce `expect` of case {source.name!r} in {dtype}: {found.message}"
        raise SpecError(spec.path, source.line, cause.replace("\n", "; "))
    return trial


@lru_cache(maxsize=2)
def suite_for(spec: OpSpec, dtype: str, check: Check, settings: Settings) -> Suite:
    return Suite(spec, dtype, check, settings)


def spec_errors(spec: OpSpec, settings: Settings) -> Iterator[SpecError]:
    """What running the reference shows to be wrong with a spec, with no backend."""
    for dtype in spec.dtypes:
        for check in spec.checks(dtype):
            try:
                recipes = declared_recipes(spec, dtype, check) or Suite(spec, dtype, check, settings).recipes[:1]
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
