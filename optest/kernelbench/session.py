"""Checks one solution against one problem."""

import re
import shlex
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from threading import Event
from typing import Any

import msgspec

from optest.backend import Backend
from optest.backend.arrays import Arrays
from optest.backend.precision import read_precision
from optest.dtypes import TF32, Array
from optest.errors import UsageError
from optest.functions.binding import check_same_state, state_of
from optest.functions.example import ExampleCall, Random
from optest.functions.specs import plain_spec, with_search
from optest.isolation.messages import Died, Stopped
from optest.kernelbench.footprint import refuse_if_too_large
from optest.kernelbench.messages import Setup
from optest.kernelbench.problem import Problem
from optest.kernelbench.solution import Solution
from optest.kernelbench.source import Size, Source
from optest.kernelbench.variations import Variations
from optest.reference.torch_modes import Watching
from optest.reference.torch_steps import step_of
from optest.results import Results
from optest.runner.executor import Executor
from optest.runner.ledger import Ledger
from optest.runner.messages import Reply, Request
from optest.runner.options import Options
from optest.runner.plan import Group
from optest.spec.model import OpSpec

_ONE_SHAPE = "contiguous and finite"


@dataclass(frozen=True)
class Job:
    problem: str
    solution: str
    sizes: Mapping[str, Size]
    options: Options
    any_shape: bool = False
    compute: str | None = None
    """The format to which the solution may round its operands."""
    words: Sequence[str] = ()
    """The command line."""


def run(job: Job, stop: Event) -> Results:
    """Raises UsageError."""
    options, source = job.options, Source(job.problem, job.sizes)
    if len(options.dtypes) > 1:
        raise UsageError("optest check takes one --dtype.")
    precision = {"compute": job.compute} if job.compute else None
    declared = read_precision(precision)
    Source(job.solution).parse()
    refuse_if_too_large(source, options.max_elements)
    problem = Problem(source, options.seed, next(iter(options.dtypes), None))
    ledger = Ledger(replace(options, backends=()), shlex.join(job.words))
    example, spec = _spec(problem, ledger.state.warnings)
    setup = Setup(
        *(source, replace(source, path=job.solution), problem.seed, problem.dtype, options.device),
        interpret_triton=options.interpret_triton,
        allows_tf32=bool(declared and declared.compute and declared.compute.eps >= TF32.eps),
        training=problem.model.training,
        binding=replace(example.binding, arrays={}),
    )
    with closing(Solution(options.timeout, stop)) as solution:
        try:
            ready = solution.load(setup)
        except Stopped:
            raise KeyboardInterrupt from None
        check_same_state({name: tuple(x.shape) for name, x in state_of(problem.model).items()}, ready.state)
        spec = _with_cases(job, problem, example, spec, ledger.state.warnings)
        backend = Backend(
            _name(job.solution),
            arrays=Arrays(ready.device),
            versions=ready.versions,
            requires=None if job.any_shape else _ONE_SHAPE,
            precision=precision,
        )

        @backend.kernel(spec.op)
        def kernel(*inputs: Array, **attrs: Any) -> Any:
            return solution.call([each.name for each in spec.inputs], inputs)

        _check(ledger, _Executor(backend, spec, solution), Group(spec, spec.dtypes[0], "output"))
        if (own := _computing_ops(problem, example)) and own <= {_plain(op) for op in solution.ops or ()}:
            listed = ", ".join(sorted(own))
            ledger.state.warnings.append(f"The solution calls all of the reference's own ops in torch ({listed}).")
    for record in ledger.state.records.values():
        record.rerun = shlex.join(job.words)
    return ledger.results()


def _name(path: str) -> str:
    return re.sub(r"[^\w.-]+", "_", Path(path).stem)


def _spec(problem: Problem, warnings: list[str]) -> tuple[ExampleCall, OpSpec]:
    example = ExampleCall(problem.binding())
    if example.binding.library != "torch":
        raise UsageError("get_inputs() must return torch tensors.")
    try:
        return example, plain_spec(_name(problem.source.path), problem.model, example, [example.dtype])
    except Random:
        if not problem.model.training:
            raise
    warnings.append("The model draws random numbers in training mode, so both models are checked in eval mode.")
    problem.model.eval()
    return _spec(problem, warnings)


def _with_cases(job: Job, problem: Problem, example: ExampleCall, spec: OpSpec, warnings: list[str]) -> OpSpec:
    variations = Variations(problem, example, spec)
    cases = list(variations.cases(job.options.effort))
    if variations.dropped:
        warnings.append(
            f"The model has no finite answer in these cases, so they are left out: {', '.join(variations.dropped)}."
        )
    if not job.any_shape:
        return replace(spec, cases=(*spec.cases, *cases), generates=False)
    described = with_search(spec, problem.model, example)
    warnings += described.warnings
    first, *drawn = described.spec.cases
    return replace(described.spec, cases=(first, *(replace(case, sizes=first.sizes) for case in cases), *drawn))


class _Executor(Executor):
    """Runs the harness here, and tells it how the solution's process died."""

    def __init__(self, backend: Backend, spec: OpSpec, solution: Solution) -> None:
        super().__init__({"": backend})
        self.specs, self._solution = {str(spec.path): spec}, solution

    def ask(self, request: Request) -> Reply:
        # Only the solution's process needs the interpreter.
        reply = super().ask(
            msgspec.structs.replace(request, settings=replace(request.settings, interpret_triton=False))
        )
        if isinstance(reply, Died) and (death := self._solution.death):
            hint = " (--timeout)" if death.reason == "timeout" else ""
            return msgspec.structs.replace(reply, reason=death.reason, message=death.message + hint)
        return reply


def _check(ledger: Ledger, executor: Executor, group: Group) -> None:
    ledger.add_backend("", executor.ask(ledger.request("")))
    # An interrupted check stays in the report as not run.
    with suppress(KeyboardInterrupt):
        ledger.check(executor, *ledger.owe(executor.backends[""].name, group))


class _Ops(Watching):
    def __init__(self) -> None:
        super().__init__()
        self.names: set[str] = set()

    def seen(self, op: Any, result: Any) -> None:
        if step_of(op).kind != "view" and not re.search("empty|zeros|ones|full|copy|clone|view|scalar", op.name()):
            self.names.add(step_of(op).name)


def _computing_ops(problem: Problem, example: ExampleCall) -> set[str]:
    natives, ops = example.natives(example.values), _Ops()
    with ops:
        example.binding.call(problem.model, natives)
    return ops.names


def _plain(op: str) -> str:
    return op.removeprefix("aten::").removesuffix("_")
