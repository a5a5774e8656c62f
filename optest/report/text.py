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


def first_line(text: str) -> str:
    return text.strip().partition("\n")[0]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Iterable[str], limit: int = 6) -> str:
    """The first few distinct names, and how many more there are."""
    distinct = list(dict.fromkeys(names))
    more = f" and {len(distinct) - limit:,} more" if len(distinct) > limit else ""
    return ", ".join(distinct[:limit]) + more
