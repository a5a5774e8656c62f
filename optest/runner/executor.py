"""Loads backends and runs checks in this process."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from traceback import format_exc

from optest import triton
from optest.backend import Backend
from optest.backend.discovery import load_backend
from optest.errors import UsageError
from optest.harness.attempts import is_healthy
from optest.harness.check import advance
from optest.harness.progress import Paused, case_of
from optest.known import files as known_files
from optest.known.conditions import applicable
from optest.known.entries import WAIVED
from optest.known.matching import KnownCover
from optest.results import BackendInfo
from optest.runner.messages import Checked, Died, Load, Loaded, Refused, Reply, Request, Task
from optest.spec.loader import load_spec
from optest.spec.model import OpSpec
from optest.triton.work import LIMITS

_SPECS_KEPT = 4
"""The checks of one spec come in a row."""


class Executor:
    position = ""

    def __init__(
        self, backends: Mapping[str, Backend] | None = None, on_case: Callable[[str], None] = lambda name: None
    ) -> None:
        self.backends = dict(backends or {})
        """By source."""
        self.specs: dict[str, OpSpec] = {}
        """Those that are loaded already, by file."""
        self.spoilt_by = ""
        """The id of the case that left a device unusable in this process."""
        self._on_case = on_case
        self._load_spec = lru_cache(_SPECS_KEPT)(load_spec)

    def ask(self, request: Request) -> Reply:
        try:
            if request.settings.interpret_triton:
                triton.interpret_triton()
            if request.source not in self.backends:
                self.backends[request.source] = load_backend(request.source)
            if isinstance(request, Load):
                return describe(self.backends[request.source], request)
            spec = self.specs.get(request.spec) or self._load_spec(request.spec, request.settings.max_elements)
            return self._check(spec, request)
        except UsageError as error:
            return Refused(str(error))

    def close(self) -> None:
        pass

    def _check(self, spec: OpSpec, task: Task) -> Reply:
        backend = self.backends[task.source]
        steps: list[str] = []

        def on_step(name: str) -> None:
            steps.append(name)
            self._on_case(name)

        identity = f"{backend.name}/{spec.op}/{task.dtype}/{task.check}"
        cover = KnownCover(task.known, identity)
        try:
            progress = advance(
                *(spec, backend, task.dtype, task.check, task.settings),
                only=task.only,
                on_case=on_step,
                cover=cover,
                start=task.start,
                losses=task.losses,
                replaceable=task.replaceable,
            )
            reply = Checked(progress, progress.healthy, sorted(cover.confirmed))
        except Paused as pause:
            reply = Checked(pause.progress, pause.healthy, sorted(cover.confirmed), False, pause.loss)
        except SystemExit as error:
            return Died("crash", f"the kernel called exit({error.code!r})", steps[-1] if steps else "", len(steps))
        except UsageError:
            raise
        except Exception:
            return Refused(f"optest itself failed on {task.spec}:\n{format_exc().strip()}")
        if not reply.healthy:
            self.spoilt_by = f"{identity}/{case_of(steps[-1])}"
        return reply

    def can_run(self, task: Task) -> bool:
        """False if an earlier case has spoilt this process for the task's backend."""
        backend = self.backends.get(task.source)
        # Backends on one GPU share its context, and one that cannot say how it is must be taken to be spoilt too.
        on_cpu = backend is not None and backend._arrays.device == "cpu"
        return not self.spoilt_by or (backend is not None and is_healthy(backend) and bool(on_cpu or backend._healthy))


def describe(backend: Backend, request: Load) -> Loaded:
    own, errors = known_files.read_all([backend._known] if backend._known else [])
    versions = {str(name): str(number) for name, number in backend._versions.items()}
    device = str(backend._arrays.device)
    # An entry for another backend is kept, to be reported if it matches nothing, but is not counted as this one's.
    entries = [*own, *request.known]
    known = applicable(entries, versions, device, request.settings.strict)
    ours = applicable(
        [each for each in entries if each.matches(backend.name)], versions, device, request.settings.strict
    )
    info = BackendInfo(
        request.source, device, versions, _limits(backend, request), known_out_of_range=ours.out_of_range
    )
    info.waived = {entry.needs[0]: entry.reason for entry in ours.entries if entry.kind == WAIVED}
    warnings = [ours.warning(backend.name)] if ours.out_of_range else []
    return Loaded(backend.name, info, sorted({*backend._forward, *backend._backward}), known.entries, errors, warnings)


def _limits(backend: Backend, request: Load) -> str:
    limits = (
        (backend._limits.max_elements, "elements in a generated case"),
        (backend._limits.max_signatures, "combinations of shapes and attrs in a check, beside the declared cases"),
    )
    stated = [f"at most {most:,} {what}" for most, what in limits if most is not None]
    stated += [LIMITS] * triton.interpreting()
    return "" if request.settings.all_cases else "; ".join(stated)
