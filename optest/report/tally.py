"""Each backend's totals."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from optest.report import claims, shards
from optest.report.order import dtype_rank
from optest.report.origin import backend_info, origin_of
from optest.report.text import clipped, counted, first_line, listed, relative_error
from optest.results import CLASSES, Environment, Record, Results

_STAND_INS = ("simulator", "interpreter")
"""A device with one of these words in its name is a CPU in a GPU's place."""

# Past this share of a check's cases, a reader should see why they were dropped.
_MANY_DROPPED = 0.2
_REASON_CHARACTERS = 120


@dataclass(frozen=True)
class Tally:
    backend: str
    records: list[Record]
    environment: Environment

    @cached_property
    def devices(self) -> list[str]:
        named = sorted({record.device for record in self.records} - {""})
        return named or [backend_info(self.environment, self.backend).device]

    @property
    def device(self) -> str:
        return ", ".join(self.devices)

    @cached_property
    def stand_in(self) -> str:
        """What ran in a device's place, for some checks or for all. Empty if nothing did."""
        kinds = [stand_in(device) for device in self.devices]
        return ("" if all(kinds) or not any(kinds) else "partly ") + listed(filter(None, kinds))

    @cached_property
    def statuses(self) -> Counter[str]:
        return Counter(record.status for record in self.records)

    @property
    def partial(self) -> int:
        """Of the passed checks, those with declined or left-out cases."""
        return sum(map(is_partial, self.records))

    @cached_property
    def gaps(self) -> list[shards.Gap]:
        return shards.gaps(backend_info(self.environment, self.backend), self.records)

    @property
    def missing(self) -> int:
        return len({name for gap in self.gaps for name in gap.checks})

    @property
    def checks(self) -> int:
        """With those of the missing shards."""
        return len(self.records) + self.missing

    @property
    def ops(self) -> int:
        return len({record.op for record in self.records} | self._ops_with_gaps)

    @property
    def ops_passed(self) -> int:
        """Ops whose every check passed."""
        return self.ops - len({record.op for record in self.records if record.status != "passed"} | self._ops_with_gaps)

    @property
    def _ops_with_gaps(self) -> set[str]:
        return {name.partition("/")[0] for gap in self.gaps for name in gap.checks}

    @property
    def cases(self) -> int:
        return sum(record.cases_run for record in self.records)

    @property
    def percent(self) -> str:
        """Rounded down, so that 100% means all. Empty where what "all" is was narrowed, or is not known."""
        options = origin_of(self.environment, self.backend).options
        if claims.is_sample(options) or not all(gap.checks for gap in self.gaps):
            return ""
        return f"{1000 * self.statuses['passed'] // max(self.checks, 1) / 10:g}%"

    @property
    def narrowing(self) -> str:
        return claims.narrowing(origin_of(self.environment, self.backend).options)

    @cached_property
    def scope(self) -> str:
        """The claim that remains, or else how the run was narrowed."""
        options, info = origin_of(self.environment, self.backend).options, backend_info(self.environment, self.backend)
        claim = "" if self.gaps else claims.claim(self.records, options, info.waived)
        return claim or self.narrowing

    @cached_property
    def notes(self) -> list[str]:
        """What the statuses do not say."""
        info = backend_info(self.environment, self.backend)
        waivers = [_waiver(CLASSES.get(name, name), why) for name, why in info.waived.items()]
        effort = origin_of(self.environment, self.backend).options.get("effort")
        return [*[f"searched at {effort} effort"] * bool(effort), *waivers, *caveats(self.records, info.limits)]


def _waiver(needs: str, why: str) -> str:
    waived = f"failures that need {needs}"
    return f"waived: {waived}" + f" ({why})" * (why not in ("", waived))


def stand_in(device: str) -> str:
    return next((word for word in _STAND_INS if word in device.lower()), "")


def is_partial(record: Record) -> bool:
    return record.status == "passed" and bool(record.cases_left_out or record.cases_unsupported)


def error_caught(record: Record) -> str:
    passed = record.status == "passed"
    return relative_error(record.smallest_error_caught) if passed and record.smallest_error_caught else ""


def device_of(environment: Environment, record: Record) -> str:
    return record.device or backend_info(environment, record.backend).device


def tallies(results: Results) -> list[Tally]:
    groups: dict[str, list[Record]] = defaultdict(list, {name: [] for name in results.environment.backends})
    for record in results.results:
        groups[record.backend].append(record)
    return [Tally(backend, records, results.environment) for backend, records in groups.items()]


def caveats(records: list[Record], limits: str = "") -> list[str]:
    """What `records` did not check, or let through."""
    notes = [*_sensitivity(records), *_declarations(records), *_cases_not_judged(records, limits)]
    if undecided := sum(record.elements_undecided for record in records):
        checked = sum(record.elements_checked for record in records)
        notes.append(f"{counted(undecided, 'element')} undecided, beside {checked:,} checked")
    conventions: Counter[str] = Counter()
    for record in records:
        conventions.update(record.conventions)
    return notes + [f"convention in {counted(cases, 'case')}: {name}" for name, cases in sorted(conventions.items())]


def _sensitivity(records: list[Record]) -> Iterator[str]:
    """The bluntest pass in each dtype."""
    passed = [each for each in records if each.status == "passed" and each.smallest_error_caught]
    bluntest = {each.dtype: each for each in sorted(passed, key=lambda each: each.smallest_error_caught or 0)}
    several = len({each.op for each in passed}) > 1
    figures = [
        f"{error_caught(bluntest[dtype])} in {dtype}" + f" ({bluntest[dtype].op})" * several
        for dtype in sorted(bluntest, key=dtype_rank)
    ]
    if figures:
        yield f"would have caught an error of {', '.join(figures)}"


def _declarations(records: list[Record]) -> list[str]:
    ops: dict[str, list[str]] = defaultdict(list)
    for record in records:
        if record.requires:
            ops[f"checked only where {record.requires}"].append(record.op)
        if record.precision:
            ops[f"declared precision: {record.precision}"].append(record.op)
    return [f"{listed(names, 3)}: {text}" for text, names in ops.items()]


def _cases_not_judged(records: list[Record], limits: str) -> Iterator[str]:
    if left_out := sum(record.cases_left_out for record in records):
        stated = f" ({limits})" if limits else ""
        yield f"{counted(left_out, 'case')} left out, past the backend's limits{stated}"
    if deselected := sum(record.cases_deselected for record in records):
        yield f"{counted(deselected, 'case')} left out by class"
    if outside := sum(record.cases_outside for record in records):
        yield f"{counted(outside, 'case')} not run, outside what the kernel requires"
    if spared := sum(record.cases_spared for record in records):
        yield f"{counted(spared, 'case')} not run, as likely to crash or hang"
    if declined := sum(record.cases_unsupported for record in records):
        yield f"{counted(declined, 'case')} declined as unsupported"
    if dropped := sum(record.cases_dropped for record in records):
        yield f"{counted(dropped, 'generated case')} dropped, outside the op's domain or turned off"
    reasons: Counter[tuple[str, str]] = Counter()
    for record in records:
        if record.cases_dropped > _MANY_DROPPED * (record.cases_run + record.cases_dropped):
            reasons.update({(record.op, why): cases for why, cases in record.dropped.items()})
    for (op, why), cases in reasons.most_common(3):
        yield f"{op}: {cases:,} dropped for {clipped(first_line(why), _REASON_CHARACTERS)}"
    if undecided := sum(record.cases_undecided for record in records):
        yield f"{counted(undecided, 'case')} run with no verdict: mostly undecided, or NaN throughout"
