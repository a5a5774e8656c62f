"""The side of the plugin that collects specs and runs kernels: pytest's own process, or an xdist worker."""

import os
import warnings
from collections.abc import Collection
from functools import cached_property
from pathlib import Path
from threading import Event

import pytest
from threadpoolctl import ThreadpoolController

from optest.backend import Backend
from optest.errors import UsageError
from optest.harness.attempts import is_healthy
from optest.harness.settings import Settings
from optest.isolation.current_case import CurrentCase
from optest.known import entries as known
from optest.known.entries import Entry
from optest.plugin.shared import News, given, open_ledger
from optest.results import Record
from optest.runner import machine
from optest.runner.executor import Executor, describe
from optest.runner.ledger import Job
from optest.runner.messages import Loaded, Worker, encode
from optest.spec.model import OpSpec


class Checking:
    """Also the harness's Session, for OpTest."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self.ledger = open_ledger(config)
        self.specs: dict[str, OpSpec] = {}
        self.news = News()
        self._current_case: CurrentCase | None = None
        self._described: dict[Backend, Loaded] = {}
        self._errors_told = 0
        self._user_set_threads = "OMP_NUM_THREADS" in os.environ
        self._prepare_process()

    def _prepare_process(self) -> None:
        device = self.ledger.options.device
        variables = {"OPTEST_DEVICE": device} if device else {}
        if worker := getattr(self._config, "workerinput", None):
            number = worker["workerid"].removeprefix("gw")
            variables = machine.variables(int(number) if number.isdecimal() else 0, worker["workercount"], device)
            self._current_case = CurrentCase.create()
            self._config.add_cleanup(self._current_case.remove)
            self.news.case_file = self._current_case.path
        patch = pytest.MonkeyPatch()
        self._config.add_cleanup(patch.undo)
        for name, value in variables.items():
            patch.setenv(name, value)

    @cached_property
    def executor(self) -> Executor:
        """Asking for it loads the run's backends."""
        executor = Executor(on_case=self._current_case.set) if self._current_case else Executor()
        with warnings.catch_warnings(action="ignore"):
            for source in self.ledger.options.backends:
                self.ledger.add_backend(source, executor.ask(self.ledger.request(source)))
        return executor

    @cached_property
    def _process(self) -> Worker:
        from optest.runner.process import LocalWorker

        folder = str(self._config.invocation_params.dir)
        worker = LocalWorker(machine.threads(), self.ledger.options.timeout, Event(), folder=folder)
        self._config.add_cleanup(worker.close)
        return worker

    @cached_property
    def _libraries(self) -> ThreadpoolController:
        return ThreadpoolController()

    def untold_errors(self) -> list[str]:
        errors, self._errors_told = self.ledger.state.errors[self._errors_told :], len(self.ledger.state.errors)
        return errors

    def relative(self, path: Path) -> Path:
        folder = self._config.invocation_params.dir
        return path.relative_to(folder) if path.is_relative_to(folder) else path

    def check(self, job: Job) -> Record:
        owed, task = job
        state = self.ledger.state
        if self._current_case:
            self._current_case.clear()
        threads = None if self._user_set_threads else 1
        # A project's `filterwarnings = error` must not turn a kernel's warning into its failure.
        with warnings.catch_warnings(action="ignore"), self._libraries.limit(limits=threads):
            record = self.ledger.check(self._worker_for(owed), owed, task, spare=lambda: self._process)
        self.news.settled[owed.id] = state.records.get(owed.id)
        self.news.state.used, state.used = state.used, set()
        self.news.state.errors += self.untold_errors()
        return record

    def _worker_for(self, owed: Record) -> Worker:
        entries = self.ledger.state.backends[owed.backend].known
        fatal = (entry for entry in entries if entry.run and known.FATAL.intersection(entry.fails_with))
        may_die = any(entry.matches(owed.backend, owed.op, owed.dtype, owed.check) for entry in fatal)
        return self._process if may_die or given(self._config)["timeout"] else self.executor

    def drain(self) -> str:
        """What has happened since the last report, if anything."""
        news, self.news = self.news, News()
        return encode(news) if news != self.news else ""

    @property
    def settings(self) -> Settings:
        return self.ledger.options.settings

    def backends(self) -> list[Backend]:
        loaded, state = self.executor.backends, self.ledger.state
        if len(state.backends) < max(1, len(self.ledger.options.backends)):
            self.news.state.errors += state.errors
            raise UsageError("\n".join(state.errors))
        return [loaded[each.info.source] for each in state.backends.values()]

    def known(self, backend: Backend) -> list[Entry]:
        if backend not in self._described:
            ours = self.ledger.state.backends.get(backend.name)
            loaded = describe(backend, self.ledger.request(ours.info.source if ours else ""))
            self._described[backend] = self.news.state.backends[backend.name] = loaded
            self.news.state.errors += [*loaded.errors, *self.ledger.state.errors]
        return self._described[backend].known

    def submit(self, backend: Backend, record: Record, cases: Collection[str]) -> Record:
        record, used = known.conclude(record, cases, self.known(backend))
        self.news.state.used.update(entry.place for entry in used)
        self.news.submitted.append(record)
        if record.failures and not is_healthy(backend):
            self.executor.spoilt_by = record.failures[0].id
        return record
