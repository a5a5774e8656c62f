"""`optest.check`: a kernel against a reference function, from one example."""

import os
import shlex
import sys
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from io import StringIO
from pathlib import Path
from typing import Any

from optest.api import session
from optest.api.run import Outcome
from optest.api.smallest import add_smallest_case
from optest.backend import Backend
from optest.backend.registry import find_requirement
from optest.cases.build import build
from optest.cases.fitting import admits
from optest.cases.named import declared_recipes
from optest.dtypes import NAMES, is_float
from optest.errors import SpecError, UsageError, suggestion
from optest.functions import bundled
from optest.functions.binding import Binding, check_same_state, is_module, name_of_function, parameter_names, state_of
from optest.functions.example import ExampleCall
from optest.functions.kernels import as_kernel
from optest.functions.specs import Described, plain_spec, with_search
from optest.harness.check import advance
from optest.harness.progress import Progress
from optest.known.matching import KnownCover
from optest.report import terminal
from optest.results import Record
from optest.runner import outputs
from optest.runner.executor import describe
from optest.runner.ledger import Ledger
from optest.runner.options import Options, resolve
from optest.spec.model import OpSpec

__tracebackhide__ = __unittest = True  # pytest and unittest then leave this file out of a failure's traceback


def check(
    kernel: Any,
    reference: Any,
    args: Sequence[Any],
    kwargs: Mapping[str, Any] | None = None,
    *,
    shapes: Mapping[str, Any] | None = None,
    dtypes: Iterable[Any] | None = None,
    requires: str | None = None,
    precision: Mapping[str, Any] | None = None,
    overwrites: Iterable[str] = (),
    effort: str = "normal",
    seed: int = 0,
    report: str | os.PathLike[str] | None = None,
    grad: Iterable[str] | None = None,
) -> Outcome:
    """Checks `kernel` against `reference` on the example, and on other sizes, values and layouts of it.

    It raises AssertionError on a failure or if nothing was checked, and UsageError for a bad call.

    Args:
        kernel: Called just as the reference is. If the reference is a module: one with the same parameters.
        reference: A NumPy, torch or JAX function, a `torch.nn.Module`, or a bundled op's name. It runs in float64.
        args: One example. It gives the library, the device, the ranks and the dtypes. What is not an array is passed
            as it is. The inputs have the names of the reference's parameters.
        kwargs: The example's keyword arguments.
        shapes: Names for the sizes, such as `{"x": "m k", "w": "n k"}`. Default: learnt by trying the reference.
        dtypes: Those to check in, in place of the example's. Inputs that have another dtype keep it.
        requires: The kernel's precondition, such as `"k % 16 == 0 and contiguous and finite"`. Cases are made to fit.
        precision: The formats in which the kernel works, such as `{"compute": "tf32", "accumulate": "float32"}`.
        overwrites: The inputs that the kernel may write to and return. `dout` is the cotangent.
        effort: How far the search goes: "quick", "normal" or "deep".
        seed: The seed of the drawn values.
        report: A folder for index.html and results.json.
        grad: The inputs whose gradients are checked. Default: the tensors that have `requires_grad`.
    """
    _check_call(kernel, reference, args, kwargs)
    options = _options(effort, seed, report)
    caller = sys._getframe(1)
    unnamed = caller.f_code.co_name if caller.f_code.co_name.isidentifier() else "kernel"
    kwargs = kwargs or {}
    if isinstance(reference, str):
        op = bundled.find_spec(reference)
        binding, given = bundled.bind(op, args, kwargs)
    else:
        binding = Binding.of(parameter_names(reference), args, kwargs)
        _add_state(binding, kernel, reference)
    example = ExampleCall(binding)
    tested = _dtypes(dtypes, example)
    with _with_dtypes(example, tested):
        if isinstance(reference, str):
            described = Described(bundled.fitted_spec(op, example, given, tested, shapes))
        else:
            plain = plain_spec(name_of_function(reference, "reference"), reference, example, tested)
            described = with_search(plain, reference, example, shapes)
        wanted, demanded = _gradients(grad, example, described.spec, op.grad if isinstance(reference, str) else None)
        spec = replace(described.spec, grad=wanted)
        backend = Backend(name_of_function(kernel, unnamed), arrays=example.arrays, healthy=example.is_healthy)
        with _without_place():
            register = backend.kernel(spec.op, requires=requires, precision=precision, overwrites=overwrites)
            register(as_kernel(kernel, None if isinstance(reference, str) else reference, example, spec))
            _check_declarations(backend, spec)
        outputs.prepare(options)
        # A project's `filterwarnings = error` must not turn a kernel's warning into its failure.
        with warnings.catch_warnings(action="ignore"):
            outcome = _run(spec, backend, options, described.warnings, _rerun_command(caller.f_code.co_filename))
    outputs.write(outcome.results, options)
    _raise_unless_passed(outcome, demanded)
    return outcome


