"""The exceptions that optest raises or understands."""

import re
from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path


class Unsupported(Exception):
    """Raised by a kernel to decline a call. It is reported, and never counted as a pass."""


class UsageError(Exception):
    """A bad option, op or backend: one message, no traceback, exit status 2."""


class SpecError(UsageError):
    """A fault in a spec or a known-failures file, with its place."""

    def __init__(self, file: Path | str, line: int, cause: str) -> None:
        super().__init__(file, line, cause)
        self.file, self.line, self.cause = file, line, cause

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.cause}"


def suggestion(word: str, choices: Iterable[str]) -> str:
    """A sentence that names the likely choice, or nothing."""
    likely = get_close_matches(word, list(choices), n=1)
    return f" Did you mean {likely[0]!r}?" if likely else ""


def describe_exception(error: BaseException) -> str:
    return f"{type(error).__name__}: {str(error).strip()}".removesuffix(": ")


def without_numbers(text: str) -> str:
    """The first line of a message, less the sizes, shapes and values that it names."""
    return re.sub(r"[\d\s,.+-]+", " ", text.partition("\n")[0])
