"""Writing and reading a report's files."""

import json
from pathlib import Path
from uuid import uuid4

import msgspec

from optest.errors import UsageError
from optest.report import page
from optest.report.order import in_order
from optest.results import FORMAT, Results

RESULTS_FILE = "results.json"
PAGE_FILE = "index.html"


class _Header(msgspec.Struct):
    format: int = FORMAT


def write(results: Results, folder: Path | str) -> None:
    """Writes results.json and index.html. A reader sees the old file or the new one, never a part."""
    folder = Path(folder)
    results = _encodable(msgspec.structs.replace(results, results=in_order(results.results)))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        _replace(folder / RESULTS_FILE, msgspec.json.encode(results) + b"\n")
        _replace(folder / PAGE_FILE, page.render(results).encode())
    except OSError as error:
        raise UsageError(f"Cannot write the report to {folder}: {error.strerror}.") from None


def export(path: Path, content: bytes) -> None:
    """Writes in place, because a CI job's summary file may be one that cannot be replaced."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror}.") from None


def read(path: Path | str) -> Results:
    """The results in a file, or in a report's folder."""
    path = Path(path)
    if path.is_dir():
        path /= RESULTS_FILE
    try:
        content = path.read_bytes()
        # The number comes first: a newer file may differ in any other way.
        found = msgspec.json.decode(content, type=_Header).format
        if found > FORMAT:
            raise UsageError(f"{path} has format {found}, and this optest reads up to format {FORMAT}. Upgrade optest.")
        return msgspec.json.decode(content, type=Results)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise UsageError(f"{path} is not an optest results file: {error}.") from None


def _encodable(results: Results) -> Results:
    """`results` without lone surrogates, which a path or a kernel's message may hold and UTF-8 cannot."""
    text = json.dumps(msgspec.to_builtins(results), ensure_ascii=False)
    return msgspec.convert(json.loads(text.encode(errors="replace")), Results)


def _replace(path: Path, content: bytes) -> None:
    # Not tempfile: its files are readable by their owner alone, and a report is for publishing.
    draft = path.with_name(f".{path.name}.{uuid4().hex}")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