def _check_call(kernel: Any, reference: Any, args: Any, kwargs: Any) -> None:
    for role, function in (("kernel", kernel), ("reference", reference)):
        if not callable(function) and not (role == "reference" and isinstance(function, str)):
            raise UsageError(f"The {role} must be a function, and not its result: this is a {type(function).__name__}.")
        if isinstance(function, type):
            raise UsageError(f"The {role} is the class {function.__name__}: pass an instance, or its `apply`.")
    if not isinstance(args, list | tuple):
        raise UsageError(f"`args` must be a tuple, such as (x,), and not a {type(args).__name__}.")
    if not isinstance(kwargs, Mapping | None):
        raise UsageError(f"`kwargs` must be a dict, and not a {type(kwargs).__name__}.")


def _options(effort: str, seed: int, report: Any) -> Options:
    """Under pytest, `--optest-effort` and `--optest-seed` replace the defaults."""
    given, run = resolve({"effort": effort, "seed": seed, "report": report}), session.current().settings
    return Options(
        backends=(),
        effort=run.effort if given.effort == "normal" else given.effort,
        seed=given.seed or run.seed,
        strict=run.strict,
        max_elements=run.max_elements,
        report=given.report if report else None,
    )


def _add_state(binding: Binding, kernel: Any, reference: Any) -> None:
    if is_module(reference):
        state = state_of(reference)
        mine, theirs = ({name: tuple(x.shape) for name, x in each.items()} for each in (state, state_of(kernel)))
        check_same_state(mine, theirs)
        binding.add_state(state)


def _dtypes(dtypes: Any, example: ExampleCall) -> list[str]:
    if dtypes is None:
        return [example.dtype]
    names = []
    for each in dtypes if isinstance(dtypes, Iterable) and not isinstance(dtypes, str | type) else [dtypes]:
        if (name := bundled.dtype_name(each)) is None:
            raise UsageError(f"Unknown dtype {each!r}.{suggestion(str(each), NAMES)}")
        if is_float(name) != is_float(example.dtype):
            raise UsageError(f"The example is {example.dtype}, so it cannot stand for {name}: give one in each.")
        names.append(name)
    if not names:
        raise UsageError("`dtypes` is empty, so there is nothing to check.")
    return list(dict.fromkeys(names))


def _with_dtypes(example: ExampleCall, dtypes: Sequence[str]) -> Any:
    """JAX narrows 64-bit arrays in silence unless it is told not to."""
    needs_switch = example.binding.library == "jax" and any(dtype.endswith("64") for dtype in dtypes)
    return sys.modules["jax"].enable_x64(True) if needs_switch else nullcontext()


