"""Runs one check: every case of one spec, in one dtype, on one backend."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from optest.backend import Backend
from optest.backend.registry import Limits, find_precision, find_requirement
from optest.cases.build import Recipe
from optest.cases.case import Case
from optest.dtypes import Array
from optest.errors import SpecError, Unsupported
from optest.harness.calls import Call, missing_kernel, same_bits
from optest.harness.cover import Cover
from optest.harness.settings import Settings
from optest.harness.suite import Suite, spec_errors, suite_for
from optest.harness.tally import add_avoided, add_failure, add_sizes, add_verdict, conclude
from optest.harness.trial import Trial
from optest.oracle.verdict import Mismatch, Verdict
from optest.results import Check, Record
from optest.spec.model import OpSpec
from optest.values import leaves

# The first few cases are called twice, and so are those with a long axis, where a race has the most room.
_REPEATED_CASES = 2
_REPEATED_SIZES = range(4096, 20_000)
# The latest results are looked at after each call; the small ones also at the end, for a kernel with a pool of buffers.
_RESULTS_WATCHED = 2
_LARGEST_ARCHIVED = 4096
_LARGEST_WATCHED = 1 << 22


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
    on_declined: Callable[[str], None] | None = None,
    cover: Cover | None = None,
) -> Record:
    """`only` is a glob over case names, and `skip` lists names.

    `on_case` hears of each case just before it runs, and `on_declined` of each that the kernel calls unsupported.
    """
    record = Record(backend.name, spec.op, dtype, check, "unsupported", family=spec.family)
    record.device = backend._arrays.device
    record.message = missing_kernel(backend, spec.op, dtype, backward=check == "grad")
    if record.message:
        return record
    requirement = find_requirement(backend, spec.op, dtype, backward=check == "grad")
    record.requires = requirement.text if requirement else ""
    record.precision = str(find_precision(backend, spec.op, dtype, backward=check == "grad"))
    try:
        run = _Run(backend, record, settings, on_case, on_declined, cover or Cover())
        run.all(suite_for(spec, dtype, check, settings, requirement), only, skip)
    except SpecError as error:
        record.status, record.message = "spec_error", str(error)
        return record
    return conclude(record)


def lint(spec: OpSpec, settings: Settings) -> list[SpecError]:
    """The first fault on each line."""
    by_line: dict[int, SpecError] = {}
    for error in spec_errors(spec, settings):
        by_line.setdefault(error.line, error)
    return list(by_line.values())


def _selected(suite: Suite, only: str | None) -> list[Recipe]:
    if only is None:
        return suite.recipes
    named = suite.plan.find(only)
    return [named] if named else [recipe for recipe in suite.recipes if fnmatchcase(recipe.name, only)]


@dataclass
class _Quota:
    """Holds a run to a backend's stated limits. Declared and generated cases each have their own count."""

    limits: Limits
    seen: dict[bool, set[object]] = field(default_factory=lambda: {True: set(), False: set()})

    def too_large(self, recipe: Recipe, elements: int) -> bool:
        most = self.limits.max_elements
        return not recipe.declared and not recipe.asked and most is not None and elements > most

    def used_up(self, recipe: Recipe) -> bool:
        """A searched case nearly always has a shape of its own, so it need not be built to find that it is one more."""
        most = self.limits.max_signatures
        return recipe.searched and not recipe.asked and most is not None and len(self.seen[False]) >= most

    def admits(self, recipe: Recipe, trial: Trial) -> bool:
        if self.too_large(recipe, trial.elements):
            return False
        if self.limits.max_signatures is None or trial.check == "error" or recipe.asked:
            return True
        case, dtypes = trial.case, recipe.template.source.dtypes
        signature = (repr((case.attrs, case.layouts)), *((array.shape, array.dtype) for array in case.arrays))
        own = self.seen[recipe.declared]
        # A compiler's faults with an attr or a shape seldom depend on the dtype, so each declared case runs in one.
        owed = recipe.declared and case.dtype == ("float32" if "float32" in dtypes else dtypes[0])
        if signature not in self.seen[True] and (owed or len(own) < self.limits.max_signatures):
            own.add(signature)
        return signature in own or signature in self.seen[True]


@dataclass(frozen=True, eq=False)
class _Kept:
    """A kernel's result, with a copy of what it held when it was returned."""

    case: Case
    call: Call
    copies: list[Array]

    @property
    def size(self) -> int:
        return sum(array.size for array in self.copies)

    def changed(self) -> bool:
        return not all(map(same_bits, self.call.read_again(), self.copies))


