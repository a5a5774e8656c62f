"""Says how a process died, and where in the user's code."""

import os
import re
import signal

_WINDOWS_EXCEPTIONS = 0xC0000000
"""On Windows, an exit status from here up is the code of an exception, such as an access violation."""
_FRAME = re.compile(r'File "([^<"][^"]*)", line (\d+) in (.*)')
_LIBRARY = re.compile(r"/lib/python[^/]*/|\\[Ll]ib\\")


def explain(status: int | None, stack: str = "") -> str:
    """`status` is multiprocessing's exit code, and `stack` what faulthandler wrote."""
    if status is None:
        return "the process stopped answering"
    if status >= _WINDOWS_EXCEPTIONS:
        return f"the process was killed by the exception 0x{status:X}{_users_frame(stack)}"
    if status >= 0:
        return f"the process exited with status {status}"
    name = {each.value: each.name for each in signal.Signals}.get(-status, "a signal")
    return f"the process was killed by {name} ({signal.strsignal(-status)}){_users_frame(stack)}"


def _users_frame(stack: str) -> str:
    for file, line, function in _FRAME.findall(stack):
        if not _LIBRARY.search(file):
            return f"\nat {file.removeprefix(os.getcwd() + os.sep)}:{line} in {function}"
    return ""
