"""Adds up the verdicts on cases into one record."""

from collections import Counter
from collections.abc import Collection, Sequence

from optest.cases.case import Case
from optest.errors import without_numbers
from optest.harness.cover import Cover, Judged, Known
from optest.harness.diagnosis import Diagnosis
from optest.harness.progress import FATAL, Counts, Progress, Tried
from optest.harness.trial import Trial
from optest.oracle.verdict import Mismatch, Verdict
from optest.results import Failure, Record

NO_CASE = "there is no case to run"
_FAILURES_WITH_EVIDENCE = 4
_REASONS_FOR_DROPPING, _LONGEST_REASON = 5, 200
# A short length can pass by luck, where a fault needs some value. One this long does not.
_TELLING_LENGTH = 32


def failure_of(verdict: Verdict, strict: bool) -> Mismatch | None:
    if verdict.mismatch is None and strict and verdict.conventions:
        return Mismatch("convention", f"--strict does not allow: {'; '.join(sorted(verdict.conventions))}")
    return verdict.mismatch


def add_verdict(record: Record, case: Case, verdict: Verdict, strict: bool, cover: Cover) -> None:
    """For a case that stands alone. Its failure gets no class."""
    add_counts(record, verdict)
    if found := failure_of(verdict, strict):
        add_failure(record, case, *cover.judge(case.name, case, found), cover)


def add_counts(record: Record, verdict: Verdict) -> None:
    record.cases_run += 1
    record.elements_checked += verdict.checked
    record.elements_undecided += verdict.undecided
    record.elements_projected += verdict.projected
    if (caught := verdict.smallest_error_caught) is not None:
        record.smallest_error_caught = float(f"{min(caught, record.smallest_error_caught or caught):.2g}")
    for convention in sorted(verdict.conventions):
        record.conventions[convention] = record.conventions.get(convention, 0) + 1
    if record.check != "error":
        record.budget_used = max(record.budget_used or 0.0, _rounded(verdict.budget_used))


def add_sizes(record: Record, trial: Trial) -> None:
    if trial.check != "error":
        record.most_elements = max(
            record.most_elements, *(x.size for x in (*trial.case.arrays, *trial.expected.arrays))
        )
        for name, size in trial.case.sizes.items():
            record.largest_sizes[name] = max(size, record.largest_sizes.get(name, 0))


def add_failure(
    record: Record,
    case: Case,
    found: Mismatch,
    known: Known,
    cover: Cover,
    faults: Sequence[Diagnosis] = (),
    traits: Collection[str] = (),
    patterned: bool = False,
) -> Failure:
    """`found` and `known` are what `cover.judge` gave."""
    judged = Judged() if known else cover.judge_classes(case.name, faults)
    known, message = known or judged.known, in_full(found)
    if judged.first_new:
        found = faults[judged.first_new].found
        plainer = faults[judged.first_new].case.describe()
        message = f"{in_full(found)}\nthat is in a plainer form of this case, whose own failure is known: {plainer}"
    errors = [part.budget_used for part in found.parts]
    used = None if None in errors else _rounded(max(error or 0.0 for error in errors))
    message = "\n".join([message, *judged.objections])
    failure = Failure(f"{record.id}/{case.name}", found.reason, message, case.describe(), used, also=found.reasons[1:])
    failure.searched, failure.patterned = case.searched, patterned
    mark(failure, known)
    if faults:
        failure.needs, failure.trigger = faults[judged.first_new].needs, faults[judged.first_new].trigger
        failure.needs_size = faults[judged.first_new].needs_size
        failure.needless = [name for name in traits if name != failure.needs]
        failure.faults = [each.fault for each in faults]
        for fault, places in zip(failure.faults, judged.places, strict=False):
            fault.entries = list(places)
    if earlier := next((each for each in record.failures if each.id == failure.id), None):
        if known or not earlier.known:
            return earlier
        record.failures.remove(earlier)
    if sum(_kind(each) == _kind(failure) for each in record.failures) < _FAILURES_WITH_EVIDENCE:
        failure.evidence = next((part.evidence for part in found.parts if part.evidence), None)
    record.failures.append(failure)
    if used is not None:
        record.budget_used = max(record.budget_used or 0.0, used)
    return failure


def mark(failure: Failure, known: Known) -> None:
    failure.known, failure.waived = known.words, known.waived
    failure.entries, failure.links = list(known.places), list(known.links)


def in_full(found: Mismatch) -> str:
    """The message of each thing that is wrong in a case."""
    return "\nalso: ".join(part.message for part in found.parts)


