"""What changed between two runs."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from optest.report import notices
from optest.report.causes import Finding, findings_of
from optest.report.order import in_order
from optest.report.origin import case_name, origin_of, repro_command
from optest.report.status import CHECKED, FAILING
from optest.report.tally import tallies
from optest.report.text import STATUS_LABELS, clipped, counted, first_line, listed
from optest.results import Environment, Record, Results

Kind = Literal["regression", "fix", "lost", "other"]

SUMMARY_CHARACTERS = 200


@dataclass(frozen=True)
class Change:
    kind: Kind
    id: str
    text: str


def changes(old: Results, new: Results) -> list[Change]:
    before, after = ({record.id: record for record in each.results} for each in (old, new))
    return [
        Change(kind, record.id, text)
        for record in in_order((before | after).values())
        for kind, text in _compare(before.get(record.id), after.get(record.id), new.environment)
    ]


def cautions(old: Results, new: Results) -> Iterator[str]:
    """Why the two runs may differ when no kernel does."""
    devices = {tally.backend: tally.device for tally in tallies(old)}
    for tally in tallies(new):
        if tally.backend not in devices:
            continue
        was, now = (origin_of(each.environment, tally.backend) for each in (old, new))
        traits = {
            "seed": (was.seed, now.seed),
            "options": (was.options, now.options),
            "device": (devices[tally.backend] or "not stated", tally.device or "not stated"),
        }
        for name, (first, second) in traits.items():
            if first != second:
                yield f"{tally.backend} changed its {name} from {first} to {second}."
    if not {record.id for record in old.results} & {record.id for record in new.results}:
        yield "The two runs have no check in common."
    yield from (f"In the new run: {error}" for error in notices.errors(new))


def _status(record: Record | None) -> str:
    return STATUS_LABELS[record.status] if record else "absent"


def _faults(record: Record | None) -> dict[tuple[str, str], Finding]:
    """The failing cases, by name and reason. An unexpected pass fails a run, and is no fault of the kernel."""
    findings = findings_of(record) if record else []
    faults = (each for each in findings if each.failure.reason != "unexpected_pass")
    return {(case_name(each.failure), each.failure.reason): each for each in faults}


def _compare(old: Record | None, new: Record | None, environment: Environment) -> Iterator[tuple[Kind, str]]:
    move = f"{_status(old)} -> {_status(new)}" if _status(old) != _status(new) else f"still {_status(new)}"
    if old and old.status not in CHECKED:
        old = None
    if new is None or new.status not in CHECKED:
        if old:
            yield "lost", f"{move}: {_summary(new.message) if new else ''}".removesuffix(": ")
        return

    found: list[tuple[Kind, str]] = []
    if worse := _worsened(old, new):
        example = worse[0]
        lines = [f"{move}{_cases(worse, 'newly failing')}", _summary(example.failure.message)]
        lines.append(repro_command(environment, new, example.failure))
        found.append(("regression", "\n".join(filter(None, lines))))
    if old and new.status != "crashed":
        # A case that has stopped running has also stopped failing, so fewer cases prove no fix.
        if lost := _narrowed(old, new):
            found.append(("lost", f"{move}; {lost}"))
        elif mended := _mended(old, new):
            found.append(("fix", f"{move}{_cases(mended, 'fixed')}"))
    yield from found
    if not found and (old is None or old.status != new.status):
        yield "other", move


def _worsened(old: Record | None, new: Record) -> list[Finding]:
    if old is None:
        return [each for each in _faults(new).values() if new.status in FAILING and not each.known]
    if old.status == "crashed":
        # A crash hides whatever else was wrong.
        return []
    before = _faults(old)
    return [each for key, each in _faults(new).items() if key not in before or (before[key].known and not each.known)]


def _mended(old: Record, new: Record) -> list[Finding]:
    failing = {name for name, _ in _faults(new)}
    if old.status == "crashed" and failing:
        return []
    return [each for (name, _), each in _faults(old).items() if name not in failing]


def _narrowed(old: Record, new: Record) -> str:
    if old.status == "crashed":
        return ""
    losses = {
        "cases run": (old.cases_run, new.cases_run, new.cases_run < old.cases_run),
        "left out": (old.cases_left_out, new.cases_left_out, new.cases_left_out > old.cases_left_out),
        "declined": (old.cases_unsupported, new.cases_unsupported, new.cases_unsupported > old.cases_unsupported),
    }
    return ", ".join(f"{name} {was:,} -> {now:,}" for name, (was, now, lost) in losses.items() if lost)


def _cases(findings: list[Finding], what: str) -> str:
    names = [name for each in findings if (name := case_name(each.failure))]
    return f"; {counted(len(names), 'case')} {what}: {listed(names, 3)}" if names else ""


def _summary(message: str) -> str:
    return clipped(first_line(message), SUMMARY_CHARACTERS)
