"""Failures, grouped by their likely cause."""

import re
from collections import defaultdict
from dataclasses import dataclass
from itertools import zip_longest

from optest.report.order import in_order
from optest.report.origin import repro_command
from optest.report.status import FAILING
from optest.report.text import CHECK_LABELS, clipped, counted, first_line, listed
from optest.results import REASONS, Environment, Failure, Record, Results

# Enough for an exception's own words, and not for the compiler log or the tensor that may follow them.
MESSAGE_CHARACTERS = 1200

# Sizes, addresses and dtypes: what differs between two raisings of one exception.
_PARTICULARS = re.compile(r"0x[0-9a-f]+|\b(?:b?float|u?int)\d+|[(\[][\d, ]*[)\]]|\d+")


@dataclass(frozen=True)
class Finding:
    record: Record
    failure: Failure

    @property
    def known(self) -> bool:
        return self.record.status == "known" or bool(self.failure.known)


@dataclass(frozen=True)
class Cause:
    findings: list[Finding]

    @property
    def example(self) -> Finding:
        """One with evidence, and in float32, where rounding distracts least and every framework can follow."""
        return min(self.findings, key=lambda each: (each.failure.evidence is None, each.record.dtype != "float32"))

    @property
    def backend(self) -> str:
        return self.findings[0].record.backend

    @property
    def known(self) -> bool:
        return self.findings[0].known

    @property
    def title(self) -> str:
        ops = listed((each.record.op for each in self.findings), 3)
        checks = listed(CHECK_LABELS[each.record.check] for each in self.findings)
        reason = self.findings[0].failure.reason
        return f"{ops} {checks}: {REASONS.get(reason, reason)}"

    @property
    def extent(self) -> str:
        return f"{counted(len(self.findings), 'case')} in {listed(each.record.dtype for each in self.findings)}"


def findings_of(record: Record) -> list[Finding]:
    """The record's failures. A check that failed outside any case is one too."""
    if record.status in FAILING and not record.failures:
        reason = "crash" if record.status == "crashed" else "failed"
        return [Finding(record, Failure(record.id, reason, record.message or record.status))]
    return [Finding(record, failure) for failure in record.failures]


def causes(results: Results) -> list[Cause]:
    """New causes first, and crashes first among those."""
    groups: dict[tuple[object, ...], list[Finding]] = defaultdict(list)
    for record in in_order(results.results):
        for finding in findings_of(record):
            groups[_key(finding)].append(finding)
    found = [Cause(findings) for findings in groups.values()]
    return sorted(found, key=lambda cause: (cause.known, cause.findings[0].record.status != "crashed"))


def leading(found: list[Cause], limit: int) -> list[Cause]:
    """The first `limit` causes, taken from the backends in turn so that a bad one hides no other."""
    backends = dict.fromkeys(cause.backend for cause in found)
    queues = [[index for index, cause in enumerate(found) if cause.backend == backend] for backend in backends]
    turns = [index for turn in zip_longest(*queues) for index in turn if index is not None]
    return [found[index] for index in sorted(turns[:limit])]


def _key(finding: Finding) -> tuple[object, ...]:
    record, failure = finding.record, finding.failure
    common = (record.backend, failure.reason, finding.known, failure.known)
    if failure.reason == "exception":
        # One exception from many ops is one fault, in what they share.
        return (*common, _PARTICULARS.sub("#", first_line(failure.message)))
    return (*common, record.op, record.check)


def describe(environment: Environment, finding: Finding) -> str:
    """One failure in full, as the terminal, Markdown and JUnit show it."""
    record, failure = finding.record, finding.failure
    finding_line, *details = clipped(failure.message.strip(), MESSAGE_CHARACTERS).split("\n")
    details = [line.rstrip() for line in details]
    if failure.inputs:
        details.append(f"inputs: {clipped(failure.inputs, MESSAGE_CHARACTERS)}")
    details += length_notes(record)
    if failure.known:
        details.append(f"known: {failure.known}")
    details.append(repro_command(environment, record, failure))
    return "\n  ".join([f"{failure.id}: {finding_line}", *filter(None, details)])


def length_notes(record: Record) -> list[str]:
    """For each axis whose length decides the verdict, where it does."""
    notes = []
    for axis, tried in record.lengths.items():
        failing = sorted({length for length, passed in tried if not passed})
        passing = sorted({length for length, _ in tried} - {*failing})
        if not failing or not passing:
            continue
        if passing[-1] < failing[0]:
            notes.append(f"lengths up to {passing[-1]:,} pass, {failing[0]:,} fails ({axis})")
        else:
            notes.append(f"failing lengths: {listed(map(str, failing))}; {len(passing)} others pass ({axis})")
    return notes
