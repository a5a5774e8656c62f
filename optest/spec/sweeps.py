"""Expands a sweep into its combinations, each with a suffix for the case's name."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Any

_UNSAFE = re.compile(r"[^\w.+-]")
"""What a shell, a glob or an id would read as its own."""
_LONGEST_LABEL = 40
"""Characters, so that an id stays readable."""


def combinations(sweep: Mapping[str, Sequence[Any]]) -> Iterator[tuple[str, dict[str, Any]]]:
    choices = [list(zip(_labels(values), values, strict=True)) for values in sweep.values()]
    for chosen in product(*choices):
        named = list(zip(sweep, chosen, strict=True))
        yield "".join(f",{key}={label}" for key, (label, _) in named), {key: value for key, (_, value) in named}


def _labels(values: Sequence[Any]) -> list[str]:
    """A label for each value. A later one that would look like an earlier one is numbered."""
    counts: dict[str, int] = {}
    labels = []
    for value in values:
        label = _UNSAFE.sub("-", _label(value))[:_LONGEST_LABEL]
        counts[label] = counts.get(label, 0) + 1
        labels.append(label if counts[label] == 1 else f"{label}@{counts[label]}")
    return labels


def _label(value: Any) -> str:
    if isinstance(value, dict):
        return _label([list(pair) for pair in value.items()])
    if isinstance(value, list | tuple):
        separator = "+" if any(isinstance(item, list) for item in value) else "_"
        return separator.join(map(_label, value)) + "_" * (len(value) == 1) if value else "empty"
    if value is None:
        return "null"
    return str(value).lower() if isinstance(value, bool) else str(value)
