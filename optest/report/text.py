"""Wording that all the formats share."""

import re
from collections.abc import Iterable, Mapping

from optest.results import REASONS

CHECK_LABELS: Mapping[str, str] = {"output": "forward", "grad": "backward", "error": "errors"}
STATUS_LABELS: Mapping[str, str] = {
    "passed": "passed",
    "failed": "failed",
    "crashed": "crashed",
    "known": "known",
    "unsupported": "unsupported",
    "not_run": "not run",
    "spec_error": "spec error",
}
CLASS_LABELS: Mapping[str, str] = {
    "ordinary": "ordinary values",
    "size": "size",
    "layout": "layout",
    "attr": "attr",
    "magnitude": "magnitude",
    "nonfinite": "NaN or inf",
    "empty": "empty tensor",
    "arguments": "bad arguments",
}

_SMALLEST_PERCENTAGE = 1e-4

# What drives a terminal, reorders the text around it, or has no place in XML. Tab and newline are harmless.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """`text` with its control characters spelt out."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def clipped(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[:limit]}... ({len(text) - limit:,} more characters)"


def abridged(text: str, limit: int) -> str:
    """`text` without its middle, since a compiler's log ends with what matters."""
    if len(text) <= limit:
        return text
    return f"{text[: limit // 2]}\n... ({len(text) - limit // 2 * 2:,} more characters)\n{text[-(limit // 2) :]}"


def reason_label(reason: str) -> str:
    return "a stale known-failures entry" if reason == "unexpected_pass" else REASONS.get(reason, reason)


def relative_error(share: float) -> str:
    """A percentage, unless that would be mostly zeros."""
    return f"{float(f'{100 * share:.2g}'):g}%" if share >= _SMALLEST_PERCENTAGE else f"{share:.1e}".replace("e-0", "e-")


def option_text(value: object) -> str:
    if isinstance(value, dict):
        return ",".join(f"{name}={each}" for name, each in value.items())
    return "+".join(map(option_text, value)) if isinstance(value, list) else str(value)


def first_line(text: str) -> str:
    return text.strip().partition("\n")[0]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Iterable[str], limit: int = 6) -> str:
    """The first few distinct names, and how many more there are."""
    distinct = list(dict.fromkeys(names))
    more = f" and {len(distinct) - limit:,} more" if len(distinct) > limit else ""
    return ", ".join(distinct[:limit]) + more
