"""Tells specs from other YAML by their top-level keys, without loading them or importing NumPy."""

import re
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

import yaml

from optest.spec.limits import MAX_FILE_BYTES, MAX_NESTING
from optest.spec.yaml_reader import events

SUFFIXES = (".yaml", ".yml")

_TELLING_KEYS = frozenset({"op", "inputs", "reference", "attrs", "grad", "dtypes", "tolerance", "cases"})
_UNINDENTED_KEY = re.compile(rb"""^(?:\xef\xbb\xbf)?(\w+) *:[ \t]*["']?([^\r\n#"']*)""", re.MULTILINE)
_SLIP = 0.85
"""How alike a key must be to count as a misspelt one: a letter dropped, added or swapped in `reference`."""
_EVENTS = 5_000
"""How far the parser reads: through most specs, and a few milliseconds into another tool's large file."""


@dataclass(frozen=True)
class Sniffed:
    op: str
    """Empty where the file does not say."""
    is_spec: bool
    is_broken: bool
    """Empty, unreadable or bad YAML, whoever owns it."""


def sniff(path: Path) -> Sniffed:
    try:
        with path.open("rb") as stream:
            data = stream.read(MAX_FILE_BYTES)
    except OSError:
        return Sniffed("", is_spec=False, is_broken=True)
    top: dict[str, str] = {}
    try:
        has_content, finished = _read_top_level(data, top)
    except yaml.YAMLError:
        has_content = finished = False
    if not finished:
        for key, value in _UNINDENTED_KEY.findall(data):
            top.setdefault(key.decode().lower(), value.decode(errors="replace").strip())
    return Sniffed(top.get("op", ""), _is_spec(top), is_broken=not has_content)


def _is_spec(top: dict[str, str]) -> bool:
    telling = top.keys() & _TELLING_KEYS
    if telling and not {"op", "inputs"} <= telling:
        telling |= {meant for key in top for meant in get_close_matches(key, _TELLING_KEYS, 1, _SLIP)}
    if "op" in top:
        return bool(telling & {"inputs", "reference"}) or len(telling) > 2 or len(top) == 1
    return "reference" in telling and ("inputs" in telling or len(telling) > 2)


def _read_top_level(data: bytes, top: dict[str, str]) -> tuple[bool, bool]:
    """Fills `top`. Returns whether the file has anything in it, and whether the rest of it can be ignored."""
    depth, key, has_content = 0, None, False
    for count, event in enumerate(events(data)):
        if count > _EVENTS or depth > MAX_NESTING:
            return True, False
        if isinstance(event, yaml.CollectionEndEvent):
            depth -= 1
        elif isinstance(event, yaml.NodeEvent):
            is_collection = isinstance(event, yaml.CollectionStartEvent)
            text = event.value.strip() if isinstance(event, yaml.ScalarEvent) else ""
            has_content = has_content or is_collection or bool(text)
            if depth == 0 and isinstance(event, yaml.SequenceStartEvent):
                return True, True
            if depth == 1 and key is None:
                key = text.lower()
            elif depth == 1 and key is not None:
                top.setdefault(key, text)
                key = None
                if "op" in top and "inputs" in top:
                    return True, True
            depth += is_collection
    return has_content, True
