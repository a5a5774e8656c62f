"""Runs one check: every case of one spec, in one dtype, on one backend."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from copy import deepcopy
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property, partial

from optest import triton
from optest.backend import Backend
from optest.backend.registry import Limits, check_access, find_kernel, find_precision, find_requirement
from optest.cases.build import Recipe
from optest.cases.case import Case
from optest.cases.search.hands import COMMON_DTYPES
from optest.errors import SpecError, Unsupported
from optest.harness import tally
from optest.harness.attempts import Attempts, each_warning_once
from optest.harness.calls import missing_kernel
from optest.harness.cover import Cover
from optest.harness.diagnosis import Diagnosis, diagnose, is_statistical
from optest.harness.earned import why_undecided
from optest.harness.memory import keep_freed_memory
from optest.harness.progress import FATAL, Death, Loss, Paused, Progress, Tried, plainer_step
from optest.harness.quota import Quota
from optest.harness.settings import Settings
from optest.harness.simplify import Simplifier
from optest.harness.suite import Dropped, Suite, spec_errors, suite_for
from optest.harness.traits import Traits, is_ordinary, is_selected, traits_of
from optest.harness.trial import Trial
from optest.oracle.verdict import Mismatch, Verdict
from optest.reference import Rejected
from optest.results import Check, Record
from optest.spec.model import OpSpec
from optest.triton.work import Meter, TooManySteps

# The first few cases are called twice, and so are those with a long axis, where a race has the most room.
_REPEATED_CASES, _LARGEST_REPEATED = 2, 1 << 20
_REPEATED_SIZES = range(4096, 20_000)
# Each death costs a new process. After these many of one class, the cases that are likely to add more are not run.
_DEATHS_OF_A_CLASS, _MOST_DEATHS = 3, 12
# A known failure that has had one class this often has it in its other cases too, which saves their reruns.
_ENOUGH_ALIKE = 6
_ENOUGH_FOR_A_BIAS = 4096


def run_check(
    spec: OpSpec,
    backend: Backend,
    dtype: str,
    check: Check,
    settings: Settings,
    *,
    only: str | None = None,
    skip: Collection[str] = (),
    on_case: Callable[[str], None] | None = None,
    cover: Cover | None = None,
) -> Record:
    """The whole check, in this process. `only` is a glob over case names, and `skip` lists names."""
    return advance(spec, backend, dtype, check, settings, only=only, skip=skip, on_case=on_case, cover=cover).record


def advance(
    spec: OpSpec,
    backend: Backend,
    dtype: str,
    check: Check,
    settings: Settings,
    *,
    only: str | None = None,
    skip: Collection[str] = (),
    on_case: Callable[[str], None] | None = None,
    cover: Cover | None = None,
    start: Progress | None = None,
    losses: Sequence[Loss] = (),
    replaceable: bool = False,
) -> Progress:
    """Takes a check from `start` to its end. `on_case` hears of each call just before it is made.

    It raises Paused once it is past one of the `losses`, so that a later death does not undo what has been found. If
    the process is `replaceable`, it also does so when a case has spoilt it. Otherwise the check ends there.
    """
    record = Record(backend.name, spec.op, dtype, check, "unsupported", family=spec.family)
    record.device = backend._arrays.device
    record.message = missing_kernel(backend, spec.op, dtype, backward=check == "grad")
    if record.message:
        return Progress(record)
    requirement = find_requirement(backend, spec.op, dtype, backward=check == "grad")
    record.requires = requirement.text if requirement else ""
    record.precision = str(find_precision(backend, spec.op, dtype, backward=check == "grad"))
    progress = deepcopy(start) if start else Progress(record)
    attempts = Attempts(backend, {loss.step: loss for loss in losses}, on_case or (lambda name: None))
    keep_freed_memory()
    try:
        check_access(backend, spec, dtype)
        suite = suite_of(spec, backend, dtype, check, settings)
        with each_warning_once():
            _Run(suite, progress, attempts, cover or Cover(), only, replaceable).all(skip)
    except SpecError as error:
        progress.record.status, progress.record.message = "spec_error", str(error)
    return progress


def lint(spec: OpSpec, settings: Settings) -> list[SpecError]:
    """The first fault on each line."""
    by_line: dict[int, SpecError] = {}
    for error in spec_errors(spec, settings):
        by_line.setdefault(error.line, error)
    return list(by_line.values())


def suite_of(spec: OpSpec, backend: Backend, dtype: str, check: Check, settings: Settings) -> Suite:
    requirement = find_requirement(backend, spec.op, dtype, backward=check == "grad")
    return suite_for(spec, dtype, check, settings, requirement, _served(spec, backend, dtype, check, settings))


def _served(spec: OpSpec, backend: Backend, dtype: str, check: Check, settings: Settings) -> tuple[str, ...]:
    """The dtypes of this run for which the backend has the same kernel as for `dtype`."""

    def kernel(dtype: str) -> object:
        backward = check == "grad" and find_kernel(backend, spec.op, dtype, backward=True)
        return backward or find_kernel(backend, spec.op, dtype)

    selected = {dtype, *(settings.dtypes or spec.dtypes)}
    served = (each for each in spec.dtypes if each in selected and check in spec.checks(each))
    # At quick effort, a common dtype does not take over the cases of those that are missing.
    own_share = settings.effort == "quick" and dtype in COMMON_DTYPES
    return () if own_share else tuple(each for each in served if kernel(each) is kernel(dtype))


def _selected(suite: Suite, only: str | None) -> list[Recipe]:
    if only is None:
        return suite.recipes
    named = suite.plan.find(only)
    return [named] if named else [recipe for recipe in suite.recipes if fnmatchcase(recipe.name, only)]


@dataclass
class _Run:
    suite: Suite
    progress: Progress
    attempts: Attempts
    cover: Cover
    only: str | None
    replaceable: bool

    def __post_init__(self) -> None:
        suite, progress = self.suite, self.progress
        self.record, self.settings = progress.record, suite.settings
        limits = Limits() if self.settings.all_cases else self.attempts.backend._limits
        self.quota = Quota(limits, progress.declared_signatures, progress.generated_signatures)
        self.simplifier = Simplifier(suite.spec, suite.dtype, suite.requirement)
        self.meter = Meter(self.settings.effort)

    def all(self, skip: Collection[str]) -> None:
        record, progress, attempts = self.record, self.progress, self.attempts
        recipes = _selected(self.suite, self.only)
        for recipe in recipes[progress.position :]:
            if recipe.name not in skip:
                self._consider(recipe)
            progress.position += 1
            if progress.position < len(recipes) and not attempts.healthy and not self.replaceable:
                progress.stopped = f"the case {recipe.name} left the device unusable, so the later cases did not run"
                break
            if progress.position < len(recipes) and (attempts.replayed or not attempts.healthy):
                self._settle()
                raise Paused(progress, attempts.healthy)
        self._settle()
        inside = record.cases_run + record.cases_left_out + record.cases_unsupported + record.cases_deselected
        whole = self.only is None and not skip
        if record.cases_outside and not inside and not record.failures and record.check != "error" and whole:
            raise self.suite.unmet_requirement()
        if self.only is None and (covered := self.suite.plan.share_covered(progress.decided)) is not None:
            record.combinations_covered = round(covered, 3)
        tally.finish(progress)

    def _settle(self) -> None:
        """Enters what only this process knows."""
        self.progress.healthy = self.attempts.healthy
        if self.attempts.healthy:
            self.attempts.watch.finish()
        for case, message in self.attempts.watch.overwritten:
            found = Mismatch("result_overwritten", message)
            faults = [Diagnosis("ordinary", "", case, found, (found.reason,))]
            tally.add_failure(self.record, case, *self.cover.judge(case.name, case, found), self.cover, faults)
        if self.meter.used:
            self.record.device = triton.DEVICE

    def _consider(self, recipe: Recipe) -> None:
        record, suite, quota = self.record, self.suite, self.quota
        if recipe.fallback and record.smallest_error_caught is not None:
            return
        if self._has_given_up():
            record.cases_spared += 1
        elif quota.too_large(recipe, recipe.input_elements // 2) or quota.used_up(recipe):
            record.cases_left_out += 1
        elif isinstance(trial := suite.outcome(recipe), Dropped):
            tally.add_dropped(record, trial.why)
        elif record.check == "grad" and not trial.gradient.differentiable:
            return
        elif not suite.admits(trial):
            record.cases_outside += 1
        elif not is_selected(trial.case, traits := trial.traits, self.settings):
            record.cases_deselected += 1
        elif not quota.admits(recipe, trial):
            record.cases_left_out += 1
        elif avoided := self.cover.avoiding(trial.case):
            tally.add_avoided(record, trial.case, *avoided)
        elif self._is_likely_fatal(trial, traits):
            record.cases_spared += 1
        else:
            self._one(recipe, trial, traits)

    def _has_given_up(self) -> bool:
        if any(each.needs == "ordinary" for each in self.progress.deaths):
            return True  # Every case would end so.
        new = [each for each in self.progress.deaths if not each.known]
        return len(new) >= _MOST_DEATHS or any(each.hung for each in new)

    def _is_likely_fatal(self, trial: Trial, traits: Traits) -> bool:
        deaths = self.progress.deaths
        alike = [
            each
            for each in deaths
            if each.needs in traits or (each.needs == "size" and trial.elements >= each.elements)
        ]
        # A known crash spares no case, lest it hide a new fault. A hang takes too long to wait for again.
        return any(each.hung for each in alike) or sum(not each.known for each in alike) >= _DEATHS_OF_A_CLASS

    def _one(self, recipe: Recipe, trial: Trial, traits: Traits) -> None:
        record, progress, case = self.record, self.progress, trial.case
        # Where ordinary values leave an op's domain, as a logarithm's, a pattern does too.
        strays = recipe.base != "ordinary" and recipe.patterns and not recipe.measures_length
        counts = progress.ordinary if is_ordinary(traits) and not strays else progress.others
        try:
            verdict = self._verdict(recipe, trial)
        except TooManySteps:
            record.cases_left_out += 1
            return
        except Unsupported as refusal:
            counts.offered, counts.declined = counts.offered + 1, counts.declined + 1
            record.cases_unsupported += 1
            record.message = record.message or str(refusal) or "the kernel declined"
            return
        needs = ""
        if found := tally.failure_of(verdict, self.settings.strict):
            needs = self._failed(recipe, trial, traits, found)
        tally.add_counts(record, verdict)
        progress.ran.append(case.name)
        counts.offered += 1
        if why := why_undecided(trial, verdict):
            counts.undecided, counts.why_undecided = counts.undecided + 1, counts.why_undecided or why
            record.cases_undecided += 1
        elif verdict.checked or found:
            progress.decided.add(case.name)
            tally.add_sizes(record, trial)
            if "empty" not in traits:
                measures = is_ordinary(traits) and recipe.measures_length and "+" not in recipe.name
                along = recipe.along if measures else ""
                progress.tried.append(Tried(dict(recipe.sizes), along, needs))

    def _verdict(self, recipe: Recipe, trial: Trial) -> Verdict:
        long = recipe.measures_length and trial.elements in _REPEATED_SIZES
        early = self.record.cases_run < _REPEATED_CASES and not (recipe.searched and trial.elements > _LARGEST_REPEATED)
        repeated = trial.check != "error" and (early or long)
        wanted = (recipe.declared and not recipe.changed) or recipe.asked or recipe.name == self.only
        with self.meter.case(bounded=not (wanted or self.settings.all_cases)):
            return self.attempts.verdict(recipe.name, trial, watched=True, repeated=repeated)

    def _failed(self, recipe: Recipe, trial: Trial, traits: Traits, found: Mismatch) -> str:
        """Enters the failure, and gives its class. Until then it changes nothing, since it may have to pause."""
        case = trial.case
        left, entries = self.cover.judge(case.name, case, found)
        if needs := self._usual_class(entries.words, left, traits):
            faults = [Diagnosis(needs, traits.get(needs, ""), case, left, tuple(left.reasons))]
        else:
            faults = diagnose(case, traits, left, partial(self._retry, recipe, left, not entries))
        patterned = bool(recipe.patterns) and not recipe.measures_length
        failure = tally.add_failure(self.record, case, left, entries, self.cover, faults, traits, patterned)
        if failure.reason in FATAL and not entries:
            hung = failure.reason == "timeout"
            self.progress.deaths.append(Death(failure.needs, trial.elements, hung, bool(failure.known)))
        return failure.needs

    def _usual_class(self, known: str, found: Mismatch, traits: Traits) -> str:
        alike = (each for each in self.record.failures if known and (each.known, each.reason) == (known, found.reason))
        possible = Counter(each.needs for each in alike if each.needs in ("ordinary", "size", *traits))
        return next((needs for needs, count in possible.most_common(1) if count >= _ENOUGH_ALIKE), "")

    def _retry(
        self, recipe: Recipe, first: Mismatch, is_new: bool, removed: Collection[str], case: Case, found: Mismatch
    ) -> tuple[Case, Mismatch | None] | None:
        """If the `first` failure `is_new`, a known one in the plainer case does not count."""
        suite, attempts = self.suite, self.attempts
        if not attempts.healthy:
            if self.replaceable:
                raise Paused(self.progress, False, attempts.loss)
            return None
        try:
            if "size" in removed and is_statistical(found):
                return self._on_many_short_rows
            trial = Trial(suite.spec, self.simplifier.without(recipe, case, removed, found.wrong), suite.check)
            if suite.check == "grad" and not trial.gradient.differentiable:
                return None
            if "size" in removed and not self._keeps(case, trial.case, removed):
                return None
            if not suite.admits(trial) or self.cover.avoiding(trial.case):
                return None
            step = plainer_step(case.name, ", ".join(removed) + " (again)" * (found is not first))
            with self.meter.case(bounded=False):
                verdict = attempts.verdict(step, trial)
            again = tally.failure_of(verdict, self.settings.strict)
            if again and is_new and self.cover.judge(case.name, trial.case, again)[1]:
                again = None
        except (Rejected, Unsupported, SpecError, TooManySteps):
            return None
        return (trial.case, again) if verdict.decided else None

    @cached_property
    def _on_many_short_rows(self) -> tuple[Case, Mismatch | None] | None:
        """The plain size for a bias, which a small case has too few elements to show."""
        trials = ((each, self.suite.trial(each)) for each in self.suite.plan.calibrating())
        for recipe, trial in trials:
            if trial is None or trial.elements < _ENOUGH_FOR_A_BIAS or self.quota.too_large(recipe, trial.elements):
                continue
            if self.suite.admits(trial) and not self.cover.avoiding(trial.case):
                with self.meter.case(bounded=True):
                    verdict = self.attempts.verdict(recipe.name, trial)
                return (trial.case, tally.failure_of(verdict, self.settings.strict)) if verdict.decided else None
        return None

    def _keeps(self, case: Case, smaller: Case, removed: Collection[str]) -> bool:
        """Whether a smaller case had room for what it was to keep, such as the one NaN."""
        before, after = (traits_of(self.suite.spec, each, self.suite.check) for each in (case, smaller))
        return all(after.get(name) == trigger for name, trigger in before.items() if name not in removed)
