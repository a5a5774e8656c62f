"""Reads known-failures files."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from optest.dtypes import NAMES, canonical
from optest.errors import SpecError, suggestion
from optest.known.conditions import CPU_FEATURES, NOT
from optest.known.entries import FATAL, WAIVED, Entry
from optest.known.patterns import compiled
from optest.results import CHECKS, CLASSES, RAISING, REASONS
from optest.spec import yaml_reader
from optest.spec.code import check_syntax
from optest.spec.node import Node

FORMAT = 1
KINDS = ("bug", "convention")
PLACEHOLDER = "TODO"
"""How a draft's reason starts."""

_REQUIRED = ("cases", "kind", "reason", "fails_with")
_OPTIONAL = (
    "link",
    "versions",
    "max_error",
    "intermittent",
    "where",
    "run",
    "device",
    "cpu",
    "raises",
    "message",
    "needs",
    "max_deviation",
)
_COVERABLE = tuple(reason for reason in REASONS if reason not in ("unexpected_pass", "avoided"))


def read(path: Path | str) -> list[Entry]:
    """Raises SpecError, with the file, the line and the cause, at the first fault."""
    root = yaml_reader.read(path, allow_empty=True)
    if not root.is_mapping or any(key.value in _REQUIRED for key, _ in root.entries()):
        return [_entry(node) for node in root.items()]
    for key, value in root.entries():
        if key.value == "format" and value.number("the format's number") != FORMAT:
            raise value.error(f"This file has format {value.value}, and this optest reads format {FORMAT}.")
    fields = root.fields(("format", "failures", "waive"))
    entries = [_entry(node) for node in fields["failures"].items()] if "failures" in fields else []
    return entries + (_waivers(fields["waive"]) if "waive" in fields else [])


def read_all(paths: Iterable[Path | str]) -> tuple[list[Entry], list[str]]:
    """The entries of the good files, and a message for each bad one."""
    entries, errors = [], []
    for path in paths:
        try:
            entries += read(path)
        except SpecError as error:
            errors.append(str(error))
    return entries, errors


def shown(path: Path | str) -> str:
    """A file as an entry's place names it."""
    return str(path).removeprefix(f"{Path.cwd()}/")


def _waivers(node: Node) -> list[Entry]:
    """From a list of classes, or a mapping from each to its reason."""
    waivers = []
    for key, why in node.entries() if node.is_mapping else [(each, None) for each in node.words()]:
        name = key.choice(CLASSES, "class")
        if name == "ordinary":
            raise key.error("To waive the ordinary failures of every op would leave nothing to claim. Give entries.")
        reason = _reason(why) if why and not why.is_null else f"failures that need {CLASSES[name]}"
        place = f"{shown(key.file)}:{key.line}"
        waivers.append(Entry(place, ("*",), WAIVED, reason, _COVERABLE, intermittent=True, needs=(name,)))
    return waivers


