"""pytest's nodes: a spec file holds one item for each backend, dtype and check."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from optest.errors import SpecError
from optest.plugin.checking import Checking
from optest.report.causes import Finding, describe, findings_of
from optest.report.text import counted
from optest.results import Environment, Record
from optest.runner import plan
from optest.runner.ledger import Job
from optest.spec import catalogue
from optest.spec.loader import load_spec
from optest.spec.model import OpSpec

_FAILURES_SHOWN = 3


class SpecFile(pytest.File):
    def __init__(self, *, checking: Checking, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._checking = checking

    def collect(self) -> Iterator[pytest.Item]:
        checking, ledger = self._checking, self._checking.ledger
        executor = checking.executor
        try:
            spec = self._load()
        except SpecError as error:
            ledger.add_error(error)
        else:
            executor.specs[str(spec.path)] = spec
            for group in plan.selected([spec], ledger.options):
                for backend in ledger.state.backends:
                    name = f"{backend}/{group.name}"
                    yield CheckItem.from_parent(self, name=name, checking=checking, backend=backend, group=group)
        # Items, because an error in collection would keep the other specs from running.
        for number, message in enumerate(checking.untold_errors(), 1):
            yield BadInput.from_parent(self, name=f"bad-input-{number}", message=message)

    def _load(self) -> OpSpec:
        checking = self._checking
        spec = load_spec(checking.relative(self.path), checking.ledger.options.max_elements)
        first = checking.specs.setdefault(spec.op, spec)
        if catalogue.is_bundled(first.path) or first.path == spec.path:
            checking.specs[spec.op] = spec
            checking.ledger.add_spec(spec)
        elif first is not spec and not catalogue.is_bundled(spec.path):
            # The catalogue refuses two specs for one op, in the words that `optest run` uses.
            raise catalogue.select([str(first.path), str(spec.path)], checking.ledger.options.max_elements)[1][0]
        return spec


class _Failed(Exception):
    pass


class _Item(pytest.Item):
    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        # A string: pytest takes a tenth of a second over each traceback.
        return str(excinfo.value) if isinstance(excinfo.value, _Failed) else super().repr_failure(excinfo, style)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name


class BadInput(_Item):
    def __init__(self, *, message: str, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._message = message

    def runtest(self) -> None:
        raise _Failed(self._message)


class CheckItem(_Item):
    job: Job

    def __init__(self, *, checking: Checking, backend: str, group: plan.Group, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._checking, self.backend, self.group = checking, backend, group

    def runtest(self) -> None:
        record = self._checking.check(self.job)
        if record.id not in self._checking.ledger.state.records:
            raise pytest.skip.Exception("no case matches --optest-case", _use_item_location=True)
        if record.status == "unsupported":
            raise pytest.skip.Exception(f"unsupported: {record.message}", _use_item_location=True)
        if record.status == "known":
            pytest.xfail("; ".join(dict.fromkeys(failure.known for failure in record.failures)))
        if record.status != "passed":
            raise _Failed(explain(record, self._checking.ledger.environment()))


def explain(record: Record, environment: Environment) -> str:
    new: list[Finding] = [finding for finding in findings_of(record) if not finding.known]
    texts = [describe(environment, finding) for finding in new[:_FAILURES_SHOWN]]
    if len(new) > _FAILURES_SHOWN:
        texts.append(f"and {counted(len(new) - _FAILURES_SHOWN, 'more failing case')}")
    return "\n".join(texts) or f"{record.status.replace('_', ' ')}: {record.message}"


def keep_shard(items: list[pytest.Item], checking: Checking) -> None:
    """Drops the checks of other shards, and those of a bundled spec that the project's own replaces."""
    checks = [item for item in items if isinstance(item, CheckItem)]
    wanted = {item for item in checks if checking.specs[item.group.spec.op].path == item.group.spec.path}
    ours = checking.ledger.own_share(item.group.name for item in wanted)
    if dropped := {item for item in checks if item not in wanted or item.group.name not in ours}:
        items[:] = [item for item in items if item not in dropped]
        checks[0].config.hook.pytest_deselected(items=[item for item in checks if item in dropped])
    # Specs that offer nothing make a run that checked nothing. Specs that -k leaves out do not.
    checking.news.has_specs = bool(checking.specs) and not checks


def owe(items: list[pytest.Item], checking: Checking) -> None:
    """Enters each selected check as not_run, in the news that the first report will carry."""
    news = checking.news
    for item in items:
        if isinstance(item, CheckItem):
            item.job = checking.ledger.owe(item.backend, item.group)
            news.owed[item.nodeid] = item.job[0].id
    news.has_specs = news.has_specs or any(isinstance(item, _Item) for item in items)
    if news.has_specs:
        news.state.absorb(checking.ledger.state)
    else:
        news.case_file = ""
