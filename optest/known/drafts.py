"""Drafts known-failures entries from a run's failures: one for each cause, by its class."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from textwrap import shorten

import yaml
from msgspec.structs import replace

from optest.known.ceilings import by_ceiling
from optest.known.entries import FATAL
from optest.known.files import FORMAT, PLACEHOLDER
from optest.known.patterns import any_of
from optest.report.causes import Cause, Finding, causes
from optest.report.order import dtype_rank
from optest.report.origin import case_name
from optest.report.text import first_line, printable
from optest.results import CHECKS, NUMERICAL, RAISING, REASONS, Failure, Record, Results, raised_in

_ERROR_HEADROOM = 2.0
_NAMES_WIDTH = 70
_COMMENT_WIDTH = 116
_LONGEST_MESSAGE = 100
# What differs between two raisings of one exception: addresses, dtypes, shapes and numbers.
_PARTICULARS = re.compile(
    r"0x[0-9a-f]+|\b(?:b?float|u?int)\d+\w*|[(\[][-\d, ]*[)\]]|-?\d[\d.]*(?:e[-+]?\d+)?|\b(?:nan|-?inf)\b"
)
_SIGNAL = re.compile(r"\bSIG[A-Z]+\b")
# With fewer failing cases than this, an op may well pass on another seed.
_ENOUGH_CASES = 3
_OF_WRONG_VALUES = ["ordinary", "size", "layout", "attr", "magnitude", "nonfinite"]


def draft(results: Results) -> str:
    records = [replace(record, failures=list(_new_faults(record))) for record in results.results]
    failing = replace(results, results=[replace(record, status="failed") for record in records if record.failures])
    lines = [
        line for cause in causes(failing) for part in _by_class(cause) for line in _entries(*part, results.results)
    ]
    return "\n".join([f"format: {FORMAT}", "failures:", *lines])


def _new_faults(record: Record) -> Iterator[Failure]:
    """A failure for each fault that needs an entry, since one case may show several."""
    for failure in record.failures:
        ended_its_check = failure.reason in FATAL and not failure.inputs
        if failure.known or failure.reason == "unexpected_pass" or not case_name(failure):
            continue
        if not failure.faults or ended_its_check:
            yield replace(failure, needs="")
        for fault in (fault for fault in failure.faults if not fault.entries):
            reason, *also = fault.reasons
            shown = replace(
                failure, reason=reason, also=also, message=fault.message, faults=[fault], needs_size=fault.needs_size
            )
            yield (
                shown if fault.needs == failure.needs else replace(shown, needs=fault.needs, trigger="", evidence=None)
            )


def _by_class(cause: Cause) -> Iterable[tuple[str, Cause]]:
    """A report may fold several classes into one cause. An entry for a size covers those that need a size too."""
    parts: dict[str, list[Finding]] = defaultdict(list)
    for each in cause.findings:
        parts["size" if cause.needs == "size" and each.failure.needs_size else each.failure.needs].append(each)
    return [(needs, Cause(findings)) for needs, findings in parts.items()]


def _entries(needs: str, cause: Cause, records: Sequence[Record]) -> Iterator[str]:
    if not needs:
        # A case with no class, such as an OpTest's, can only be named.
        errors = [each.failure.budget_used for each in cause.findings]
        ceiling = [f"max_error: {_ERROR_HEADROOM * max(filter(None, errors)):.2g}"] if all(errors) else []
        yield from _entry(cause, _by_name(cause.findings), [*_manner(cause.findings), *ceiling])
        return
    for findings, deviation in by_ceiling(cause.findings):
        classes = [needs]
        if needs == "ordinary" and _is_sporadic(findings):
            # With no ceiling, more classes would hide too much. A large number can be such a value as well.
            classes = _OF_WRONG_VALUES if deviation else [needs, "magnitude"]
        keys = [f"needs: {', '.join(classes)}", *_manner(cause.findings)]
        keys += [f"max_deviation: {deviation:.2g}"] if deviation else []
        if needs == "arguments":
            # Each error case is declared, and stands for another mistake.
            yield from _entry(Cause(findings), _by_name(findings), keys)
            continue
        # An intermittent entry never goes stale, so the ops that fail on every seed have an entry of their own.
        lucky = _ops_that_may_pass(findings)
        for intermittent in (False, True):
            if part := [each for each in findings if (each.record.op in lucky) == intermittent]:
                yield from _entry(Cause(part), _by_check(part, records), keys + ["intermittent: true"] * intermittent)


def _entry(cause: Cause, patterns: Iterable[str], keys: list[str]) -> Iterator[str]:
    example, quoted = cause.example.failure, [_quoted(pattern) for pattern in patterns]
    for comment in (f"{cause.title} ({cause.extent})", f"{example.id}: {example.message}"):
        yield f"  # {printable(shorten(comment, _COMMENT_WIDTH, placeholder=' ...'))}"
    yield from [f"  - cases: {quoted[0]}"] if len(quoted) == 1 else ["  - cases:", *(f"      - {x}" for x in quoted)]
    kind = "convention" if example.reason == "convention" else "bug"
    yield from (f"    {key}" for key in (f"kind: {kind}", *keys, f"reason: {PLACEHOLDER}"))


def _manner(findings: list[Finding]) -> Iterator[str]:
    """The keys that say how the cases fail."""
    failures = [each.failure for each in findings]
    seen = {reason for failure in failures for reason in (failure.reason, *failure.also)}
    if "inf" in seen and failures[0].needs == "magnitude":
        seen.add("value")  # A formula that overflows or underflows is wrong just short of that too.
    yield f"fails_with: {', '.join(reason for reason in REASONS if reason in seen)}"
    if seen <= RAISING:
        raised = [raised_in(failure.message) for failure in failures]
        if all(name for name, _ in raised):
            yield f"raises: {', '.join(sorted({name for name, _ in raised}))}"
        yield from _messages(_generalised(words) for _, words in raised)
    elif seen == {"crash"}:
        yield from _messages("".join(_SIGNAL.findall(first_line(each.message))[:1]) for each in failures)


def _generalised(words: str) -> str:
    return _PARTICULARS.sub("*", " ".join(words.split()))[:_LONGEST_MESSAGE].strip("* ")


def _messages(texts: Iterable[str]) -> Iterator[str]:
    distinct = sorted(set(texts))
    if all(distinct):
        listed = ", ".join(map(_quoted, distinct))
        yield f"message: {listed}" if len(distinct) == 1 else f"message: [{listed}]"


def _is_sporadic(findings: list[Finding]) -> bool:
    """Whether most cases pass. Such a fault needs some value, and is classed by the luck of where that lies."""
    records = {each.record.id: each.record for each in findings}.values()
    of_values = all(each.failure.reason in NUMERICAL for each in findings)
    return of_values and 2 * len(findings) < sum(record.cases_run for record in records)


def _ops_that_may_pass(findings: list[Finding]) -> set[str]:
    """Those that fail in few of the cases that every seed has."""
    steady = dict.fromkeys((each.record.op for each in findings), 0)
    for each in findings:
        steady[each.record.op] += not each.failure.searched
    return {op for op, count in steady.items() if count < _ENOUGH_CASES}


def _by_check(findings: list[Finding], records: Sequence[Record]) -> Iterator[str]:
    """Patterns for the checks that failed. What only the search found, it may find in another dtype next time."""
    backend = _backend(findings)
    of_check: dict[tuple[str, str], list[Finding]] = defaultdict(list)
    for each in findings:
        of_check[each.record.op, each.record.check].append(each)
    checks_of: dict[tuple[str, str], list[str]] = defaultdict(list)
    for (op, check), same in of_check.items():
        dtypes = {each.record.dtype for each in same}
        if dtypes != {each.record.dtype for each in same if not each.failure.searched}:
            key = (same[0].record.backend, op, check)
            dtypes |= {each.dtype for each in records if (each.backend, each.op, each.check) == key and each.cases_run}
        checks_of[op, any_of(sorted(dtypes, key=dtype_rank))].append(check)
    ops_of: dict[str, list[str]] = defaultdict(list)
    for (op, part), checks in checks_of.items():
        ops_of[f"{part}/{any_of([check for check in CHECKS if check in checks])}"].append(op)
    return (f"{backend}/{any_of(row)}/{rest}" for rest, ops in ops_of.items() for row in _rows(ops))


def _by_name(findings: list[Finding]) -> Iterator[str]:
    """Cases that fail in the same dtypes share a pattern, so that none that passed is matched."""
    dtypes_of: dict[tuple[str, str, str], dict[str, None]] = defaultdict(dict)
    for each in findings:
        dtypes_of[each.record.op, each.record.check, case_name(each.failure)][each.record.dtype] = None
    cases_of: dict[str, list[str]] = defaultdict(list)
    for (op, check, case), dtypes in dtypes_of.items():
        cases_of[f"{_backend(findings)}/{any_of([op])}/{any_of(list(dtypes))}/{check}"].append(case)
    return (f"{start}/{any_of(row)}" for start, cases in cases_of.items() for row in _rows(cases))


def _backend(findings: list[Finding]) -> str:
    """As the ids have it, since a merge may have renamed the records."""
    return any_of([findings[0].failure.id.partition("/")[0]])


def _rows(names: list[str]) -> list[list[str]]:
    rows: list[list[str]] = [[]]
    for name in names:
        if rows[-1] and len(",".join([*rows[-1], name])) > _NAMES_WIDTH:
            rows.append([])
        rows[-1].append(name)
    return rows


def _quoted(text: str) -> str:
    return yaml.safe_dump(text, default_style='"', allow_unicode=True, width=float("inf")).strip()
