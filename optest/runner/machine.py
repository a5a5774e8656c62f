"""Each worker's share of a machine."""

import os
import subprocess
from functools import cache

_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "BLIS_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)
_GPU_MEMORY_VARIABLES = ("XLA_PYTHON_CLIENT_PREALLOCATE", "XLA_CLIENT_MEM_FRACTION", "XLA_PYTHON_CLIENT_MEM_FRACTION")
_GPU_QUERY_SECONDS = 30


def threads() -> dict[str, str]:
    """The variables that hold numerical libraries to one thread, but for those that the user has set."""
    # One however many workers there are, since the number of threads can change a sum's last bits.
    count = os.environ.get("OMP_NUM_THREADS") or "1"
    return {name: count for name in _THREAD_VARIABLES if name not in os.environ}


def variables(index: int, workers: int, device: str | None) -> dict[str, str]:
    """The environment of the worker `index` of this machine's `workers`."""
    found = threads() | _gpu_memory()
    if device:
        found["OPTEST_DEVICE"] = device
    names_one = ":" in (device or os.environ.get("OPTEST_DEVICE", ""))
    if workers > 1 and not names_one and len(gpus := _gpus()) > 1:
        found["CUDA_VISIBLE_DEVICES"] = gpus[index % len(gpus)]
    return found


def _gpu_memory() -> dict[str, str]:
    """Left alone, XLA claims 75% of each GPU at once, which leaves none for a second worker and little for torch."""
    user_chose = any(name in os.environ for name in _GPU_MEMORY_VARIABLES)
    return {} if user_chose else {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}


def _gpus() -> list[str]:
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    return _all_gpus() if visible is None else visible.replace(",", " ").split()


@cache
def _all_gpus() -> list[str]:
    query = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
    try:
        return subprocess.run(
            query, capture_output=True, text=True, check=True, timeout=_GPU_QUERY_SECONDS
        ).stdout.split()
    except (OSError, subprocess.SubprocessError):
        return []
