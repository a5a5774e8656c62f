"""Reads a YAML file into Nodes, which keep their lines and leave each word's meaning to its user.

The tree is built from the parser's events, so that the limits apply before anything deep or large exists.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from optest.errors import SpecError
from optest.spec.limits import MAX_ALIAS_EXPANSION, MAX_FILE_BYTES, MAX_NESTING
from optest.spec.node import TOO_DEEP, Node

__all__ = ["Node", "read"]

_STANDARD_TAG = "tag:yaml.org,2002:"
_TAGS = {_STANDARD_TAG + name for name in ("str", "int", "float", "bool", "null", "seq", "map", "python/tuple")}
_PASTED = {
    rb"^```": "This line is Markdown's code fence, not YAML. Delete it.",
    rb"^ *([\w-]+:)?\xc2\xa0": "This line has a no-break space where YAML takes only a plain one.",
}
"""What text copied from a page brings along. The parser stumbles over it only later."""
_CHARACTERS_A_VALUE = 32
"""In alias expansion, long text counts as one value for each so many characters."""


def read(path: Path | str, *, allow_empty: bool = False) -> Node:
    """The one document in a file. With `allow_empty`, a file with nothing in it gives a null Node."""
    file = Path(path)
    try:
        with file.open("rb") as stream:
            data = stream.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise SpecError(file, 1, f"The file cannot be read: {error.strerror}.") from None
    if len(data) > MAX_FILE_BYTES:
        raise SpecError(file, 1, f"The limit on file size is {MAX_FILE_BYTES:,} bytes, and this file is larger.")
    try:
        root = _Builder(file, events(data)).document()
    except yaml.reader.ReaderError as error:
        line = data.count(b"\n", 0, error.position) + 1
        raise SpecError(file, line, f"This is not text that YAML takes: {error.reason}. Save it as UTF-8.") from None
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(file, data, error) from None
    if root.is_null and not allow_empty:
        raise root.error("The file is empty.")
    return root


def events(data: bytes) -> Iterator[Any]:
    return iter(yaml.CSafeLoader(data).get_event, None)


def _syntax_error(file: Path, data: bytes, error: yaml.MarkedYAMLError) -> SpecError:
    lines = data.splitlines()
    at = min(error.problem_mark.line if error.problem_mark else 0, len(lines) - 1)
    start = error.context_mark.line if error.context_mark else at
    problem, context = error.problem or "", error.context or ""
    indentation = lines[at][: len(lines[at]) - len(lines[at].lstrip(b" \t-"))]
    if b"\t" in indentation or "tab character" in problem:
        return SpecError(file, at + 1, "This line is indented with a tab. YAML takes only spaces.")
    for number, line in enumerate(lines[: at + 1], 1):
        for pattern, cause in _PASTED.items():
            if re.search(pattern, line):
                return SpecError(file, number, cause)
    if "nesting depth" in problem:
        return SpecError(file, at + 1, TOO_DEEP)
    if "flow" in context:
        hint = " Close each bracket, and put quotes round code that has [ ] or { } in it."
    elif "mapping values" in problem:
        hint = " Check the indentation, and put quotes round text or code that has ': ' in it."
    elif "block" in context or "next token" in context or "alias" in context:
        hint = " Check the indentation, and put quotes round text or code that starts with a bracket or a symbol."
    else:
        hint = ""
    # An unclosed bracket or quote, or a missing colon, is noticed only on a later line.
    if any(word in context for word in ("flow", "quoted", "simple key")):
        noticed = f" (noticed on line {at + 1})" if at > start else ""
        return SpecError(file, start + 1, f"Bad YAML: {problem} {context}{noticed}.{hint}")
    return SpecError(file, at + 1, f"Bad YAML: {f'{problem} {context}'.strip()}.{hint}")


class _Anchored(NamedTuple):
    node: Node
    size: int
    height: int


class _Builder:
    def __init__(self, file: Path, stream: Iterator[Any]) -> None:
        self.file, self.stream = file, stream
        self.anchors: dict[str, _Anchored] = {}
        self.size = 0
        """Values so far, with aliases expanded."""
        self.expansion = 0
        self.deepest = 0

    def document(self) -> Node:
        root = Node(self.file, 1, "")
        for event in self.stream:
            if isinstance(event, yaml.NodeEvent):
                node = self.build(event, 0)
                if not node.is_null and not root.is_null:
                    raise node.error("A second YAML document starts here. A file holds one.")
                root = root if node.is_null else node
        return root

    def build(self, event: Any, depth: int) -> Node:
        node = Node(self.file, event.start_mark.line + 1, "")
        if type(event) is yaml.AliasEvent:
            return self.expand(str(event.anchor), node, depth)
        if event.tag is not None and event.tag not in _TAGS:
            raise node.error(f"Unknown tag {event.tag!r}. Put quotes round text that starts with '!'.")
        size, deepest = self.size, self.deepest
        self.deepest = depth
        if type(event) is yaml.ScalarEvent:
            node.value = event.value
            node.style = event.style or ("'" if event.tag == _STANDARD_TAG + "str" else "")
            self.size += 1 + len(event.value) // _CHARACTERS_A_VALUE
        else:
            node.value = self.collection(event, node, depth + 1)
            self.size += 1
        if event.anchor is not None:
            self.anchors[event.anchor] = _Anchored(node, self.size - size, self.deepest - depth)
        self.deepest = max(self.deepest, deepest)
        return node

    def collection(self, start: Any, place: Node, depth: int) -> list[Node] | dict[str, tuple[Node, Node]]:
        if depth > MAX_NESTING:
            raise place.error(TOO_DEEP)
        children = []
        for event in self.stream:
            if isinstance(event, yaml.CollectionEndEvent):
                break
            children.append(self.build(event, depth))
        is_mapping = type(start) is yaml.MappingStartEvent
        if start.flow_style:
            children = _rejoin(children, is_mapping)
        return _mapping(children) if is_mapping else children

    def expand(self, name: str, place: Node, depth: int) -> Node:
        if name not in self.anchors:
            raise place.error(f"The alias *{name} has no complete anchor &{name} before it.")
        node, size, height = self.anchors[name]
        self.size += size
        self.expansion += size
        self.deepest = max(self.deepest, depth + height)
        if self.expansion > MAX_ALIAS_EXPANSION:
            raise place.error(f"The limit on alias expansion is {MAX_ALIAS_EXPANSION:,} values, and this passes it.")
        if self.deepest > MAX_NESTING:
            raise place.error(TOO_DEEP)
        return node


def _rejoin(children: list[Node], is_mapping: bool) -> list[Node]:
    """Mends `(4, 4)` and `f(a, b)`, which YAML cuts at each comma inside [ ] and { }.

    In a mapping the later pieces arrive as keys with no value.
    """
    joined: list[Node] = []
    start, open_brackets = 0, 0
    for position, child in enumerate(children):
        joined.append(child)
        text, is_value = child.value, position % 2 == 1 or not is_mapping
        if not isinstance(text, str) or (open_brackets and is_mapping and is_value and text):
            open_brackets = 0
        if not isinstance(text, str) or child.style:
            continue
        if not open_brackets:
            start = len(joined) - 1
            open_brackets = max(text.count("(") - text.count(")"), 0) if is_value else 0
            continue
        open_brackets = max(open_brackets + text.count("(") - text.count(")"), 0)
        if not open_brackets:
            if is_mapping and children[position + 1].value != "":
                continue
            pieces = [repr(each.value) if each.style else str(each.value) for each in joined[start:]]
            joined[start:] = [Node(child.file, joined[start].line, ", ".join(filter(None, pieces)))]
            if is_mapping:
                # The last piece's empty value is still to come: this key lets _mapping drop it.
                joined.append(_PIECE)
    return joined


_PIECE = Node(Path(), 0, "")


def _mapping(children: list[Node]) -> dict[str, tuple[Node, Node]]:
    pairs: dict[str, tuple[Node, Node]] = {}
    own: dict[str, Node] = {}
    for key, value in zip(children[::2], children[1::2], strict=True):
        if key is _PIECE:
            continue
        name = key.value
        if not isinstance(name, str):
            raise key.expected("a name as the key")
        if name == "<<" and not key.style:
            for source in value.items():
                for pair in source.entries("a mapping to merge"):
                    pairs.setdefault(str(pair[0].value), pair)
        elif name in own:
            raise key.error(f"Duplicate key {key.describe()}: it is also on line {own[name].line}.")
        else:
            own[name] = key
            pairs[name] = (key, value)
    return pairs
