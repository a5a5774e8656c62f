"""A run's options. The command line, pytest, the Python API and pyproject.toml all go through the same checks."""

import math
import os
import tomllib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from optest import dtypes, triton
from optest.backend.discovery import DEFAULT, split_source
from optest.cases.effort import EFFORTS, Effort
from optest.errors import UsageError, suggestion
from optest.harness.settings import Settings
from optest.results import CHECKS, CLASSES
from optest.spec.limits import MAX_ELEMENTS

REPORT = "reports"
TIMEOUT = 300.0
"""Seconds for one case: far above a slow compiler's first call."""


@dataclass(frozen=True)
class Options:
    specs: tuple[str, ...] = ()
    backends: tuple[str, ...] = (DEFAULT,)
    dtypes: tuple[str, ...] = ()
    checks: tuple[str, ...] = ()
    case: str | None = None
    classes: tuple[str, ...] = ()
    skip_classes: tuple[str, ...] = ()
    failed: frozenset[str] | None = None
    """Only the checks with these ids, each of which may stop after its op."""
    seed: int = 0
    effort: Effort = "normal"
    sizes: tuple[tuple[tuple[str, int], ...], ...] = ()
    strict: bool = False
    all_cases: bool = False
    max_elements: int = MAX_ELEMENTS
    device: str | None = None
    interpret_triton: bool = False
    known: tuple[str, ...] = ()
    workers: int = 0
    """Local worker processes. 0 is one, or none beside `tx`."""
    tx: tuple[str, ...] = ()
    timeout: float = TIMEOUT
    shard: tuple[int, int] | None = None
    report: str | None = None
    junitxml: str | None = None
    markdown: str | None = None

    @property
    def whole_checks(self) -> bool:
        """Whether a check has all the cases that a known failure may be about."""
        return not (self.case or self.classes or self.skip_classes or self.effort == "quick")

    @property
    def settings(self) -> Settings:
        settings = Settings(**{each.name: getattr(self, each.name) for each in fields(Settings)})
        # A rerun must have the cases that failed, whichever dtypes the last run was narrowed to.
        rerun = {part for name in self.failed or () for part in name.split("/")} & {*dtypes.NAMES}
        return replace(settings, dtypes=tuple(sorted(rerun))) if rerun else settings


def resolve(given: Mapping[str, Any], start: Path | None = None) -> Options:
    """What is `given`, over the defaults in the nearest pyproject.toml. None and empty lists are not given."""
    stated = {key: _convert(key, value) for key, value in given.items() if is_given(value)}
    # A worker is another process, and would not know that this one interprets.
    return Options(**{"interpret_triton": triton.interpreting(), **_project_defaults(start or Path.cwd()), **stated})


def is_given(value: Any) -> bool:
    return bool(value) if isinstance(value, list | tuple) else value is not None


def _project_defaults(start: Path) -> dict[str, Any]:
    files = (folder / "pyproject.toml" for folder in (start, *start.parents))
    file = next(filter(os.path.isfile, files), None)
    if file is None:
        return {}
    try:
        table = tomllib.loads(file.read_text(encoding="utf-8-sig")).get("tool", {}).get("optest", {})
        if not isinstance(table, dict):
            raise UsageError("tool.optest must be a table.")
        values = {key.replace("-", "_"): _convert(key.replace("-", "_"), value) for key, value in table.items()}
    except (OSError, ValueError, UsageError) as error:
        raise UsageError(f"{os.path.relpath(file)}: {error}") from None
    return {key: _rebased(key, value, file.parent) for key, value in values.items() if value != ()}


def _rebased(key: str, value: Any, folder: Path) -> Any:
    """`value` with its paths, which start at `folder`, as the working folder sees them."""
    if isinstance(value, tuple) and key in ("specs", "backends", "known"):
        return tuple(_rebased(key, each, folder) for each in value)
    is_path = key in ("known", "report", "junitxml", "markdown")
    if key in ("specs", "backends"):
        place = split_source(value)[0]
        is_path = "/" in place or place.endswith((".py", ".yaml", ".yml"))
        is_path = is_path or (key == "specs" and os.path.isdir(folder / place))
    return os.path.relpath(folder / value) if is_path and folder != Path.cwd() else value


