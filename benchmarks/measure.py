"""CPU time and memory, of a function or of a command."""

import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from optest import OpTest

MIB = 2**20


def seconds(work: Callable[[], object], repeats: int = 5) -> float:
    """The least of a few runs."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def peak_mib(work: Callable[[], object]) -> float:
    """What Python and NumPy allocate at the most while `work` runs."""
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / MIB


def command(*arguments: str, check: bool = True, path: Sequence[str] = ()) -> tuple[float, float]:
    """CPU seconds of a Python process and its children, in an empty folder, and the peak MiB of the largest."""
    variables = {**os.environ, "PYTHONPATH": os.pathsep.join(path)} if path else None
    with tempfile.TemporaryDirectory() as folder:
        child = subprocess.Popen([sys.executable, *arguments], cwd=folder, env=variables, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
    if check and status:
        raise RuntimeError(f"{arguments} ended with status {status}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def op_test(op: str, inputs: Mapping[str, Any], attrs: Mapping[str, Any], output: Any = None) -> OpTest:
    test = OpTest()
    test.op_type, test.inputs, test.attrs, test.outputs, test.backends = op, inputs, attrs, {"Out": output}, ["numpy"]
    return test
