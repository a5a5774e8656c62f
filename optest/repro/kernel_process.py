"""Runs a kernel in a child process, which is replaced whenever the kernel kills it or hangs."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from optest import triton
from optest.backend import Backend
from optest.backend.access import Access
from optest.backend.arrays import Arrays
from optest.backend.discovery import load_backend
from optest.backend.registry import find_access, find_requirement
from optest.errors import UsageError
from optest.harness.attempts import is_healthy
from optest.harness.calls import missing_kernel
from optest.harness.check import run_check
from optest.harness.progress import case_of
from optest.harness.settings import Settings
from optest.isolation.messages import Died
from optest.isolation.process import LOAD_SECONDS, IsolatedService
from optest.oracle.verdict import Mismatch
from optest.reference import Rejected
from optest.repro.rerun import Question, Rerun, examine
from optest.results import Check
from optest.spec.loader import load_spec
from optest.spec.model import OpSpec
from optest.spec.requirement import Requirement


@dataclass(frozen=True)
class Setup:
    source: str
    spec: Path
    dtype: str
    check: Check
    settings: Settings


@dataclass(frozen=True)
class Loaded:
    name: str
    missing: str
    """Why the backend cannot run the check, if it cannot."""
    native: bool
    """Its kernels take another library's arrays."""
    requirement: Requirement | None
    access: Access


@dataclass(frozen=True)
class InTurn:
    """A request for one case as a run reaches it: after those before it, in one process."""

    case: str
    later: frozenset[str]


@dataclass(frozen=True)
class _Load:
    setup: Setup
    silent: bool


class KernelProcess:
    setup: Setup
    """What was loaded last."""

    def __init__(self, variables: Mapping[str, str], timeout: float) -> None:
        self.timeout = timeout
        self._service = IsolatedService(f"{__name__}:Service", variables)
        self._has_died = False
        self.latest_case = ""
        """The last case that an InTurn request started."""

    def load(self, setup: Setup) -> Loaded:
        """Takes a new worker. Raises UsageError if the backend cannot be had."""
        self.setup = setup
        self._service.replace_worker()
        # A crashing kernel's last words are shown once, and not for each smaller case.
        outcome = self._service.ask(_Load(setup, silent=self._has_died), max(self.timeout, LOAD_SECONDS))
        if isinstance(outcome, Died):
            raise UsageError(f"The backend {setup.source} cannot be loaded: {outcome.message}")
        loaded: Loaded = _unless_error(outcome.reply)
        return loaded

    def ask(self, request: Question | InTurn, timeout: float | None = None) -> Rerun:
        if self._service.worker_is_new:
            self.load(self.setup)
        outcome = self._service.ask(request, min(self.timeout, timeout or self.timeout))
        self.latest_case = outcome.case or self.latest_case
        if isinstance(outcome, Died):
            self._has_died = True
            return Rerun(Mismatch(outcome.reason, outcome.message))
        rerun: Rerun = _unless_error(outcome.reply)
        return rerun

    def close(self) -> None:
        self._service.close()


def _unless_error(reply: Any) -> Any:
    if isinstance(reply, UsageError):
        raise reply
    return reply


class Service:
    """Runs in the worker, whose first request is a _Load."""

    def __init__(self, on_case: Callable[[str], None]) -> None:
        self._on_case = on_case

    def __call__(self, request: _Load | Question | InTurn) -> tuple[Loaded | Rerun | UsageError, bool]:
        try:
            if isinstance(request, _Load):
                return self._load(request), True
            outcome = _answer(self._spec, self._backend, self._setup, request, self._on_case)
        except UsageError as error:
            return error, False
        return outcome, (outcome.passed and self._setup.check != "error") or is_healthy(self._backend)

    def _load(self, request: _Load) -> Loaded:
        if request.silent:
            with open(os.devnull, "wb") as nowhere:
                os.dup2(nowhere.fileno(), 1)
                os.dup2(nowhere.fileno(), 2)
        setup = self._setup = request.setup
        if setup.settings.interpret_triton:
            triton.interpret_triton()
        spec = self._spec = load_spec(setup.spec, setup.settings.max_elements)
        backend = self._backend = load_backend(setup.source)
        missing = missing_kernel(backend, spec.op, setup.dtype, backward=setup.check == "grad")
        requirement = find_requirement(backend, spec.op, setup.dtype, backward=setup.check == "grad")
        access = find_access(backend, spec.op, setup.dtype, backward=setup.check == "grad")
        return Loaded(backend.name, missing, type(backend._arrays) is not Arrays, requirement, access)


def _answer(
    spec: OpSpec, backend: Backend, setup: Setup, request: Question | InTurn, on_case: Callable[[str], None]
) -> Rerun:
    if isinstance(request, InTurn):
        record = run_check(
            spec,
            backend,
            setup.dtype,
            setup.check,
            setup.settings,
            skip=request.later,
            on_case=lambda step: on_case(case_of(step)),
        )
        own = (each for each in record.failures if each.id == f"{record.id}/{request.case}")
        return Rerun(next((Mismatch(each.reason, each.message) for each in own), None))
    try:
        return examine(spec, backend, request)
    except Rejected as error:
        return Rerun(no_verdict=f"the reference rejects it: {error}")