def _convert(key: str, value: Any) -> Any:
    if key not in _CONVERTERS:
        raise UsageError(f"Unknown option {key!r}.{suggestion(key, _CONVERTERS)}")
    convert, expected = _CONVERTERS[key]
    try:
        return convert(value)
    except (TypeError, ValueError):
        raise UsageError(f"The option {key.replace('_', '-')} takes {expected}, not {value!r}.") from None


def _text(value: Any) -> str:
    text = os.fspath(value)
    if not isinstance(text, str) or not text:
        raise ValueError
    return text


def _texts(value: Any) -> tuple[str, ...]:
    return tuple(map(_text, [value] if isinstance(value, str | os.PathLike) else value))


def _distinct(value: Any) -> tuple[str, ...]:
    return tuple(dict.fromkeys(_texts(value)))


def _choices(what: str, names: Iterable[str], spell: Callable[[str], str | None]) -> Callable[[Any], tuple[str, ...]]:
    def one(word: str) -> str:
        name = spell(word.strip())
        if name is None or name not in names:
            hint = suggestion(word.lower(), names) or f" Choose from: {', '.join(names)}."
            raise UsageError(f"Unknown {what} {word!r}.{hint}")
        return name

    return lambda value: tuple(dict.fromkeys(one(word) for text in _texts(value) for word in text.split(",")))


def _whole(value: Any, least: int = 0) -> int:
    if int(str(value)) < least:
        raise ValueError
    return int(value)


def _elements(value: Any) -> int:
    number = float(value)
    if not number.is_integer() or number < 1:
        raise ValueError
    return int(number)


def _effort(value: Any) -> str:
    (effort,) = _choices("effort", EFFORTS, str.lower)(value)
    return effort


def _sizes(value: Any) -> tuple[tuple[tuple[str, int], ...], ...]:
    """From "m=4,k=8" or {"m": 4, "k": 8}, or a list of either."""

    def one(sizes: Any) -> tuple[tuple[str, int], ...]:
        pairs = sizes.items() if isinstance(sizes, Mapping) else [part.split("=") for part in _text(sizes).split(",")]
        named = {name.strip(): _whole(size) for name, size in pairs}
        if len(named) < len(pairs) or not named or not all(map(str.isidentifier, named)):
            raise ValueError
        return tuple(named.items())

    return tuple(dict.fromkeys(map(one, [value] if isinstance(value, str | Mapping) else value)))


def _switch(value: Any) -> bool:
    if not isinstance(value, bool):
        raise TypeError
    return value


def _seconds(value: Any) -> float:
    if isinstance(value, bool) or not float(value) >= 0:
        raise ValueError
    return float(value) or math.inf


def _workers(value: Any) -> int:
    if value != "auto":
        return _whole(value)
    # The cores that this process may use, where the system says: a container often has fewer than its host.
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _shard(value: Any) -> tuple[int, int]:
    index, total = (_whole(each, 1) for each in (value.split("/") if isinstance(value, str) else value))
    if index > total:
        raise ValueError
    return index, total


_CONVERTERS: dict[str, tuple[Callable[[Any], Any], str]] = {
    "specs": (_distinct, "ops, files or folders"),
    "backends": (_distinct, "names, files or modules"),
    "dtypes": (_choices("dtype", dtypes.NAMES, dtypes.canonical), "the names of dtypes"),
    "checks": (_choices("check", CHECKS, str.lower), "the names of checks"),
    "case": (_text, "a glob"),
    "classes": (_choices("class", CLASSES, str.lower), "the names of classes"),
    "skip_classes": (_choices("class", CLASSES, str.lower), "the names of classes"),
    "interpret_triton": (_switch, "true or false"),
    "seed": (_whole, "a whole number from 0 up"),
    "effort": (_effort, "quick, normal or deep"),
    "sizes": (_sizes, "named sizes such as m=4096,k=512"),
    "strict": (_switch, "true or false"),
    "all_cases": (_switch, "true or false"),
    "max_elements": (_elements, "a whole number from 1 up"),
    "device": (_text, "a name such as cuda"),
    "known": (_distinct, "files"),
    "workers": (_workers, "a whole number or auto"),
    "tx": (_texts, "gateways such as ssh=host"),
    "timeout": (_seconds, "seconds, or 0 for no limit"),
    "shard": (_shard, "I/N, with I from 1 to N"),
    "report": (_text, "a folder"),
    "junitxml": (_text, "a file"),
    "markdown": (_text, "a file"),
}
