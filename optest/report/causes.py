"""Failures, grouped by their likely cause and ranked by harm."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest
from textwrap import shorten

from optest.report.findings import Finding, findings_of
from optest.report.order import dtype_rank, in_order
from optest.report.origin import repro_command
from optest.report.severity import in_words, typical_error
from optest.report.signs import WRONG_VALUES, boundary, other_classes, sign, symptom, triggers
from optest.report.sizes import length_notes
from optest.report.text import CHECK_LABELS, CLASS_LABELS, abridged, counted, first_line, listed, reason_label
from optest.results import CHECKS, CLASSES, STATISTICAL, Environment, Failure, Results, raised_in

__all__ = ["Cause", "Finding", "causes", "describe", "findings_of", "leading", "plainness", "provocation", "ranking"]

# Enough for an exception's own words and a compiler's last lines, and not for the log between them.
MESSAGE_CHARACTERS = 1600
# A list of causes that still fits one screen with the totals.
MAX_RANKED = 20
_OPS_NAMED = 5
_WORDS_CHARACTERS = 60

# An error of the first share spoils a result for any user. One under the last may matter only to some.
_ERROR_STEPS = (0.1, 0.01)

_EVERYDAY = ("ordinary", "size", "layout", "attr")
"""The classes that everyday inputs can provoke."""


@dataclass(frozen=True)
class Cause:
    """Failures of one backend and one class, in any ops, dtypes and directions."""

    findings: list[Finding]

    @cached_property
    def example(self) -> Finding:
        return min(self.findings, key=plainness)

    @property
    def backend(self) -> str:
        return self.findings[0].record.backend

    @property
    def known(self) -> bool:
        return self.findings[0].known

    @property
    def needs(self) -> str:
        return self.findings[0].failure.needs

    @cached_property
    def telling(self) -> list[Finding]:
        """Its findings, less the strays of other classes that were put down to it."""
        return [each for each in self.findings if each.failure.needs == self.needs]

    @property
    def stale(self) -> bool:
        """It is a known-failures entry whose cases pass, and no fault of a kernel."""
        return self.findings[0].failure.reason == "unexpected_pass"

    @property
    def harmful(self) -> bool:
        return _class_rank(self.needs) <= _class_rank(_EVERYDAY[-1]) and not self.stale

    @cached_property
    def ops(self) -> list[str]:
        return list(dict.fromkeys(each.record.op for each in self.findings))

    @property
    def title(self) -> str:
        return f"{self.subject}: {self.symptom}" + f" ({self.condition})" * bool(self.condition)

    @property
    def label(self) -> str:
        """Its class, in a word or two."""
        return "stale entry" if self.stale else CLASS_LABELS.get(self.needs, self.needs or "no class")

    @property
    def subject(self) -> str:
        # A wrong answer on ordinary values is too harmful to hide behind "and 3 more".
        ops = listed(self.ops, _OPS_NAMED * (3 if self.needs == "ordinary" else 1))
        checks = {each.record.check for each in self.findings}
        return f"{ops} {' and '.join(CHECK_LABELS[check] for check in CHECKS if check in checks)}"

    @cached_property
    def symptom(self) -> str:
        failure = self.example.failure
        exception, words = raised_in(failure.message)
        if failure.reason == "exception" and exception:
            return f"raises {exception}: {shorten(words, _WORDS_CHARACTERS, placeholder=' ...')}".removesuffix(": ")
        if failure.reason in STATISTICAL:
            return first_line(failure.message)
        # The example has wrong numbers if any case has, though most may lose a NaN.
        reasons = Counter(each.failure.reason for each in self.telling if each.failure.reason not in STATISTICAL)
        reason = max(reasons, key=lambda each: (reasons[each], each == failure.reason), default=failure.reason)
        return (reason == "value" and in_words(self.telling)) or reason_label(reason)

    @cached_property
    def condition(self) -> str:
        """What its class comes to, where that is known."""
        if self.needs == "size":
            return f"past {length:,}" if (length := boundary(self.telling)) else ""
        return "" if self.needs == "empty" else listed(triggers(self.telling), 3)

    @property
    def extent(self) -> str:
        dtypes = sorted({each.record.dtype for each in self.findings}, key=dtype_rank)
        return f"{counted(len(self.findings), 'check' if self.stale else 'case')} in {listed(dtypes, 4)}"


def plainness(finding: Finding) -> tuple[object, ...]:
    """Lowest for the failure that explains most: of the most harmful class, with wrong numbers to look at.

    In float32, rounding distracts least and every framework can follow.
    """
    record, failure = finding.record, finding.failure
    return (
        finding.known,
        failure.reason == "unexpected_pass",
        _class_rank(failure.needs),
        failure.evidence is None,
        len(failure.needless),
        failure.reason in ("nan", "inf"),
        CHECKS.index(record.check),
        record.dtype != "float32",
        failure.searched,
        failure.patterned,
        # A case is named after each thing that is odd in it.
        failure.id.count("+"),
    )


def causes(results: Results) -> list[Cause]:
    """New causes before known ones, and the most harmful first."""
    of_one_op: dict[tuple[Hashable, str], list[Finding]] = defaultdict(list)
    for record in in_order(results.results):
        for finding in findings_of(record):
            kind = (record.backend, finding.known, finding.failure.known, symptom(finding))
            of_one_op[kind, record.op].append(finding)
    groups: dict[Hashable, list[Finding]] = defaultdict(list)
    for (shared, _), findings in of_one_op.items():
        for cause in _by_class(findings):
            # One entry's reason already says that its failures belong together.
            groups[shared, cause.needs, None if findings[0].failure.known else sign(cause.telling)] += cause.findings
    return sorted(map(Cause, groups.values()), key=_harm)


def _by_class(findings: list[Finding]) -> Iterable[Cause]:
    """One op's findings of one symptom.

    An ignored `eps` shows in some cases only if their values are tiny. So a class is no cause of its own where each of
    its cases also takes a path that is wrong on everyday values.
    """
    found: dict[str, list[Finding]] = {}
    for needs in sorted({each.failure.needs for each in findings}, key=lambda name: (_class_rank(name), name)):
        own = [each for each in findings if each.failure.needs == needs]
        shared = set.intersection(*(other_classes(each.failure) for each in own))
        host = next((name for name in _EVERYDAY if name in found and name in shared), needs)
        found.setdefault(host, []).extend(own)
    return map(Cause, found.values())


def _class_rank(needs: str) -> int:
    """A failure with no class, or with one of a newer optest, may be as harmful as any."""
    return list(CLASSES).index(needs) if needs in CLASSES else 0


def _harm(cause: Cause) -> tuple[object, ...]:
    """Within a class: a dead process, grossly wrong numbers, slightly wrong ones, and last what announces itself."""
    kind, _ = symptom(cause.findings[0])
    loudness = {"crash": 0, "timeout": 0, WRONG_VALUES: 1}.get(kind, 2)
    error = 0 if cause.example.failure.reason in STATISTICAL else typical_error(cause.telling) or 1
    slightness = sum(error < step for step in _ERROR_STEPS)
    return (cause.known, cause.stale, _class_rank(cause.needs), loudness, slightness, -len(cause.ops))


def leading(found: list[Cause], limit: int) -> list[Cause]:
    """The first `limit` causes. Within a class the backends take turns, so that a bad one hides no other."""
    queues: dict[tuple[bool, int], dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for index, cause in enumerate(found):
        queues[cause.stale, _class_rank(cause.needs)][cause.backend].append(index)
    turns = (index for each in queues.values() for turn in zip_longest(*each.values()) for index in turn)
    return [found[index] for index in sorted([index for index in turns if index is not None][:limit])]


def ranking(new: list[Cause]) -> list[Cause]:
    """The causes that a summary lists: every harmful one, and the others while there is room."""
    return leading(new, max(MAX_RANKED, sum(cause.harmful for cause in new)))


def provocation(failure: Failure) -> str:
    """What it takes to provoke a failure, in words."""
    trigger = f" ({failure.trigger})" if failure.trigger not in ("", failure.needs) else ""
    return CLASSES.get(failure.needs, failure.needs) + trigger + f" and {CLASSES['size']}" * failure.needs_size


def describe(environment: Environment, finding: Finding) -> str:
    """One failure in full, as the terminal, Markdown and JUnit show it."""
    record, failure = finding.record, finding.failure
    finding_line, *details = abridged(failure.message.strip(), MESSAGE_CHARACTERS).split("\n")
    details = [line.rstrip() for line in details]
    if failure.inputs:
        details.append(f"inputs: {abridged(failure.inputs, MESSAGE_CHARACTERS)}")
    if failure.needs:
        details.append(f"provoked by {provocation(failure)}")
    details += length_notes(record, failure)
    if failure.known:
        details.append(f"known: {failure.known}")
    details += failure.smallest.splitlines()
    details.append(repro_command(environment, record, failure))
    return "\n  ".join([f"{failure.id}: {finding_line}", *filter(None, details)])
