"""The ways in which a case can pass, or go missing, and say nothing of the kernel."""

import re
from contextlib import suppress
from traceback import extract_tb

import numpy as np

from optest.dtypes import is_float
from optest.errors import SpecError, describe_exception
from optest.harness.raised import users_frame
from optest.harness.trial import Trial
from optest.oracle.verdict import Verdict
from optest.reference import Rejected
from optest.spec.model import OpSpec

_BREAKAGES = (AttributeError, NameError, ImportError, SyntaxError, MemoryError, RecursionError, OSError)
_BAD_CALL = re.compile(r"unexpected keyword argument|positional argument|missing required argument|is not callable")


def why_undecided(trial: Trial, verdict: Verdict) -> str:
    """Why a case that passed says nothing of the kernel, or nothing if it does say something."""
    if verdict.mismatch or trial.check == "error":
        return ""
    arrays = [array for array in trial.expected.arrays if array.size]
    all_nan = arrays and all(is_float(array) and np.isnan(array.flat[0]) and np.isnan(array).all() for array in arrays)
    if all_nan and all(np.isfinite(array).all() for array in trial.case.wide_arrays):
        return "the reference is NaN everywhere"
    if not verdict.decided:
        undefined = trial.spec.undefined or (trial.check == "grad" and trial.spec.grad_undefined)
        return "most elements could not be decided" + " (see the spec's `undefined`)" * bool(undefined)
    if verdict.conventions & trial.spec.conventions.keys():
        return _convention_for_anything(trial, verdict)
    return ""


def _convention_for_anything(trial: Trial, verdict: Verdict) -> str:
    """No convention should take an arbitrary result, so one is made up to try them on."""
    with np.errstate(all="ignore"):
        arbitrary = [np.asarray(1.37 * x + 1000.61 if is_float(x) else 3 * x + 101) for x in trial.expected.arrays]
    # A convention that raises on it, as on an index out of range, does not take it.
    with suppress(SpecError):
        for name, accepted in trial.expected.conventions(arbitrary):
            taken = sum(np.count_nonzero(a == b.ravel()) for a, b in zip(accepted, arbitrary, strict=False))
            if name in verdict.conventions and 2 * taken > sum(array.size for array in arbitrary):
                return f"the spec's convention {name!r} accepts any result"
    return ""


def breakage(spec: OpSpec, name: str, rejection: Rejected) -> SpecError | None:
    """The error for a spec whose code broke on the case `name`. None if the code refused that case's inputs."""
    error = rejection.__cause__
    bad_call = isinstance(error, TypeError) and _BAD_CALL.search(str(error))
    if error is None or not (bad_call or isinstance(error, _BREAKAGES)):
        return None
    in_spec = [frame.lineno for frame in extract_tb(error.__traceback__) if frame.filename == str(spec.path)]
    frame = None if in_spec else users_frame(error)
    file, line = (frame.filename, frame.lineno) if frame else (spec.path, in_spec[-1] if in_spec else None)
    cause = f"the spec's code breaks on case {name!r}: {describe_exception(error)}"
    if isinstance(error, MemoryError):
        cause += ". Make it use less memory, or turn such cases off with `skip_generated`."
    return SpecError(file, line or spec.reference.line, cause)