def _gradients(
    asked: Any, example: ExampleCall, spec: OpSpec, possible: Sequence[str] | None
) -> tuple[tuple[str, ...], bool]:
    """The inputs whose gradients are checked, and whether the caller asked for them. A parameter asks by default."""
    binding = example.binding
    owners = {name: name for name, array in example.values.items() if is_float(array)}
    lists = [each.name for each in spec.inputs if each.is_list]
    owners |= {name: name.rpartition("_")[0] for name in owners if name.rpartition("_")[0] in lists}
    if asked is None:
        enabled = binding.library == "torch" and sys.modules["torch"].is_grad_enabled()
        names = [owners[name] for name in owners if enabled and binding.arrays[name].requires_grad]
    else:
        names = [asked] if isinstance(asked, str) else list(asked)
    for name in names:
        if name not in (floats := list(dict.fromkeys(owners.values()) if possible is None else possible)):
            raise UsageError(f"{spec.op} has gradients for {', '.join(floats) or 'no input'}, and none for {name!r}.")
    if names and not example.arrays.differentiates:
        raise UsageError("NumPy has no autodiff, so check a backward as a function of its own, with no `grad`.")
    return tuple(dict.fromkeys(names)), asked is not None or any(name not in binding.state for name in names)


@contextmanager
def _without_place() -> Iterator[None]:
    """A declaration's place would be a line of this file. The traceback has the caller's."""
    try:
        yield
    except SpecError as error:
        raise UsageError(error.cause) from None


def _check_declarations(backend: Backend, spec: OpSpec) -> None:
    dtype = spec.dtypes[0]
    backend._forward[spec.op][0].access.check(spec)
    if requirement := find_requirement(backend, spec.op, dtype):
        requirement.check_names(spec)
        case = build(spec, declared_recipes(spec, dtype, "output")[0], dtype, 0)
        if not any(admits(requirement, spec, replace(case, dtype=each)) for each in spec.dtypes):
            raise UsageError(f"The example does not meet requires={requirement.text!r}: it has {case.describe()}.")


def _rerun_command(file: str) -> str:
    if test := os.environ.get("PYTEST_CURRENT_TEST"):
        return shlex.join(["pytest", test.rpartition(" (")[0]])
    return shlex.join(["python", os.path.relpath(file)]) if Path(file).is_file() else "optest.check(...)"


def _run(spec: OpSpec, backend: Backend, options: Options, notes: Sequence[str], rerun: str) -> Outcome:
    current, ledger = session.current(), Ledger(options, "optest.check()")
    ledger.add_backend("", describe(backend, ledger.request("")))
    ledger.state.warnings += notes
    healthy = True
    for dtype in spec.dtypes:
        for kind in spec.checks(dtype):
            record = Record(backend.name, spec.op, dtype, kind, "not_run", message="the device was left unusable")
            progress = Progress(record, healthy=False)
            if healthy:
                cover = KnownCover(current.known(backend), record.id)
                progress = advance(spec, backend, dtype, kind, options.settings, cover=cover)
            healthy, progress.record.rerun = progress.healthy, rerun
            ledger.state.records[record.id] = current.submit(backend, progress.record, progress.ran)
    results = ledger.results()
    if healthy:
        add_smallest_case(results, spec, backend, options.settings)
    return Outcome(results)


def _raise_unless_passed(outcome: Outcome, needs_gradients: bool) -> None:
    unchecked = [each for each in outcome.records if each.status not in ("passed", "known", "failed", "crashed")]
    gradients = [each for each in outcome.records if each.check == "grad"]
    no_gradient = needs_gradients and gradients and all(each in unchecked for each in gradients)
    if outcome.ok and not no_gradient:
        return
    text = StringIO()
    terminal.print_summary(outcome.results, text)
    lines = text.getvalue().rstrip().splitlines()
    if outcome.ok:
        lines[-1] = "FAILED: the gradients were asked for, and could not be checked"
    lines[-1:-1] = [f"{each.id} is {each.status.replace('_', ' ')}: {each.message}" for each in unchecked]
    raise AssertionError("\n".join(lines))
