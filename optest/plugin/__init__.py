"""The pytest plugin. It loads in every pytest run of the environment, so the real work is imported on first use."""

from collections.abc import Generator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from optest.api import session as api_session

if TYPE_CHECKING:
    from optest.plugin.checking import Checking
    from optest.plugin.claiming import Claims
    from optest.plugin.reporting import Reporting

ATTRIBUTE = "optest"
"""Of a test's report: one JSON string, which xdist carries as it is."""
_PASSED_OVER = "optest_passed_over"
"""Of an xdist worker's output."""


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("optest", "op conformance")
    repeatable, switch = {"action": "append"}, {"action": "store_true", "default": None}
    for name, destination, manner, text in (
        ("backend", "backends", repeatable, "A name, file.py[:name] or package.module[:name]. Default: numpy."),
        ("dtype", "dtypes", repeatable, "Only this dtype."),
        ("check", "checks", repeatable, "Only output, grad or error."),
        ("known", "known", repeatable, "A known-failures file, beside the backends' own."),
        ("case", "case", {}, "Only the cases whose names match this glob."),
        ("class", "classes", repeatable, "Only the cases of this class, such as ordinary or size."),
        ("skip-class", "skip_classes", repeatable, "No cases of this class, such as nonfinite or empty."),
        ("seed", "seed", {}, "The seed of the drawn values. Default: 0."),
        ("effort", "effort", {}, "How far the search goes: quick, normal or deep. Default: normal."),
        ("size", "sizes", repeatable, "NAME=N,...: add cases at these sizes."),
        ("strict", "strict", switch, "Fail on conventions, which are otherwise noted."),
        ("all-cases", "all_cases", switch, "Ignore the backends' stated limits."),
        ("max-elements", "max_elements", {}, "Raise the limit on the elements of one case."),
        ("device", "device", {}, "The device of the built-in backends, such as cuda."),
        ("interpret-triton", "interpret_triton", switch, "Run Triton kernels on the CPU, in Triton's interpreter."),
        ("timeout", "timeout", {}, "Run kernels in a worker process, and give each case this many seconds."),
        ("shard", "shard", {}, "I/N: only the Ith of N parts of the specs' checks."),
        ("report", "report", {}, "Write index.html and results.json to this folder."),
        ("markdown", "markdown", {}, "Write a summary in Markdown to this file."),
    ):
        group.addoption(f"--optest-{name}", dest=f"optest_{destination}", help=text, **manner)


def pytest_configure(config: pytest.Config) -> None:
    config.pluginmanager.register(_Hooks(config), "optest-hooks")
    if config.option.optest_interpret_triton:
        from optest import UsageError, interpret_triton

        # Before the test modules import their kernels.
        try:
            interpret_triton()
        except UsageError as error:
            raise pytest.UsageError(str(error)) from None


class _Hooks:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._checking: Checking | None = None
        self._reporting: Reporting | None = None
        self._claims: Claims | None = None
        self._passed_over: set[str] = set()
        api_session.providers.append(self._checker)
        config.add_cleanup(lambda: api_session.providers.remove(self._checker))

    def _checker(self) -> "Checking":
        if self._checking is None:
            from optest.plugin.checking import Checking

            self._checking = Checking(self._config)
        return self._checking

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
        if file_path.suffix.lower() not in (".yaml", ".yml"):
            return None
        from optest.plugin.claiming import Claims

        self._claims = self._claims or Claims(parent.session)
        if not self._claims.is_ours(file_path):
            return None
        from optest.plugin.items import SpecFile

        return SpecFile.from_parent(parent, path=file_path, checking=self._checker())

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        if self._checking:
            from optest.plugin.items import keep_shard

            keep_shard(items, self._checking)

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        if self._claims:
            self._passed_over.update(self._claims.notes())
            if hasattr(self._config, "workeroutput"):
                self._config.workeroutput[_PASSED_OVER] = sorted(self._passed_over)
        if self._checking:
            from optest.plugin.items import owe

            owe(session.items, self._checking)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if self._checking and (news := self._checking.drain()):
            setattr(report, ATTRIBUTE, news)
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if self._reporting is None and hasattr(report, ATTRIBUTE) and not hasattr(self._config, "workerinput"):
            from optest.plugin.reporting import Reporting

            self._reporting = Reporting(self._config)
            self._config.pluginmanager.register(self._reporting, "optest-reporting")
        if self._reporting:
            self._reporting.take(report, getattr(report, ATTRIBUTE, ""))

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        self._passed_over.update(getattr(node, "workeroutput", {}).get(_PASSED_OVER, ()))

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        # Not through `warnings`, which a project's `filterwarnings = error` would turn into a failure.
        for note in sorted(self._passed_over):
            terminalreporter.line(note, yellow=True)
