"""Judges a saved run again, in the light of known-failures files, without running a kernel."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from optest.harness.cover import Known
from optest.harness.tally import mark
from optest.known import files
from optest.known.classes import judge_faults
from optest.known.conditions import applicable
from optest.known.entries import FATAL, WAIVED, Entry, as_known
from optest.report.origin import backend_info, case_name, origin_of
from optest.results import Failure, Record, Results


def judged_again(results: Results, paths: Sequence[Path | str]) -> Results:
    """What the run had from these same files gives way to what they say today. Raises SpecError."""
    entries = [entry for path in paths for entry in files.read(path)]
    names = [files.shown(Path(path)) for path in paths]
    environment, warnings = results.environment, list(results.warnings)
    judges, backends = {}, dict(environment.backends)
    for name in dict.fromkeys(record.backend for record in results.results):
        info, strict = backend_info(environment, name), bool(origin_of(environment, name).options.get("strict"))
        # A merge adds "@" and what sets a backend apart to its name.
        own = [entry for entry in entries if entry.matches(name) or entry.matches(name.partition("@")[0])]
        held = applicable(own, info.versions, info.device or "cpu", strict)
        warnings += [held.warning(name)] * bool(held.out_of_range)
        waived = {entry.needs[0]: entry.reason for entry in held.entries if entry.kind == WAIVED}
        judges[name] = _Judge(held.entries, names)
        backends[name] = replace(info, waived={**info.waived, **waived})
    records = [judges[record.backend].record(record) for record in results.results]
    for name, judge in judges.items():
        left = {
            each.needs for record in records if record.backend == name for each in record.failures if not each.known
        }
        backends[name].waived = {needs: why for needs, why in backends[name].waived.items() if needs not in left}
        warnings += [
            f"{place}: A saved run has no inputs for `where` to look at. To apply it, use `optest run --failed`."
            for place in judge.unjudged
        ]
    known_files = list(dict.fromkeys([*environment.known_files, *names]))
    environment = replace(environment, backends=backends, known_files=known_files)
    return replace(results, environment=environment, results=records, warnings=list(dict.fromkeys(warnings)))


@dataclass
class _Judge:
    entries: list[Entry]
    files: Collection[str]
    unjudged: dict[str, None] = field(default_factory=dict)
    """The places of the entries with a `where` that name a failure which is still new."""

    def record(self, record: Record) -> Record:
        if record.status not in ("failed", "crashed", "known") or not record.failures:
            return record
        failures = [self._failure(each) for each in record.failures if not each.stale]
        failures += [each for each in record.failures if each.stale and self._is_still_stale(each, failures)]
        new = {each.reason for each in failures if not each.known}
        status = "crashed" if new & FATAL else "failed" if new else "known" if failures else "passed"
        return replace(record, status=status, failures=failures)

    def _failure(self, saved: Failure) -> Failure:
        if saved.known and not (saved.entries and all(map(self._is_ours, saved.entries))):
            return saved
        # A crash with no inputs ended its check, so the cases after it have no verdict.
        if not case_name(saved) or saved.reason == "unexpected_pass" or (saved.reason in FATAL and not saved.inputs):
            return saved
        named = [entry for entry in self._naming(saved) if entry.run]
        plain = [entry for entry in named if not entry.where]
        failure = replace(saved)
        known = _by_name(plain, failure) or self._by_class(plain, failure)
        if not known and len(plain) < len(named):
            if saved.known:
                return saved
            self.unjudged.update(dict.fromkeys(entry.place for entry in named if entry.where))
        mark(failure, known)
        return failure

    def _by_class(self, entries: Iterable[Entry], failure: Failure) -> Known:
        """Also notes in each fault which entries cover it."""
        failure.faults = [
            replace(fault, entries=[place for place in fault.entries if not self._is_ours(place)])
            for fault in failure.faults
        ]
        new = [fault for fault in failure.faults if not fault.entries]
        judged = judge_faults([entry for entry in entries if entry.needs], new, lambda entry, number: True)
        for fault, places in zip(new, judged.places, strict=True):
            fault.entries = list(places)
        return judged.known

    def _is_still_stale(self, stale: Failure, failures: list[Failure]) -> bool:
        covering = {place for failure in failures for place in failure.entries}
        idle = (entry for entry in self._naming(stale) if entry.must_fail and entry.place not in covering)
        return not self._is_ours(stale.stale) or any(idle)

    def _naming(self, failure: Failure) -> list[Entry]:
        return [entry for entry in self.entries if entry.matches(*failure.id.split("/", 4))]

    def _is_ours(self, place: str) -> bool:
        return place.rpartition(":")[0] in self.files


def _by_name(entries: Sequence[Entry], failure: Failure) -> Known:
    """Only the case's largest error is saved, so each ceiling is held against that."""
    used: list[Entry] = []
    for reason in (failure.reason, *failure.also):
        error = float("inf") if failure.budget_used is None and reason == "value" else failure.budget_used or 0.0
        alike = (entry for entry in entries if not entry.needs and reason in entry.fails_with)
        covering = [
            each for each in alike if each.fits_text(reason, failure.message) and error <= (each.max_error or error)
        ]
        if not covering:
            return Known()
        used += covering
    return as_known(used)
