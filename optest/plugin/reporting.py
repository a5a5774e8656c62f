"""The side of the plugin that gathers the records, writes the report and settles the exit status."""

from io import StringIO
from pathlib import Path
from typing import Any

import pytest
from msgspec.structs import replace

from optest.errors import UsageError
from optest.isolation.current_case import left_behind
from optest.plugin.items import explain
from optest.plugin.shared import News, open_ledger
from optest.report import files, status, terminal
from optest.results import Record, Results
from optest.runner import outputs
from optest.runner.combine import combined
from optest.runner.ledger import crashed
from optest.runner.messages import Died, decode

_OVERRULED = (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED)


class Reporting:
    def __init__(self, config: pytest.Config) -> None:
        self._ledger = open_ledger(config)
        self._owed: dict[str, str] = {}
        self._dropped: set[str] = set()
        self._submitted: list[tuple[str, Record]] = []
        self._case_files: dict[object, str] = {}
        self._has_specs = self._any_passed = False
        self._results: Results | None = None
        self._written = False

    def take(self, report: pytest.TestReport, text: str) -> None:
        self._any_passed = self._any_passed or (report.when == "call" and report.passed)
        news: News = decode(text, News) if text else News()
        state = self._ledger.state
        state.absorb(news.state)
        self._owed.update(news.owed)
        self._has_specs = self._has_specs or news.has_specs
        self._submitted += [(report.nodeid, record) for record in news.submitted]
        if news.case_file:
            self._case_files[getattr(report, "node", None)] = news.case_file
        for name, record in news.settled.items():
            if record:
                state.records[name] = record
            else:
                self._dropped.add(name)
        if report.when == "setup" and not report.passed and report.nodeid in self._owed:
            state.records[self._owed[report.nodeid]].message = f"its setup in pytest {report.outcome}"

    @pytest.hookimpl(optionalhook=True)
    def pytest_handlecrashitem(self, crashitem: str, report: pytest.TestReport) -> None:
        case = left_behind(self._case_files.pop(getattr(report, "node", None), ""))
        if name := self._owed.get(crashitem):
            records = self._ledger.state.records
            records[name] = crashed(records[name], Died("crash", "the xdist worker died", *case))
            report.longrepr = explain(records[name], self._ledger.environment())

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if session.config.getoption("setuponly", False):
            return
        ledger, state = self._ledger, self._ledger.state
        state.records = {name: record for name, record in state.records.items() if name not in self._dropped}
        of_specs = ledger.results()
        for _, record in sorted(self._submitted, key=lambda each: each[0]):
            earlier = state.records.get(record.id)
            state.records[record.id] = combined(earlier, record) if earlier else record
        results = self._results = ledger.results() if self._submitted else of_specs
        try:
            self._written = outputs.write(results, ledger.options)
        except UsageError as error:
            results.errors.append(str(error))
        # An OpTest's failure is its test's to pass on or to expect, so it is pytest's verdict that counts there.
        verdict = status.exit_status(replace(of_specs, errors=results.errors))
        if verdict == status.NOTHING_CHECKED:
            is_idle = status.exit_status(results) == verdict and (self._has_specs or not self._any_passed)
            verdict = verdict if is_idle and session.exitstatus == pytest.ExitCode.OK else status.SUCCESS
        if verdict != status.SUCCESS and session.exitstatus in _OVERRULED:
            session.exitstatus = verdict

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._results is None:
            return
        text = StringIO()
        terminal.print_summary(self._results, text)
        terminalreporter.section("optest")
        if self._written and (folder := self._ledger.options.report):
            terminalreporter.line(f"Report: {Path(folder, files.PAGE_FILE)}")
        terminalreporter.write(text.getvalue())