@dataclass
class _Run:
    backend: Backend
    record: Record
    settings: Settings
    on_case: Callable[[str], None] | None
    on_declined: Callable[[str], None] | None
    cover: Cover
    watched: list[_Kept] = field(default_factory=list)
    decided: set[str] = field(default_factory=set)
    """The cases that got a verdict on at least one element."""

    def all(self, suite: Suite, only: str | None, skip: Collection[str]) -> None:
        record = self.record
        quota = _Quota(Limits() if self.settings.all_cases else self.backend._limits)
        lengths: dict[str, list[tuple[int, bool]]] = {}
        for recipe in _selected(suite, only):
            if recipe.name in skip:
                continue
            if quota.too_large(recipe, recipe.template.elements(recipe.sizes) // 2) or quota.used_up(recipe):
                record.cases_left_out += 1
            elif (trial := suite.trial(recipe)) is None:
                record.cases_dropped += 1
            elif record.check == "grad" and not trial.gradient.differentiable:
                continue
            elif not suite.admits(trial):
                record.cases_outside += 1
            elif not quota.admits(recipe, trial):
                record.cases_left_out += 1
            elif avoided := self.cover.avoiding(trial.case):
                add_avoided(record, trial.case, *avoided)
            else:
                verdict = self._one(trial, recipe.measures_length)
                if verdict and recipe.measures_length and "+" not in recipe.name:
                    lengths.setdefault(recipe.along, []).append((recipe.sizes[recipe.along], not verdict.mismatch))
        inside = record.cases_run + record.cases_left_out + record.cases_unsupported + len(record.failures)
        if record.cases_outside and not inside and record.check != "error" and only is None and not skip:
            raise suite.unmet_requirement()
        if only is None and (covered := suite.plan.share_covered(self.decided)) is not None:
            record.combinations_covered = round(covered, 3)
        for kept in filter(_Kept.changed, self.watched):
            self._overwritten(kept.case, "a later call changed this result")
        record.lengths = {name: sorted(tried) for name, tried in lengths.items() if not all(ok for _, ok in tried)}

    def _one(self, trial: Trial, long: bool) -> Verdict | None:
        record, case = self.record, trial.case
        if self.on_case:
            self.on_case(case.name)
        try:
            verdict, call = trial.attempt(self.backend)
            self._watch(case, call)
            repeated = record.cases_run < _REPEATED_CASES or (long and trial.elements in _REPEATED_SIZES)
            if call and repeated and not verdict.mismatch:
                verdict.mismatch = self._repeat(trial)
        except Unsupported as refusal:
            record.cases_unsupported += 1
            if self.on_declined:
                self.on_declined(case.name)
            record.message = record.message or str(refusal) or "the kernel declined"
            return None
        add_verdict(record, case, verdict, self.settings.strict, self.cover)
        if verdict.checked or verdict.mismatch:
            self.decided.add(case.name)
            add_sizes(record, trial)
        return verdict

    def _repeat(self, trial: Trial) -> Mismatch | None:
        again, call = trial.attempt(self.backend)
        self._watch(trial.case, call)
        if again.mismatch is None:
            return None
        message = f"the first call was right, but not a second: {again.mismatch.message}"
        return Mismatch("not_repeatable", message, again.mismatch.budget_used, again.mismatch.evidence)

    def _overwritten(self, case: Case, message: str) -> None:
        add_failure(self.record, case, Mismatch("result_overwritten", message), self.cover)

    def _watch(self, case: Case, call: Call | None) -> None:
        """Checks that this call left the latest results alone, and keeps a copy of its own."""
        for earlier in self.watched[-_RESULTS_WATCHED:]:
            if earlier.changed():
                self.watched.remove(earlier)
                self._overwritten(case, f"this call changed the result of an earlier one, case {earlier.case.name}")
        if len(self.watched) >= _RESULTS_WATCHED and self.watched[-_RESULTS_WATCHED].size > _LARGEST_ARCHIVED:
            del self.watched[-_RESULTS_WATCHED]
        if call and sum(array.size for array in leaves(call.result)) <= _LARGEST_WATCHED:
            self.watched.append(_Kept(case, call, [array.copy() for array in leaves(call.result)]))
