"""Gathers what a run learns, and makes Results of it. `optest run` and pytest both fill one."""

import os
import platform
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

from msgspec.structs import replace

from optest.backend import discovery
from optest.errors import SpecError, UsageError
from optest.harness import known, known_files
from optest.harness.known import Entry
from optest.harness.known_patterns import compiled
from optest.report.order import in_order
from optest.results import Check, Environment, Failure, Record, Results
from optest.runner.messages import Checked, Died, Load, Loaded, Refused, Reply
from optest.runner.options import Options
from optest.spec import catalogue
from optest.spec.limits import MAX_ELEMENTS
from optest.spec.loader import family_of
from optest.spec.model import OpSpec
from optest.spec.sniff import sniff

ANY_DTYPE = "any"
"""The dtype in the record of a spec too broken to name its own."""

_PACKAGES = ("optest", "numpy", "scipy", "ml_dtypes")


class Ledger:
    def __init__(self, options: Options, command: str) -> None:
        self.options = options
        self.entries, self.errors = known_files.read_all(options.known)
        self.warnings: list[str] = []
        self.backends: dict[str, Loaded] = {}
        self.records: dict[str, Record] = {}
        self.used: set[str] = set()
        """The places of the known failures that matched a case."""
        self.possible: dict[str, list[tuple[str, Check]]] = {}
        """Every dtype and check of each op whose spec is loaded, selected or not."""
        self.spec_sources: dict[str, str] = {}
        self._broken: dict[str, SpecError] = {}
        self._command, self._started = command, datetime.now(UTC).isoformat(timespec="seconds")

    def request(self, source: str) -> Load:
        return Load(source, self.options.settings, self.entries)

    def add_backend(self, source: str, reply: Reply) -> None:
        if isinstance(reply, Died):
            self.errors.append(f"The backend {source} cannot be loaded: {reply.message}")
        elif isinstance(reply, Refused):
            self.errors.append(reply.message)
        elif isinstance(reply, Loaded):
            first = self.backends.setdefault(reply.name, reply).info.source
            if first == reply.info.source:
                self.errors += reply.errors
            else:
                self.errors.append(f"The backends {first} and {source} are both called {reply.name!r}. Rename one.")

    def add_spec(self, spec: OpSpec) -> None:
        self.possible[spec.op] = [(dtype, check) for dtype in spec.dtypes for check in spec.checks(dtype)]
        if not catalogue.is_bundled(spec.path):
            self.spec_sources[spec.op] = str(spec.path).removeprefix(f"{Path.cwd()}/")

    def add_error(self, error: UsageError) -> None:
        self.errors.append(str(error))
        if isinstance(error, SpecError):
            file = Path(error.file)
            self._broken.setdefault((sniff(file).op or file.stem).replace("/", "_"), error)

    def not_run(self, backend: str, spec: OpSpec, dtype: str, check: Check, why: str) -> Record:
        device = self.backends[backend].info.device
        return Record(backend, spec.op, dtype, check, "not_run", family=spec.family, device=device, message=why)

    def settle(self, planned: Record, reply: Reply) -> Record:
        """The record that `reply` makes of a check, known failures and all."""
        cases: list[str] = []
        if isinstance(reply, Checked):
            record, cases = replace(reply.record, family=planned.family), reply.cases
        elif isinstance(reply, Died):
            record = crashed(planned, reply)
        else:
            assert isinstance(reply, Refused)
            self.errors.append(reply.message)
            record = replace(planned, message=reply.message)
        entries = self.backends[planned.backend].known
        record, used = known.apply(record, cases, entries, whole=self.options.case is None)
        self.used.update(entry.place for entry in used)
        return record

    def results(self) -> Results:
        options = self.options
        stated = {
            "strict": options.strict,
            "all_cases": options.all_cases,
            "max_elements": options.max_elements != MAX_ELEMENTS and options.max_elements,
            "case": options.case,
            "device": options.device,
        }
        environment = Environment(
            seed=options.seed,
            command=self._command,
            started=self._started,
            platform=f"{platform.system()} {platform.release()} {platform.machine()}",
            versions={"python": platform.python_version(), **{name: version(name) for name in _PACKAGES}},
            backends={name: each.info for name, each in sorted(self.backends.items())},
            spec_sources=dict(sorted(self.spec_sources.items())),
            shards=[options.shard] if options.shard else [],
            options={name: value for name, value in stated.items() if value},
        )
        return Results(
            environment=environment,
            results=in_order([*self.records.values(), *self._spec_errors()]),
            errors=list(dict.fromkeys(self.errors)),
            warnings=list(dict.fromkeys([*self.warnings, *self._doubts()])),
        )

    def _spec_errors(self) -> Iterator[Record]:
        # One shard holds them, so that a merge has each once. Every shard has the message.
        if not self.options.shard or self.options.shard[0] == 1:
            for op, error in self._broken.items():
                family = family_of(Path(error.file))
                for name in self.backends:
                    yield Record(name, op, ANY_DTYPE, "output", "spec_error", family=family, message=str(error))

    def _doubts(self) -> Iterator[str]:
        files = (path for path in catalogue.PROJECT_FOLDER.rglob("*.y*ml") if not catalogue.is_bundled(path))
        ops = {*catalogue.bundled(), *self.possible, *self._broken, *(each.op for each in self.records.values())}
        ops.update(sniff(path).op for path in files if os.path.isfile(path))
        for each in self.backends.values():
            yield from discovery.misspelt_ops(each.name, each.ops, sorted(ops))
        if self.options.case is None:
            for entry in dict.fromkeys(entry for each in self.backends.values() for entry in each.known):
                if entry.place not in self.used and self._had_its_chance(entry, ops):
                    yield f"{entry.place}: This known failure matches no case: {', '.join(entry.cases)}"

    def _had_its_chance(self, entry: Entry, ops: Iterable[str]) -> bool:
        """Whether the run finished every check in which `entry` could have matched."""
        named = [op for op in ops if any(compiled(pattern)[1].fullmatch(op) for pattern in entry.cases)]
        backends = [name for name, each in self.backends.items() if entry in each.known and entry.matches(name)]
        if not named:
            return True
        if not backends:
            return not any(map(entry.matches, discovery.installed()))
        if any(op not in self.possible for op in named):
            return False
        keys = ((name, op, *rest) for name in backends for op in named for rest in self.possible[op])
        records = [self.records.get("/".join(key)) for key in keys if entry.matches(*key)]
        finished = ("passed", "failed", "known", "unsupported")
        return all(each and each.status in finished and not each.cases_left_out for each in records)


def crashed(planned: Record, death: Died) -> Record:
    failure = Failure(f"{planned.id}/{death.case}".removesuffix("/"), death.reason, death.message)
    when = f"in the case {death.case}; the other cases have no verdict" if death.case else "outside any known case"
    message = f"{death.message.splitlines()[0]}, {when}"
    return replace(planned, status="crashed", cases_run=death.cases_run, failures=[failure], message=message)