def _kind(failure: Failure) -> object:
    """The plain cases of a class have evidence of their own, since a report leads with one of them."""
    return failure.reason, bool(failure.known), failure.needs, bool(failure.needless), failure.patterned


def add_dropped(record: Record, why: str) -> None:
    """Reasons that differ in their numbers alone are counted under the first."""
    why = why.partition("\n")[0][:_LONGEST_REASON]
    why = next((each for each in record.dropped if without_numbers(each) == without_numbers(why)), why)
    record.cases_dropped += 1
    record.dropped[why] = record.dropped.get(why, 0) + 1


def add_avoided(record: Record, case: Case, message: str, known: str) -> None:
    record.failures.append(Failure(f"{record.id}/{case.name}", "avoided", message, case.describe(), known=known))


def _rounded(share: float) -> float:
    """Three digits, but never across the line between a pass and a failure."""
    rounded = float(f"{min(share, 1e300):.3g}")
    return share if rounded == 1 else rounded


def finish(progress: Progress) -> None:
    """Completes the record of a whole check."""
    record = conclude(progress.record)
    record.dropped = dict(Counter(record.dropped).most_common(_REASONS_FOR_DROPPING))
    record.lengths = _lengths(progress.tried)
    if record.lengths or any(each.needs == "size" for each in progress.tried):
        shown = ("", "size", "ordinary") if record.lengths else ("", "size")
        record.sizes_tried = [(each.sizes, not each.needs) for each in progress.tried if each.needs in shown]
    if died := next((each for each in record.failures if each.reason in FATAL and not each.known), None):
        spared = f"; {record.cases_spared:,} other cases have no verdict" * bool(record.cases_spared)
        name = died.id.removeprefix(f"{record.id}/")
        record.status, record.message = "crashed", f"{died.message.splitlines()[0]}, in the case {name}{spared}"
    elif progress.stopped:
        new = any(not failure.known for failure in record.failures)
        record.status, record.message = "failed" if new else "not_run", progress.stopped
    elif record.cases_spared:
        record.message = f"{record.cases_spared:,} cases were not run, since the known failure would end them too"
    elif record.cases_run and all(failure.known for failure in record.failures):
        _ask_for_ordinary_cases(record, progress.ordinary if progress.ordinary.offered else progress.others)


def _ask_for_ordinary_cases(record: Record, counts: Counts) -> None:
    """A pass needs most of the ordinary cases to have run, and most of those to have been decided."""
    ran = counts.offered - counts.declined
    if counts.declined > ran and record.check != "error":
        declined = f"the kernel declined {counts.declined:,} of {counts.offered:,} ordinary cases ({record.message})"
        record.status, record.message = "unsupported", f"{declined}. To narrow a kernel, state `requires`."
    elif 2 * counts.undecided > ran:
        undecided = f"{counts.undecided:,} of {ran:,} ordinary cases say nothing of the kernel"
        record.status, record.message = "not_run", f"{undecided}: {counts.why_undecided}"


def _lengths(tried: list[Tried]) -> dict[str, list[tuple[int, bool]]]:
    """For each axis whose length decides a verdict: the lengths tried, and whether each passed."""
    lengths = {}
    for axis in dict.fromkeys(each.along for each in tried if each.along):
        results = [(each.sizes[axis], each.needs) for each in tried if each.along == axis]
        passing = [length for length, needs in results if not needs]
        # A fault that the everyday sizes show can depend on length too, as one in the tail of a vectorised loop does.
        telling = ("size", "ordinary") if max(passing, default=0) >= _TELLING_LENGTH else ("size",)
        if passing and any(needs in telling for _, needs in results):
            lengths[axis] = sorted((length, not needs) for length, needs in results if needs in ("", *telling))
    return lengths


def conclude(record: Record) -> Record:
    """Sets the status. A record in which nothing was decided is no pass."""
    if record.failures:
        record.status = "failed"
        if (record.budget_used or 0) <= 1:
            # It failed by something that no number measures, and the other cases' figure would read as a pass.
            record.budget_used = None
    elif record.elements_checked or (
        record.cases_run and not record.elements_undecided and not record.cases_unsupported
    ):
        record.status = "passed"
    elif record.cases_unsupported:
        record.status = "unsupported"
    elif record.cases_left_out and not record.cases_run:
        record.status, record.message = "unsupported", "every case is past the backend's stated limits"
    elif record.cases_deselected and not record.cases_run:
        record.status, record.message = "unsupported", "every case is of a class that was left out"
    elif record.cases_outside and not record.cases_run:
        record.status, record.message = "unsupported", "every case is outside what the kernel requires"
    else:
        record.status = "not_run"
        record.message = "no element could be decided" if record.cases_run else NO_CASE
    return record
