"""What shows that the failures of two ops have one cause.

Nothing here sees a kernel's code, so it is a guess. It errs towards keeping harmful failures apart.
"""

import math
import re
from collections import Counter
from collections.abc import Hashable

from optest.report.findings import Finding
from optest.report.sizes import sweeps
from optest.report.text import first_line
from optest.results import Evidence, Failure

WRONG_VALUES = "value"

# One wrong formula gives any of these, by the luck of the inputs.
_VALUE_REASONS = {"value", "nan", "inf", "subgradient", "bias", "precision"}
_REASONS_WITH_WORDS = {"exception", "wrong_error", "crash", "unexpected_pass"}
# Sizes, addresses and dtypes: what differs between two raisings of one exception.
_PARTICULARS = re.compile(r"0x[0-9a-f]+|\b(?:b?float|u?int)\d+\w*|[(\[][\d, ]*[)\]]|\d+")
# A factor must be this much the same in all the worst elements, relative to its distance from 1.
_FACTOR_SPREAD = 0.02
_FEWEST_ELEMENTS = 3


def symptom(finding: Finding) -> tuple[str, str]:
    """How one case fails: its kind of reason, and the words that tell it from others of that kind."""
    reason = finding.failure.reason
    if reason in _VALUE_REASONS:
        return WRONG_VALUES, ""
    if reason not in _REASONS_WITH_WORDS:
        return reason, ""
    words = first_line(finding.failure.message)
    if reason == "unexpected_pass":
        return reason, words
    return reason, _PARTICULARS.sub("#", re.sub(rf"\b{re.escape(finding.record.op)}\b", "#", words))


def sign(findings: list[Finding]) -> Hashable:
    """For one op's findings of one class and symptom: what another op's must share to have the same cause."""
    record, failure = findings[0].record, findings[0].failure
    if symptom(findings[0])[0] not in (WRONG_VALUES, "shape", "lod", "structure"):
        # These lie in what the ops share: a wrapper, an allocator, a check of arguments.
        return None
    own = ("op", record.op)
    match failure.needs:
        case "ordinary":
            return _shared_error(findings) or own
        case "size":
            return _boundary(findings) or ("family", record.family or record.op)
        case "attr":
            return _trigger(findings) or own
        case "magnitude":
            return _trigger(findings)
        case "":
            return own
        case _:
            return None


def _shared_error(findings: list[Finding]) -> Hashable:
    """Rounding that is too coarse or one-sided, or one wrong factor."""
    failures = [each.failure for each in findings]
    if all(_is_rounding(failure) for failure in failures):
        return "rounding"
    factors = Counter(factor for each in failures if each.evidence and (factor := _factor(each.evidence)))
    return ("factor", factors.most_common(1)[0][0]) if factors else None


def _is_rounding(failure: Failure) -> bool:
    return failure.reason in ("bias", "precision")


def _factor(evidence: Evidence) -> str:
    """By how much the worst elements are too large, if that is the same for all."""
    try:
        excess = [float(each.got) / float(each.expected) - 1 for each in evidence.worst]
    except (ValueError, ZeroDivisionError):
        return ""
    if len({each.expected for each in evidence.worst}) < _FEWEST_ELEMENTS or not all(map(math.isfinite, excess)):
        return ""
    return f"{excess[0]:.2g}" if max(excess) - min(excess) <= _FACTOR_SPREAD * abs(excess[0]) else ""


def _boundary(findings: list[Finding]) -> Hashable:
    """The block size past which the op fails. Ops are tried at different lengths, so it is a power of two."""
    records = {each.record.id: each.record for each in findings}.values()
    passing = [sweep.passing[-1] for record in records for sweep in sweeps(record) if sweep.has_boundary]
    return ("boundary", (min(passing) - 1).bit_length()) if passing else None


def _trigger(findings: list[Finding]) -> Hashable:
    triggers = Counter(each.failure.trigger for each in findings if each.failure.trigger)
    return ("trigger", triggers.most_common(1)[0][0]) if triggers else None
