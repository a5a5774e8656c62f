"""The whole catalogue, and how time and memory grow with the work."""

import subprocess
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from measure import command, op_test, peak_mib, seconds

from optest.spec.catalogue import bundled

_RUN = ("-m", "optest", "run")
_RELEASE = "208c297"
_ROOT = Path(__file__).parents[1]


def catalogue() -> Iterator[str]:
    """Beside the first release, on the ops that it had. It needs a git clone."""
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.run(["git", "archive", _RELEASE], cwd=_ROOT, check=True, stdout=subprocess.PIPE).stdout
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        ops = sorted(path.stem for path in Path(folder, "specs").glob("*/*.yaml"))
        Path(folder, "specs").rename(Path(folder, "optest_specs"))
        theirs = command(*_RUN, path=[folder, f"{folder}/backends"])[0]
    for effort in ("normal", "quick"):
        ours = command(*_RUN, *ops, "--effort", effort)[0]
        yield f"{len(ops)} ops at {effort} effort: {ours:.0f} s, {_RELEASE} {theirs:.0f} s, ratio {ours / theirs:.2f}"


def second_backend() -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        twin = Path(folder, "twin.py")
        twin.write_text(
            "import copy, optest_backends.numpy as n\nbackend = copy.copy(n.backend)\nbackend.name = 'twin'\n"
        )
        run = (*_RUN, "softmax", "matmul", "layer_norm", "quantile", "--backend", "numpy")
        one, two = command(*run)[0], command(*run, "--backend", str(twin))[0]
    yield f"one backend {one:.1f} s; the same kernels as a second add {two - one:.1f} s"


def more_specs() -> Iterator[str]:
    for count in (len(bundled()), 10 * len(bundled())):
        with tempfile.TemporaryDirectory() as folder:
            for number in range(count):
                Path(folder, f"op{number}.yaml").write_text(f"op: op{number}\ninputs: [x]\nreference: np.abs(x)\n")
            kernels = Path(folder, "kernels.py")
            kernels.write_text(
                "import numpy, optest\nbackend = optest.Backend('mine')\n"
                f"for number in range({count}): backend.kernel(f'op{{number}}')(numpy.abs)\n"
            )
            spent, memory = command(*_RUN, folder, "--backend", str(kernels), "--dtype", "float32")
        yield f"{count:,} specs: {spent:.1f} s, {memory:.0f} MiB"


def larger_tensors() -> Iterator[str]:
    for rows in (32, 320, 3200):
        test = op_test("softmax", {"x": np.random.default_rng(0).random((rows, 64))}, {})
        work = partial(test.check_grad, "x", "Out")
        yield f"softmax's gradient at ({rows}, 64): {seconds(work) * 1e3:.1f} ms, {peak_mib(work):.1f} MiB"
