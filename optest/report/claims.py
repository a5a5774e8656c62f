"""How far a backend's verdict reaches, when cases were left out or classes waived."""

from collections.abc import Collection, Mapping
from typing import Any

from optest.report.text import counted
from optest.results import CLASSES, Record

# What remains without a class.
_ADJECTIVES = {"nonfinite": "finite", "empty": "non-empty", "layout": "contiguous"}
_PHRASES = {
    "size": "of ordinary size",
    "magnitude": "of moderate magnitude",
    "attr": "with default attrs",
    "arguments": "with valid arguments",
}


def narrowing(options: Mapping[str, Any]) -> str:
    """What the run was narrowed to, in words. Empty if it had all its cases."""
    parts = []
    if case := options.get("case"):
        parts.append(f"the cases that match '{case}'")
    if options.get("failed"):
        parts.append("the checks that failed before")
    if left_out := _left_out(options):
        parts.append(_remaining(left_out))
    return f"narrowed to {'; '.join(parts)}" if parts else ""


def is_sample(options: Mapping[str, Any]) -> bool:
    """The run was narrowed so far that its passes say nothing of the backend as a whole."""
    return bool(options.get("case") or options.get("failed") or "ordinary" in _left_out(options))


def claim(records: list[Record], options: Mapping[str, Any], waived: Collection[str]) -> str:
    """What holds of a backend with no new failure, once some classes are set aside. Empty if none is."""
    excluded = {*_left_out(options), *waived}
    statuses = {record.status for record in records} - {"unsupported"}
    if not excluded or "ordinary" in excluded or is_sample(options) or not statuses or statuses - {"passed", "known"}:
        return ""
    inside = sum(any(each.needs not in excluded for each in record.failures) for record in records)
    exceptions = f", but for known failures in {counted(inside, 'check')}" if inside else ""
    return f"conforms on {_remaining(excluded)}{exceptions}"


def _left_out(options: Mapping[str, Any]) -> set[str]:
    return {name for name in CLASSES if name not in (options.get("classes") or CLASSES)}


def _remaining(excluded: Collection[str]) -> str:
    if "ordinary" in excluded:
        return "the cases with " + " or ".join(words for name, words in CLASSES.items() if name not in excluded)
    adjectives = ", ".join(word for name, word in _ADJECTIVES.items() if name in excluded)
    phrases = ", ".join(words for name, words in _PHRASES.items() if name in excluded)
    return f"{adjectives} inputs {phrases}".strip()
