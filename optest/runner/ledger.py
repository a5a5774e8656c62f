"""Gathers what a run learns, and makes Results of it. `optest run` and pytest both fill one."""

import math
import platform
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from pathlib import Path

from msgspec.structs import replace

from optest.cases.template import template_size_names
from optest.errors import SpecError, UsageError
from optest.harness.tally import NO_CASE
from optest.known import entries as known
from optest.known import files as known_files
from optest.known.matching import KnownCover
from optest.known.stale import stale_records
from optest.report.order import in_order
from optest.results import CLASSES, Environment, Record, Results, Split
from optest.runner.messages import Died, Load, Loaded, Refused, Reply, Task, Worker
from optest.runner.options import TIMEOUT, Options
from optest.runner.plan import Group, in_shard
from optest.runner.relay import crashed as crashed
from optest.runner.relay import relay
from optest.runner.state import State
from optest.runner.unused import near_misses, unknown_sizes, unused
from optest.spec import catalogue
from optest.spec.limits import MAX_ELEMENTS
from optest.spec.loader import family_of
from optest.spec.model import OpSpec
from optest.spec.sniff import sniff

Job = tuple[Record, Task]
"""A check's record while it is not_run, and the request that will settle it."""

_ANY_DTYPE = "any"
"""The dtype in the record of a spec too broken to name its own."""
_PACKAGES = ("optest", "numpy", "scipy", "ml_dtypes")


class Ledger:
    def __init__(self, options: Options, command: str) -> None:
        self.options = options
        self._entries, errors = known_files.read_all(options.known)
        self.state = State(errors=errors)
        self._started = datetime.now(UTC)
        self._command = command

    def request(self, source: str) -> Load:
        return Load(source, self.options.settings, self._entries)

    def add_backend(self, source: str, reply: Reply) -> None:
        errors = self.state.errors
        if isinstance(reply, Died):
            errors.append(f"The backend {source} cannot be loaded: {reply.message}")
        elif isinstance(reply, Refused):
            errors.append(reply.message)
        elif isinstance(reply, Loaded):
            first = self.state.backends.setdefault(reply.name, reply).info.source
            if first == reply.info.source:
                errors += reply.errors
            else:
                errors.append(f"The backends {first} and {source} are both called {reply.name!r}. Rename one.")

    def add_spec(self, spec: OpSpec) -> None:
        self.state.possible[spec.op] = [(dtype, check) for dtype in spec.dtypes for check in spec.checks(dtype)]
        if self.options.sizes:
            self.state.size_names.update(template_size_names(spec))
        if not catalogue.is_bundled(spec.path):
            self.state.spec_sources[spec.op] = str(spec.path).removeprefix(f"{Path.cwd()}/")

    def own_share(self, checks: Iterable[str]) -> set[str]:
        """This shard's part of the run's `checks`, which are named op/dtype/check."""
        names = set(checks)
        if self.options.shard:
            self.state.checks |= names
        return in_shard(names, self.options.shard)

    def _split(self) -> Split | None:
        if not self.options.shard or not self.state.checks:
            return None
        index, total = self.options.shard
        return Split([sorted(in_shard(self.state.checks, (each, total))) for each in range(1, total + 1)], [index])

    def add_error(self, error: UsageError) -> None:
        self.state.errors.append(str(error))
        if isinstance(error, SpecError):
            file = Path(error.file)
            op = (sniff(file).op or file.stem).replace("/", "_")
            self.state.broken.setdefault(op, (family_of(file), str(error)))
            self.state.spec_sources.setdefault(op, known_files.shown(file))

    def owe(self, backend: str, group: Group) -> Job:
        """Enters a check as not_run, so that it cannot go missing."""
        spec, info, options = group.spec, self.state.backends[backend].info, self.options
        record = Record(backend, spec.op, group.dtype, group.check, "not_run", family=spec.family, device=info.device)
        record.message = "the run stopped early"
        self.state.records[record.id] = record
        return record, Task(info.source, str(spec.path), group.dtype, group.check, options.settings, options.case)

    def check(self, worker: Worker, owed: Record, task: Task, spare: Callable[[], Worker] | None = None) -> Record:
        """Has `worker` make one check, and enters its record. Raises Stopped.

        If `worker` is this process, `spare` gives another for when a case has left the device unusable.
        """
        key = (owed.backend, owed.op, owed.dtype, owed.check)
        entries = tuple(entry for entry in self.state.backends[owed.backend].known if entry.matches(*key))
        task, cover = replace(task, known=entries), KnownCover(entries, owed.id)
        outcome = relay(worker, spare, owed, task, cover)
        if isinstance(outcome, Refused):
            self.state.errors.append(outcome.message)
            record, cases = replace(owed, message=outcome.message.splitlines()[0]), []
        else:
            record, cases = replace(outcome.record, family=owed.family), outcome.ran
        record, used = known.conclude(record, cases, entries, cover.confirmed if self.options.whole_checks else None)
        self.state.used.update(entry.place for entry in used)
        self.state.records[record.id] = record
        if task.only and record.message == NO_CASE:
            del self.state.records[record.id]  # None of its cases was asked for.
        return record

    def environment(self) -> Environment:
        options, state = self.options, self.state
        remaining = [
            name for name in CLASSES if name in (options.classes or CLASSES) and name not in options.skip_classes
        ]
        stated = {
            "strict": options.strict,
            "all_cases": options.all_cases,
            "max_elements": options.max_elements != MAX_ELEMENTS and options.max_elements,
            "case": options.case,
            "classes": remaining if len(remaining) < len(CLASSES) else [],
            "failed": options.failed is not None,
            "interpret_triton": options.interpret_triton,
            "effort": options.effort != "normal" and options.effort,
            "sizes": [dict(sizes) for sizes in options.sizes],
            "device": options.device,
            "timeout": options.timeout != TIMEOUT and (f"{options.timeout:g}" if options.timeout < math.inf else "0"),
        }
        return Environment(
            seed=options.seed,
            command=self._command,
            started=self._started.isoformat(timespec="seconds"),
            platform=f"{platform.system()} {platform.release()} {platform.machine()}",
            versions=dict(_versions()),
            backends={name: each.info for name, each in sorted(state.backends.items())},
            spec_sources=dict(sorted(state.spec_sources.items())),
            shards=[options.shard] if options.shard else [],
            options={name: value for name, value in stated.items() if value},
            split=self._split(),
            known_files=list(options.known),
        )

    def results(self) -> Results:
        options, state = self.options, self.state
        # The first shard alone holds these, so that a merge has each once. Every shard has their messages.
        broken = state.broken.items() if not options.shard or options.shard[0] == 1 else ()
        spec_errors = [
            Record(name, op, _ANY_DTYPE, "output", "spec_error", family=family, device=each.info.device, message=why)
            for op, (family, why) in broken
            for name, each in state.backends.items()
        ]
        records = dict(state.records)
        if options.whole_checks:
            for name, each in state.backends.items():
                records |= stale_records(each.known, name, state.possible, state.records)
        return Results(
            environment=self.environment(),
            results=in_order([*records.values(), *spec_errors]),
            errors=list(dict.fromkeys([*state.errors, *unknown_sizes(state, options), *near_misses(state, options)])),
            warnings=list(dict.fromkeys([*state.warnings, *unused(state, options)])),
        )


@cache
def _versions() -> dict[str, str]:
    return {"python": platform.python_version(), **{name: version(name) for name in _PACKAGES}}
