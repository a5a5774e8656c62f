"""What shows that two failures have one cause.

Nothing here sees a kernel's code, so it is a guess. It errs towards keeping harmful failures apart.
"""

import re
from collections import Counter
from collections.abc import Hashable

from optest.report.findings import Finding
from optest.report.severity import common_excess
from optest.report.sizes import sweeps
from optest.report.text import first_line
from optest.results import NUMERICAL, STATISTICAL, Failure

WRONG_VALUES = "value"

_REASONS_WITH_WORDS = {"exception", "wrong_error", "crash", "unexpected_pass"}
# Sizes, addresses and dtypes: what differs between two raisings of one exception.
_PARTICULARS = re.compile(r"0x[0-9a-f]+|\b(?:b?float|u?int)\d+\w*|[(\[][\d, ]*[)\]]|\d+(?:,\d{3})*")


def symptom(finding: Finding) -> tuple[str, str]:
    """How one case fails: its kind of reason, and the words that tell it from others of that kind."""
    reason = finding.failure.reason
    if reason in NUMERICAL:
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
    match failure.needs:
        case _ if all(each.failure.reason in STATISTICAL for each in findings):
            return "rounding", Counter(_tendency(each.failure) for each in findings).most_common(1)[0][0]
        case "ordinary" if excess := common_excess(findings):
            return "factor", excess
        case "size" if length := boundary(findings):
            # Ops are tried at different lengths, and a block size is a power of two.
            return "boundary", (length - 1).bit_length()
        case "size":
            return "family", record.family or record.op
        case "attr" | "magnitude" if words := triggers(findings):
            return "trigger", *words
        case "ordinary" | "attr" | "":
            return "op", record.op
        case _:
            return None


def _tendency(failure: Failure) -> str:
    """What a statistic found, less its subject and its figures."""
    return re.sub(r"^.*?\b(?=(?:is|has|rounds) )|[\d.,]+(?:e-\d+)?", "", first_line(failure.message))


def other_classes(failure: Failure) -> set[str]:
    """The classes beside its own whose faults this case could meet."""
    return {*failure.needless, *["size"] * failure.needs_size}


def boundary(findings: list[Finding]) -> int | None:
    """The longest axis that passes, where all longer ones fail."""
    records = {each.record.id: each.record for each in findings}.values()
    return min((each.passing[-1] for record in records for each in sweeps(record) if each.has_boundary), default=None)


def triggers(findings: list[Finding]) -> list[str]:
    """The triggers of the cases that have fewest. Where "huge" fails alone, "huge, tiny" says nothing of "tiny"."""
    each_case = {frozenset(each.failure.trigger.split(", ")) for each in findings if each.failure.trigger}
    shared = frozenset.intersection(*each_case) if each_case else frozenset()
    fewest = (words for words in each_case if not any(other < words for other in each_case))
    return sorted(shared or {word for words in fewest for word in words})
