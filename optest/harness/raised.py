"""Puts an exception from a user's code into words."""

import os
import re
from pathlib import Path
from traceback import FrameSummary, extract_tb

from optest.errors import describe_exception

_PACKAGE = f"{Path(__file__).parent.parent}{os.sep}"
_LIBRARY = re.compile(r"/lib/python[^/]*/|\\[Ll]ib\\")
# A compiler's log says what went wrong at its start or at its end.
_HEAD, _TAIL = 600, 1400
_MOST_CAUSES = 3


def describe_raised(error: BaseException) -> str:
    """The exception, the place that raised it, and the same for its causes."""
    lines, each = [], error
    for depth in range(1 + _MOST_CAUSES):
        lines.append("caused by " * bool(depth) + _ends(describe_exception(each)))
        if frame := users_frame(each):
            lines.append(f"at {frame.filename.removeprefix(os.getcwd() + os.sep)}:{frame.lineno} in {frame.name}")
        if each.__cause__ is None:
            break
        each = each.__cause__
    return "\n".join(lines)


def users_frame(error: BaseException) -> FrameSummary | None:
    """The innermost frame in the user's own files; or else the first outside optest, as in an installed backend."""
    frames = [each for each in extract_tb(error.__traceback__) if not each.filename.startswith((_PACKAGE, "<frozen"))]
    own = [each for each in frames if not _LIBRARY.search(each.filename) and os.path.isfile(each.filename)]
    return own[-1] if own else next(iter(frames), None)


def _ends(text: str) -> str:
    left_out = len(text) - _HEAD - _TAIL
    return text if left_out <= 0 else f"{text[:_HEAD]}\n... {left_out:,} characters ...\n{text[-_TAIL:]}"