def _entry(node: Node) -> Entry:
    fields = node.fields((*_REQUIRED, *_OPTIONAL), _REQUIRED)
    for name in ("cases", "fails_with"):
        if not fields[name].items():
            raise fields[name].error(f"The list of {name} is empty.")
    versions = fields["versions"].entries("a mapping such as {torch: '<2.14'}") if "versions" in fields else []
    entry = Entry(
        place=f"{shown(node.file)}:{node.line}",
        cases=tuple(map(_pattern, fields["cases"].items())),
        kind=fields["kind"].choice(KINDS, "kind"),
        reason=_reason(fields["reason"]),
        fails_with=tuple(item.choice(_COVERABLE, "kind of failure") for item in fields["fails_with"].words()),
        link=fields["link"].text("a link") if "link" in fields else "",
        versions=tuple((package.text("a package"), _specifier(wanted)) for package, wanted in versions),
        max_error=_ceiling(fields["max_error"]) if "max_error" in fields else None,
        intermittent="intermittent" in fields and fields["intermittent"].boolean(),
        where=(str(node.file), *check_syntax(fields["where"])) if "where" in fields else None,
        run="run" not in fields or fields["run"].boolean(),
        device=tuple(" ".join(item.text("a device").lower().split()) for item in _words(fields, "device")),
        cpu=tuple(map(_cpu_feature, _words(fields, "cpu"))),
        raises=tuple(map(_exception, _words(fields, "raises"))),
        message=_messages(fields["message"]) if "message" in fields else (),
        needs=tuple(item.choice(CLASSES, "class") for item in _words(fields, "needs")),
        max_deviation=_ceiling(fields["max_deviation"]) if "max_deviation" in fields else None,
    )
    if entry.max_deviation and not entry.needs:
        raise fields["max_deviation"].error("`max_deviation` is measured on the plainest form of a case. Add `needs`.")
    if entry.needs and not entry.run:
        raise fields["needs"].error("A case that is not run gets no class. Name such cases with `cases` or `where`.")
    if entry.raises and not RAISING.intersection(entry.fails_with):
        raise fields["raises"].error("`raises` is for an entry that fails with `exception` or `wrong_error`.")
    if not entry.run and not FATAL.issuperset(entry.fails_with):
        raise fields["run"].error("Only a crash or a timeout is a reason not to run a case.")
    return entry


def _words(fields: Mapping[str, Node], key: str) -> list[Node]:
    return fields[key].words() if key in fields else []


def _cpu_feature(node: Node) -> str:
    text = " ".join(node.text("a CPU feature, such as AVX512F").lower().split())
    feature = text.removeprefix(NOT).upper()
    if feature not in CPU_FEATURES:
        raise node.unknown("CPU feature", CPU_FEATURES)
    return NOT * text.startswith(NOT) + feature


def _exception(node: Node) -> str:
    name = node.text("the name of an exception's class").rpartition(".")[2]
    if not name.isidentifier():
        raise node.expected("the name of an exception's class. Its words go under `message`")
    return name


def _messages(node: Node) -> tuple[str, ...]:
    # Not `items`, which would read a bare "(1, 2)" as a list.
    items = node.value if isinstance(node.value, list) else [node]
    return tuple(" ".join(item.text("a part of the failure's message").split()) for item in items)


def _pattern(node: Node) -> str:
    parts = node.text("a pattern over backend/op/dtype/check/case, in quotes").split("/")
    if len(parts) > 2:
        parts[2] = _spelt_out(parts[2])
    pattern = "/".join(parts)
    try:
        _, _, dtype, check, _ = compiled(pattern)
    except ValueError as error:
        raise node.error(f"The pattern {node.describe()} is bad: {error}.") from None
    for index, what, expression, choices in ((2, "dtype", dtype, NAMES), (3, "check", check, CHECKS)):
        if not any(map(expression.fullmatch, choices)):
            hint = suggestion(parts[index], choices) or " A pattern reads backend/op/dtype/check/case."
            raise node.error(f"{parts[index]!r} matches no {what}.{hint}")
    return pattern


def _spelt_out(dtypes: str) -> str:
    """The dtype part of a pattern, with a name such as fp32 as ids spell it."""
    if dtypes.startswith("{") and dtypes.endswith("}"):
        return "{" + ",".join(canonical(each) or each for each in dtypes[1:-1].split(",")) + "}"
    return canonical(dtypes) or dtypes


def _reason(node: Node) -> str:
    reason = " ".join(node.text("the reason, in words").split())
    if reason.upper().startswith(PLACEHOLDER):
        raise node.error("This reason is a draft's placeholder. Say why these cases fail.")
    return reason


def _specifier(node: Node) -> str:
    from packaging.specifiers import InvalidSpecifier, SpecifierSet

    text = node.text("a range of versions, in quotes, such as '>=2.10, <2.14'")
    try:
        return str(SpecifierSet(f"=={text}" if text[0].isdigit() else text))
    except InvalidSpecifier:
        raise node.expected("a range of versions, such as '>=2.10, <2.14'") from None


def _ceiling(node: Node) -> float:
    if not node.number() > 0:
        raise node.expected("a positive number")
    return float(node.number())
