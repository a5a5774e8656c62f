"""Reruns one case, and tells how it fails once it is as small as it can be."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from textwrap import indent

import numpy as np

from optest.backend.discovery import installed
from optest.cases.example import Example
from optest.cases.fitting import admits
from optest.cases.shrink import SECONDS, Boundary, Shrunk, describe_size, shrink
from optest.dtypes import Array, name_of
from optest.errors import UsageError
from optest.harness.suite import Suite
from optest.oracle.evidence import show
from optest.report.text import counted
from optest.repro.kernel_process import InTurn, KernelProcess, Loaded, Setup
from optest.repro.rerun import Question, Rerun
from optest.repro.script import writer
from optest.repro.script.values import background
from optest.repro.target import Target, find_target, sources
from optest.runner import machine
from optest.runner.options import Options
from optest.runner.targets import refuse_unless_it_holds
from optest.values import leaves

PASSES, FAILS, NO_VERDICT = 0, 1, 5

# A smaller case that takes this much longer than the first one did, and at least this long, is given up.
_SLOWDOWN, _LEAST_PATIENCE = 20, 10.0
# While shrinking a hang, each failing try costs its whole timeout. The last is confirmed at more length.
_HANG_SECONDS, _CONFIRMATION_SECONDS = 2.0, 20.0
_MOST_LISTED = 40
_ALREADY_DESCRIBED = 6


@dataclass(frozen=True)
class Request:
    identity: str
    options: Options
    backend_given: bool = False
    spec_given: bool = False
    script: Path | None = None
    shrinks: bool = True


def repro(request: Request, say: Callable[[str], None]) -> int:
    """Gives the exit status."""
    if request.script:
        refuse_unless_it_holds(request.script, b"`optest repro`", "a script that `optest repro` wrote")
    target = find_target(request.identity, request.options, request.spec_given)
    options = request.options
    with closing(KernelProcess(machine.variables(0, 1, options.device), options.timeout)) as process:
        loaded = _load_backend(process, target, request)
        return _Session(request, target, process, loaded, say).run()


def _load_backend(process: KernelProcess, target: Target, request: Request) -> Loaded:
    options, suite = request.options, target.suite
    errors = []
    for source in sources(target.backend, options, request.backend_given):
        try:
            loaded = process.load(Setup(source, suite.spec.path.absolute(), suite.dtype, suite.check, options.settings))
        except UsageError as error:
            errors.append(error)
            continue
        if request.backend_given or source == target.backend or loaded.name == target.backend:
            return loaded
    if request.backend_given or target.backend in installed():
        raise errors[-1]
    raise UsageError(" ".join([*map(str, errors), f"Say where {target.backend!r} is with --backend."]))


@dataclass
class _Session:
    request: Request
    target: Target
    process: KernelProcess
    loaded: Loaded
    say: Callable[[str], None]
    suspicion: str = ""

    def run(self) -> int:
        suite, recipe = self.target.suite, self.target.recipe
        self.say("/".join([self.loaded.name, suite.spec.op, suite.dtype, suite.check, recipe.name]))
        if self.loaded.missing:
            self.say(f"No verdict: unsupported: {self.loaded.missing}.")
            return NO_VERDICT
        example = Example.of(suite.spec, recipe, self.target.trial.case)
        self.say(f"  {example.case.describe()}")
        if requirement := self.loaded.requirement:
            requirement.check_names(suite.spec)
            if not admits(requirement, suite.spec, example.case):
                self.say(f"No verdict: the case is outside what the kernel requires: {requirement.text}")
                return NO_VERDICT
        started = time.monotonic()
        outcome = self.process.ask(self._question(example))
        patience = max(_LEAST_PATIENCE, _SLOWDOWN * (time.monotonic() - started))
        if outcome.no_verdict:
            self.say(f"No verdict: {outcome.no_verdict}.")
            return NO_VERDICT
        if outcome.passed:
            return self._after_earlier_cases(example, patience)
        self._tell_failure("Fails", outcome)
        return self._explain(example, outcome, patience)

    def _question(self, example: Example) -> Question:
        check, raises = self.target.suite.check, self.target.trial.raises
        strict = self.request.options.strict
        return Question(example.case, check, raises, example.unit_cotangent, strict, self.suspicion)

    def _tell_failure(self, title: str, outcome: Rerun) -> None:
        assert outcome.mismatch
        self.say(f"{title} ({outcome.mismatch.reason}):\n{indent(outcome.mismatch.message, '  ')}")

    def _after_earlier_cases(self, example: Example, patience: float) -> int:
        """A kernel that keeps state may be wrong only once it has seen other inputs."""
        own = self.target.suite
        suite = Suite(own.spec, own.dtype, own.check, own.settings, self.loaded.requirement)
        names = [recipe.name for recipe in suite.recipes]
        place = names.index(self.target.recipe.name) if self.target.recipe.name in names else 0
        outcome = Rerun()
        if place:
            self.say(f"Passes alone. Trying it after the {counted(place, 'case')} before it.")
            self.process.load(self.process.setup)
            outcome = self.process.ask(InTurn(names[place], frozenset(names[place + 1 :])), patience)
        if outcome.mismatch and self.process.latest_case != names[place]:
            self.say(f"The case {self.process.latest_case} stopped that: {outcome.mismatch.message}")
            outcome = Rerun()
        if outcome.mismatch is None:
            self.say("Passes." + " No script was written." * bool(self.request.script))
            return PASSES
        self._tell_failure("Fails after them", outcome)
        self.suspicion = outcome.mismatch.reason
        if self.suspicion == "result_overwritten" and (alone := self.process.ask(self._question(example))).mismatch:
            return self._explain(example, alone, patience)
        self.say("The kernel keeps state between calls, or has a race, so there is no smaller case and no script.")
        return FAILS

    def _explain(self, example: Example, outcome: Rerun, patience: float) -> int:
        assert outcome.mismatch
        self.suspicion = outcome.mismatch.reason
        if self.request.shrinks:
            shrunk = self._shrink(example, outcome, patience)
            example, outcome = shrunk.example, shrunk.outcome
            self.say("\n".join(smallest_case(shrunk, self._question(example), SECONDS)))
        if path := self.request.script:
            spec, setup = self.target.suite.spec, self.process.setup
            options, loaded = self.request.options, self.loaded
            kernel = writer.Kernel(setup.source, loaded.native, options.device, loaded.access, options.interpret_triton)
            limit = min(self.process.timeout, _CONFIRMATION_SECONDS)
            text = writer.render(self.request.identity, spec, kernel, self._question(example), outcome, limit)
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(text, encoding="utf-8")
            except OSError as error:
                raise UsageError(f"The script cannot be written to {path}: {error.strerror}.") from None
            self.say(f"\nScript: {path}")
        return FAILS

    def _shrink(self, example: Example, outcome: Rerun, patience: float) -> Shrunk[Rerun]:
        hangs = self.suspicion == "timeout"

        def ask(candidate: Example) -> Rerun:
            return self.process.ask(self._question(candidate), _HANG_SECONDS if hangs else patience)

        shrunk = shrink(
            example, outcome, self.target.recipe, self.target.suite.check, ask, requirement=self.loaded.requirement
        )
        if not hangs or self.process.timeout <= _HANG_SECONDS:
            return shrunk
        confirmed = self.process.ask(self._question(shrunk.example), _CONFIRMATION_SECONDS)
        if confirmed.fails_like(outcome):
            return replace(shrunk, outcome=confirmed)
        return replace(shrunk, example=example, outcome=outcome, boundaries=[])


def smallest_case(shrunk: Shrunk[Rerun], question: Question, seconds: float) -> Iterator[str]:
    """The lines that describe it. `question` is for its case, and `seconds` is how long the shrinking had."""
    case = shrunk.example.case
    stopped = "" if shrunk.finished else f", stopped after {seconds:g} seconds"
    yield f"\nSmallest failing case ({shrunk.tries:,} tried{stopped}):\n  {case.describe()}"
    for name, array in zip(case.owners, case.arrays, strict=True):
        if array.size > _ALREADY_DESCRIBED:
            yield f"  {name} = {_values(array)}"
    if question.check == "grad":
        for array in leaves(question.trial(shrunk.example.spec).gradient.objective.cotangent):
            yield f"  dout = {_values(array)} {case.cotangent_layout}".rstrip()
    assert shrunk.outcome.mismatch
    yield indent(shrunk.outcome.mismatch.message, "  ")
    if shrunk.boundaries:
        yield "\nBoundary:"
    for boundary in shrunk.boundaries:
        yield f"  {describe_size(shrunk.example, boundary.size)}: {_boundary(boundary)}"


def _boundary(boundary: Boundary[Rerun]) -> str:
    other = boundary.outcome.mismatch
    neighbour = f"{boundary.neighbour:,} " + (f"fails in another way ({other.reason})" if other else "passes")
    both = [neighbour, f"{boundary.fails:,} fails"]
    return ", ".join(both if boundary.neighbour < boundary.fails else both[::-1])


def _values(array: Array) -> str:
    def text(value: object) -> str:
        return show(value, name_of(array))

    if array.size > _ALREADY_DESCRIBED and (sparse := background(array)):
        usual, places = sparse
        others = [f"{text(array[index])} at {list(index)}" for index in places]
        return f"all {text(usual)}" + (f", but {', '.join(others)}" if others else "")
    listed = np.array2string(array, sys.maxsize, separator=", ", threshold=_MOST_LISTED, formatter={"all": text})
    return " ".join(listed.split())
