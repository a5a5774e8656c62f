"""Each backend's totals."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from optest.report.origin import backend_info
from optest.report.text import counted, listed
from optest.results import Environment, Record, Results


@dataclass(frozen=True)
class Tally:
    backend: str
    device: str
    statuses: Counter[str]
    partial: int
    """Of the passed checks, those with declined or left-out cases."""
    ops: int
    ops_passed: int
    """Ops whose every check passed."""
    cases: int
    notes: list[str]
    """What the statuses do not say."""

    @property
    def checks(self) -> int:
        return self.statuses.total()

    @property
    def simulated(self) -> bool:
        return "simulator" in self.device.lower()

    @property
    def percent(self) -> str:
        """Rounded down, so that 100% means all."""
        return f"{1000 * self.statuses['passed'] // max(self.checks, 1) / 10:g}%"


def is_partial(record: Record) -> bool:
    return record.status == "passed" and bool(record.cases_left_out or record.cases_unsupported)


def device_of(environment: Environment, record: Record) -> str:
    return record.device or backend_info(environment, record.backend).device


def tallies(results: Results) -> list[Tally]:
    groups: dict[str, list[Record]] = defaultdict(list, {name: [] for name in results.environment.backends})
    for record in results.results:
        groups[record.backend].append(record)
    return [_tally(results.environment, backend, records) for backend, records in groups.items()]


def _tally(environment: Environment, backend: str, records: list[Record]) -> Tally:
    devices = sorted({record.device for record in records} - {""})
    ops = {record.op for record in records}
    return Tally(
        backend=backend,
        device=", ".join(devices) or backend_info(environment, backend).device,
        statuses=Counter(record.status for record in records),
        partial=sum(map(is_partial, records)),
        ops=len(ops),
        ops_passed=len(ops - {record.op for record in records if record.status != "passed"}),
        cases=sum(record.cases_run for record in records),
        notes=caveats(records, backend_info(environment, backend).limits),
    )


def caveats(records: list[Record], limits: str = "") -> list[str]:
    """What `records` did not check, or let through."""
    notes = []
    if left_out := sum(record.cases_left_out for record in records):
        stated = f" ({limits})" if limits else ""
        notes.append(f"{counted(left_out, 'case')} left out, past the backend's limits{stated}")
    required: dict[str, list[str]] = defaultdict(list)
    for record in (record for record in records if record.requires):
        required[record.requires].append(record.op)
    notes += [f"{listed(ops, 3)}: checked only where {text}" for text, ops in required.items()]
    if outside := sum(record.cases_outside for record in records):
        notes.append(f"{counted(outside, 'case')} not run, outside what the kernel requires")
    if declined := sum(record.cases_unsupported for record in records):
        notes.append(f"{counted(declined, 'case')} declined as unsupported")
    if dropped := sum(record.cases_dropped for record in records):
        notes.append(f"{counted(dropped, 'generated case')} dropped, outside the op's domain or turned off")
    if undecided := sum(record.elements_undecided for record in records):
        checked = sum(record.elements_checked for record in records)
        notes.append(f"{counted(undecided, 'element')} undecided, beside {checked:,} checked")
    conventions: Counter[str] = Counter()
    for record in records:
        conventions.update(record.conventions)
    notes += [f"convention in {counted(cases, 'case')}: {name}" for name, cases in sorted(conventions.items())]
    return notes
