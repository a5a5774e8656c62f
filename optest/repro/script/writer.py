"""Writes a script that shows one failure with only NumPy and the kernel.

Whatever comes from a spec, a backend or the command line goes in as a Python literal, never as code or a comment.
"""

import re
from collections.abc import Iterator
from importlib.metadata import entry_points
from pathlib import Path
from textwrap import indent
from typing import Any

import numpy as np

from optest.backend.discovery import GROUP, is_file, split_source
from optest.cases.evaluation import quietly
from optest.harness.calls import ALIASED
from optest.harness.trial import Trial
from optest.oracle.verdict import Mismatch, Statistic
from optest.ragged import Ragged
from optest.repro.rerun import CALLS_WATCHED, Question, Rerun
from optest.repro.script.call import Kernel, argument_lines, call_source, read_only_inputs
from optest.repro.script.expected import Expectation, for_gradients, for_outputs, gradient_positions, tied_sum
from optest.repro.script.helpers import HELPERS, IMPORTS
from optest.repro.script.values import array_source, dtype_source
from optest.spec.model import OpSpec
from optest.triton.configs import CONFIG
from optest.values import leaves

__all__ = ["Kernel", "render"]


def render(identity: str, spec: OpSpec, kernel: Kernel, question: Question, outcome: Rerun, timeout: float) -> str:
    assert outcome.mismatch
    trial = question.trial(spec)
    with quietly():
        parts = [
            [
                f"print({'From ' + identity!r})",
                "np.seterr(all='ignore')",
                *_loading(kernel, trial),
                *["run_in_child()"] * _dies(outcome.mismatch),
            ],
            list(_earlier_call(trial.earlier, kernel)) if trial.earlier else [],
            list(argument_lines(trial, kernel, watched=_wrote_around(outcome.mismatch))),
            [f"faulthandler.dump_traceback_later({timeout:g}, exit=True)"] * (outcome.mismatch.reason == "timeout"),
            list(_refusal(trial) if trial.raises else _checks(trial, kernel, outcome)),
            ['print("The kernel is right on this case.")'],
        ]
    if kernel.interprets_triton or CONFIG in outcome.mismatch.message:
        attempt = "\n".join(line for lines in parts[1:-1] for line in lines)
        parts[1:-1] = [["for _ in each_config():", indent(attempt, "    ")]]
    body = "\n\n".join("\n".join(lines) for lines in parts if lines)
    body = "\n\n\n".join([*_helpers_for(body), body])
    imports = "\n".join(line for pattern, line in IMPORTS.items() if re.search(pattern, body))
    return f'"""Fails while the kernel is wrong on this case. Written by `optest repro`."""\n\n{imports}\n\n\n{body}\n'


def _dies(mismatch: Mismatch) -> bool:
    """By an exit, which may have the status of a success."""
    return mismatch.reason == "crash" and "exited" in mismatch.message


def _wrote_around(mismatch: Mismatch) -> bool:
    return mismatch.reason == "input_modified" and "memory around" in mismatch.message


def _helpers_for(body: str) -> list[str]:
    used: list[str] = []
    for name, source in HELPERS.items():
        if re.search(rf"(?<![\w.]){name}\(", "".join([body, *used])):
            used.append(source.strip())
    return used[::-1]


def _loading(kernel: Kernel, trial: Trial) -> Iterator[str]:
    if kernel.device:
        yield f"os.environ['OPTEST_DEVICE'] = {kernel.device!r}"
    if kernel.interprets_triton:
        yield "interpret_triton()"
    place, name = split_source(kernel.source)
    entry = next(iter(entry_points(group=GROUP, name=kernel.source)), None)
    if is_file(place):
        file = Path(place).resolve()
        yield f"sys.path.append({str(file.parent)!r})"
        yield f"backend = runpy.run_path({str(file)!r})[{name or 'backend'!r}]"
    else:
        module, name = (entry.module, entry.attr or "") if entry else (place, name)
        yield from [] if entry else [f"sys.path.append({str(Path.cwd())!r})"]
        yield f"backend = vars(importlib.import_module({module!r}))[{name or 'backend'!r}]"
    table = "_backward" if trial.check == "grad" else "_forward"
    yield f"kernel = registered(backend.{table}, {trial.spec.op!r}, {trial.case.dtype!r})"


def _earlier_call(earlier: Trial, kernel: Kernel) -> Iterator[str]:
    yield "# What the kernel keeps from this call spoils the next."
    yield from argument_lines(earlier, kernel)
    yield call_source(earlier, kernel)


def _refusal(trial: Trial) -> Iterator[str]:
    assert trial.raises
    name = trial.raises.__name__
    yield "try:\n    kernel(*inputs.values(), **attrs)"
    yield f"except Exception as error:\n    if not isinstance(error, ({name}, backend._errors.get({name}, ()))):"
    yield f'        sys.exit(f"expected {name}, but the kernel raised {{error!r}}")'
    yield f'else:\n    sys.exit("expected {name}, but the kernel returned a result")'


