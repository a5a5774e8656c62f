"""The lines of a script that make the kernel's arguments, and the call itself."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import repeat
from typing import Any

from optest.backend.access import Access
from optest.cases.layouts import poison_for
from optest.harness.calls import out_layout, outputs_of
from optest.harness.trial import Trial
from optest.ragged import Ragged
from optest.repro.script.values import array_source
from optest.values import Raw, map_leaves


@dataclass(frozen=True)
class Kernel:
    source: str
    """As --backend takes it."""
    native: bool
    device: str | None
    access: Access = field(default_factory=Access)
    interprets_triton: bool = False


def _writable(trial: Trial, kernel: Kernel) -> frozenset[str]:
    return kernel.access.writable | {*trial.case.updates}


def argument_lines(trial: Trial, kernel: Kernel, watched: bool = False) -> Iterator[str]:
    """If `watched`, the script keeps a way to read the memory around each array."""

    def source(value: Any, layouts: Iterator[str], writable: bool) -> str:
        if value is None or isinstance(value, Raw):
            return repr(value and value.value)
        if isinstance(value, list | tuple):
            items = ", ".join(source(item, layouts, writable) for item in value)
            return f"[{items}]" if isinstance(value, list) else f"({items},)"
        if isinstance(value, Ragged):
            return f"Ragged({source(value.data, layouts, writable)}, {value.lod})"
        text = array_source(value, next(layouts), writable=writable)
        if watched and text.startswith("strided("):
            return f"watched({text})"
        return f"place(backend._arrays, {text}).native" if kernel.native else text

    case, writable = trial.case, _writable(trial, kernel)
    layouts = (case.layouts.get(position, "") for position in range(len(case.arrays)))
    if watched:
        yield "surroundings = []"
    yield "inputs = {"
    yield from (f"    {name!r}: {source(value, layouts, name in writable)}," for name, value in case.inputs.items())
    yield "}"
    yield f"attrs = {dict(case.attrs)!r}"
    if trial.check == "grad":
        yield f"dout = {source(trial.gradient.objective.cotangent, repeat(case.cotangent_layout), 'dout' in writable)}"
    if kernel.access.out and (trial.check == "output" or (trial.check == "grad" and kernel.native)):
        yield f"out = {source(map_leaves(poison_for, outputs_of(trial.expected)), repeat(out_layout(case)), True)}"


def read_only_inputs(trial: Trial, kernel: Kernel, cotangent: bool) -> str:
    """A list of the arguments that the kernel has no leave to write to or to return."""
    writable = _writable(trial, kernel)
    names = [f"inputs[{name!r}]" for name in trial.case.inputs if name not in writable]
    return f"[{', '.join(names + ['dout'] * (cotangent and 'dout' not in writable))}]"


def call_source(trial: Trial, kernel: Kernel) -> str:
    call = (
        _backward(trial, kernel)
        if trial.check == "grad"
        else f"{_whole('kernel', trial, kernel)}(*inputs.values(), **attrs)"
    )
    return f"finished(lambda: {call})" if kernel.native else call


def _backward(trial: Trial, kernel: Kernel) -> str:
    registered = "kernel(dout, *inputs.values(), **attrs)"
    if not kernel.native:
        return registered
    forward = _whole(f"registered(backend._forward, {trial.spec.op!r}, {trial.case.dtype!r})", trial, kernel)
    names = list(trial.spec.grad)
    written = [name for name in names if name in _writable(trial, kernel)]
    return f"{registered} if kernel else autodiff({forward}, {names!r}, {written!r})"


def _whole(forward: str, trial: Trial, kernel: Kernel) -> str:
    """A function that returns the op's whole result, wherever the kernel `forward` leaves the parts of it."""
    forward = f"filling({forward}, out)" if kernel.access.out else forward
    positions = [list(trial.case.inputs).index(name) for name in trial.case.updates]
    if not positions:
        return forward
    updating = f"updating({forward}, {positions})"
    return f"({forward} if backend._arrays.immutable else {updating})" if kernel.native else updating
