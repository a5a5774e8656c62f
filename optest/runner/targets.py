"""Keeps an output from replacing a file that is something else, such as the backend."""

from pathlib import Path

from optest.errors import UsageError
from optest.report.files import PAGE_FILE

_START_BYTES = 4096
# A CI job's summary file has no suffix, and may hold what other steps wrote.
_TEXT_SUFFIXES = ("", ".md", ".markdown", ".txt")


def refuse_others_files(folder: Path | str | None, junitxml: Path | str | None, markdown: Path | str | None) -> None:
    """Raises UsageError."""
    if folder:
        refuse_unless_it_holds(Path(folder, PAGE_FILE), b"<title>Conformance report", "an optest report")
    if junitxml:
        refuse_unless_it_holds(Path(junitxml), b"<testsuite", "JUnit XML")
    if markdown and Path(markdown).suffix.lower() not in _TEXT_SUFFIXES:
        refuse_unless_it_holds(Path(markdown), b"## optest", "a Markdown summary")


def refuse_unless_it_holds(path: Path, mark: bytes, kind: str) -> None:
    try:
        if not path.is_file():
            return
        with path.open("rb") as file:
            start = file.read(_START_BYTES)
    except OSError:
        return  # Writing it will say what is wrong.
    if start.strip() and mark not in start:
        raise UsageError(f"{path} exists and is not {kind}, so it is not overwritten. Name another file, or remove it.")