def _checks(trial: Trial, kernel: Kernel, outcome: Rerun) -> Iterator[str]:
    mismatch, call = outcome.mismatch, call_source(trial, kernel)
    assert mismatch

    def read(value: str) -> str:
        return f"[backend._arrays.to_numpy(each) for each in arrays({value})]" if kernel.native else f"arrays({value})"

    if _wrote_around(mismatch):
        yield f"before = [read() for read in surroundings]\n{call}"
        yield "if before != [read() for read in surroundings]:"
        yield '    sys.exit("the kernel wrote to the memory around an array")'
    elif mismatch.reason == "aliased" or ALIASED in mismatch.message:
        yield f"pairs = itertools.product(arrays({call}), arrays({read_only_inputs(trial, kernel, cotangent=False)}))"
        yield "if any(itertools.starmap(backend._arrays.shares_memory, pairs)):"
        yield '    sys.exit("the result shares memory with an input")'
    elif mismatch.reason == "input_modified":
        given = read(read_only_inputs(trial, kernel, cotangent=trial.check == "grad"))
        yield f"before = [each.tobytes() for each in {given}]\n{call}"
        yield f'if before != [each.tobytes() for each in {given}]:\n    sys.exit("the kernel changed an input")'
    elif mismatch.reason == "result_overwritten":
        yield f"results = [{read(call)} for _ in range({CALLS_WATCHED})]"
        yield "if any(any(map(np.may_share_memory, *pair)) for pair in itertools.combinations(results, 2)):"
        yield '    sys.exit("two calls return the same memory")'
    elif mismatch.reason == "not_repeatable":
        yield f"for _ in range({CALLS_WATCHED**2}):"
        lines = "\n".join(_comparisons(trial, call, read("result"), outcome)).split("\n")
        yield from (f"    {line}" for line in lines)
    else:
        yield from _comparisons(trial, call, read("result"), outcome)


def _form(value: Any) -> Any:
    """As the script's own `form` gives it."""
    if isinstance(value, list | tuple):
        return [_form(item) for item in value]
    return {"lod": value.lod} if isinstance(value, Ragged) else None if value is None else "array"


def _comparisons(trial: Trial, call: str, read: str, outcome: Rerun) -> Iterator[str]:
    mismatch, case = outcome.mismatch, trial.case
    assert mismatch
    yield f"result = {call}"
    if trial.check == "grad":
        whole, expectations = [case.inputs[name] for name in trial.spec.grad], for_gradients(trial, mismatch)
        if len(whole) == 1:
            yield "result = result if isinstance(result, tuple) and len(result) == 1 else (result,)"
        if None in _form(whole):
            yield f"result = [each if given else None for each, given in zip(result, {[v is not None for v in whole]})]"
    else:
        whole, expectations = trial.expected.value, for_outputs(trial, mismatch, outcome.result)
    if mismatch.reason == "structure" or "lod" in str(_form(whole)):
        yield f'same("the form of the result", form(result), {_form(whole)!r})'
    yield f"got = {read}"
    for number, expectation in enumerate(expectations):
        yield from _comparison(f"got[{number}]", expectation, mismatch.reason == "convention")
    for part in mismatch.parts:
        if statistic := part.statistic:
            yield from _as_a_whole(f"got[{[each.name for each in expectations].index(statistic.tensor)}]", statistic)
    if mismatch.reason == "subgradient":
        tie = tied_sum(trial, outcome.result)
        masks = [array_source(np.asarray(case.wide_arrays[at] == tie.value)) for at in gradient_positions(trial)]
        yield f"tied = [{', '.join(masks)}]"
        yield "total = sum(each[mask].astype(np.float64).sum() for each, mask in zip(got, tied))"
        name = f"the sum of the gradients of the inputs tied at {tie.value:g}"
        yield f"compare({name!r}, np.array(total), np.array({tie.total!r}), {tie.budget!r})"


def _as_a_whole(got: str, statistic: Statistic) -> Iterator[str]:
    yield f"errors = {got}.astype(np.float64).ravel()[{array_source(statistic.index)}] - {array_source(statistic.want)}"
    what, measure = "root mean square error", "np.sqrt(np.mean(errors**2))"
    if statistic.direction is not None:
        yield f"direction = {array_source(statistic.direction)}"
        what, measure = "bias", "errors @ direction / (direction @ direction)"
    yield f"compare({f'the {what} of {statistic.tensor}'!r}, np.array({measure}), np.array(0.0), {statistic.limit!r})"


def _comparison(got: str, expectation: Expectation, exactly: bool) -> Iterator[str]:
    name, values, budget = expectation.name, expectation.values, expectation.budget
    form = f"({expectation.shape}, np.dtype({dtype_source(expectation.dtype)}))"
    yield f"same({'the shape and dtype of ' + name!r}, ({got}.shape, {got}.dtype), {form})"
    if values is None or budget is None or not values.size:
        return
    yield f"expected = {array_source(values)}"
    yield f"budget = {repr(float(budget.flat[0])) if len(np.unique(budget)) == 1 else array_source(budget)}"
    if expectation.at is not None:
        name, got = f"{name}, of the elements {expectation.at}", f"np.array([{got}[at] for at in {expectation.at}])"
    others = "".join(f", {array_source(each)}" for each in leaves(expectation.others))
    yield f"compare({name!r}, {got}, expected, budget{others})"
    if exactly:
        yield f"zeros = (expected == 0) & ({got} == 0) & np.isfinite(budget)"
        yield f"compare({'signs of zeros in ' + name!r}, np.signbit({got}) & zeros, np.signbit(expected) & zeros, 0)"
