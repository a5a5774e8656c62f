"""One large case beside the same work done by hand: torch in float64, then assert_close.

Each side runs in a process of its own, and is measured after a small case has loaded what it needs.
"""

import json
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

CAP = 4_000_000_000
Sizes = dict[str, int]


def by_optest(op: str, checks: list[str], sizes: Sizes) -> None:
    from optest.backend.discovery import load_backend
    from optest.harness.check import run_check
    from optest.harness.settings import Settings
    from optest.harness.suite import suite_for
    from optest.spec import catalogue

    spec, settings = catalogue.find(op), Settings(sizes=(tuple(sizes.items()),), effort="quick")
    for check in checks:
        name = next(each.name for each in suite_for(spec, "float32", check, settings, None).recipes if each.asked)
        record = run_check(spec, load_backend("torch"), "float32", check, settings, only=name)
        if record.status != "passed" or record.cases_undecided:
            raise RuntimeError(f"{record.id} is {record.status}: {record.message or record.failures}")


def by_hand(op: str, checks: list[str], sizes: Sizes) -> None:
    import torch

    function, shapes = {
        "matmul": (torch.matmul, ["m k", "k n"]),
        "softmax": (partial(torch.softmax, dim=-1), ["axis0 axis1"]),
        "tanh": (torch.tanh, ["axis0 axis1"]),
    }[op]
    inputs = [torch.randn([sizes[name] for name in each.split()], requires_grad="grad" in checks) for each in shapes]
    wide = [each.detach().double().requires_grad_("grad" in checks) for each in inputs]
    got, want = function(*inputs), function(*wide)
    torch.testing.assert_close(got, want.float(), rtol=1e-3, atol=1e-3)
    if "grad" in checks:
        cotangent = torch.randn_like(got)
        gradients = torch.autograd.grad(got, inputs, cotangent), torch.autograd.grad(want, wide, cotangent.double())
        torch.testing.assert_close(gradients[0], [each.float() for each in gradients[1]], rtol=1e-3, atol=1e-3)


def _peak() -> float:
    """From Linux. getrusage would count the peak of the parent too."""
    return 1024 * int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])


def _measure(work: Callable[[Sizes], None], sizes: Sizes) -> list[float]:
    """CPU seconds, the bytes by which the work raises the process's peak, and that peak."""
    work(dict.fromkeys(sizes, 64))
    before, start = _peak(), time.process_time()
    work(sizes)
    return [time.process_time() - start, _peak() - before, _peak()]


def _run(side: str, op: str, checks: list[str], sizes: Sizes) -> list[float]:
    command = [sys.executable, __file__, json.dumps([side, op, checks, sizes])]
    return list(json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout))


def beside_a_peer() -> Iterator[str]:
    for op, checks, sizes in (
        ("matmul", ["output"], {"m": 2048, "k": 2048, "n": 2048}),
        ("softmax", ["output", "grad"], {"axis0": 2048, "axis1": 4096}),
        ("tanh", ["output"], {"axis0": 2048, "axis1": 4096}),
    ):
        (ours, memory, _), (theirs, peer_memory, _) = (_run(side, op, checks, sizes) for side in ("optest", "hand"))
        yield (
            f"{op} {sizes}: {ours:.2f} s and {memory / 1e6:,.0f} MB, by hand {theirs:.2f} s and "
            f"{peer_memory / 1e6:,.0f} MB: ratios {ours / theirs:.1f} and {memory / peer_memory:.1f}"
        )


def growth() -> Iterator[str]:
    small, large = (
        _run("optest", "softmax", ["output", "grad"], {"axis0": rows, "axis1": 4096})[0] for rows in (512, 5120)
    )
    yield f"softmax with its gradient: {small:.2f} s, and {large / small:.1f} times that for ten times the elements"


def under_a_cap() -> Iterator[str]:
    for op, checks, sizes in (
        ("cross_entropy", ["output", "grad"], {"n": 512, "classes": 128_256}),
        ("matmul", ["output"], {"m": 4096, "k": 4096, "n": 4096}),
    ):
        spent, _, peak = _run("capped", op, checks, sizes)
        yield f"{op} {sizes}: {spent:.1f} s, and a process of {peak / 1e9:.1f} GB under a cap of {CAP / 1e9:.0f} GB"


if __name__ == "__main__":
    side, op, checks, sizes = json.loads(sys.argv[1])
    if side == "capped":
        resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP))
    print(json.dumps(_measure(partial(by_hand if side == "hand" else by_optest, op, checks), sizes)))
