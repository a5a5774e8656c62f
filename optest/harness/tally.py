"""Adds up the verdicts on cases into one record."""

from optest.cases.case import Case
from optest.harness.cover import Cover
from optest.harness.trial import Trial
from optest.oracle.verdict import Mismatch, Verdict
from optest.results import Failure, Record

_FAILURES_WITH_EVIDENCE = 4


def failure_of(verdict: Verdict, strict: bool) -> Mismatch | None:
    if verdict.mismatch is None and strict and verdict.conventions:
        return Mismatch("convention", f"--strict does not allow: {'; '.join(sorted(verdict.conventions))}")
    return verdict.mismatch


def add_verdict(record: Record, case: Case, verdict: Verdict, strict: bool, cover: Cover) -> None:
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
    if found := failure_of(verdict, strict):
        add_failure(record, case, found, cover)


def add_sizes(record: Record, trial: Trial) -> None:
    if trial.check != "error":
        record.most_elements = max(
            record.most_elements, *(x.size for x in (*trial.case.arrays, *trial.expected.arrays))
        )
        for name, size in trial.case.sizes.items():
            record.largest_sizes[name] = max(size, record.largest_sizes.get(name, 0))


def add_failure(record: Record, case: Case, found: Mismatch, cover: Cover) -> None:
    identity = f"{record.id}/{case.name}"
    found, known = cover.judge(case.name, case, found)
    if earlier := next((failure for failure in record.failures if failure.id == identity), None):
        if known or not earlier.known:
            return
        record.failures.remove(earlier)
    errors = [part.budget_used for part in found.parts]
    used = None if None in errors else _rounded(max(error or 0.0 for error in errors))
    alike = sum((failure.reason, bool(failure.known)) == (found.reason, bool(known)) for failure in record.failures)
    evidence = found.evidence if alike < _FAILURES_WITH_EVIDENCE else None
    record.failures.append(
        Failure(identity, found.reason, found.message, case.describe(), used, evidence, known, found.reasons[1:])
    )
    if used is not None:
        record.budget_used = max(record.budget_used or 0.0, used)


def add_avoided(record: Record, case: Case, message: str, known: str) -> None:
    record.failures.append(Failure(f"{record.id}/{case.name}", "avoided", message, case.describe(), known=known))


def _rounded(share: float) -> float:
    """Three digits, but never across the line between a pass and a failure."""
    rounded = float(f"{min(share, 1e300):.3g}")
    return share if rounded == 1 else rounded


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
    elif record.cases_outside and not record.cases_run:
        record.status, record.message = "unsupported", "every case is outside what the kernel requires"
    else:
        record.status = "not_run"
        record.message = "no element could be decided" if record.cases_run else "there is no case to run"
    return record
