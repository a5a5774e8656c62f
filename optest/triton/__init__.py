"""Runs Triton kernels on the CPU, in Triton's interpreter.

Only `interpret_triton()` imports Triton. The harness uses `configs` and `work`, which do nothing until it is called.
"""

import os
from importlib.util import find_spec

from optest.errors import UsageError
from optest.triton.state import STATE

DEVICE = "Triton interpreter"
"""What a report gives as the device."""


def interpret_triton() -> None:
    """Makes every Triton kernel in this process run on the CPU, on CPU tensors. Call it before importing the kernels.

    Checks then try each autotune config, and fail a load or a store that is out of bounds. A kernel that needs what
    the interpreter cannot do faithfully is reported as unsupported. It cannot be undone.
    """
    if STATE.on:
        return
    if not (find_spec("triton") and find_spec("torch")):
        raise UsageError("Interpreting Triton needs triton and torch. Install optest with its `triton` extra.")
    # Libraries read this too, and then do not ask for a GPU.
    os.environ["TRITON_INTERPRET"] = "1"
    from optest.triton import launch, selftest

    launch.install()
    STATE.fault = selftest.first_fault()
    STATE.on = True


def interpreting() -> bool:
    return STATE.on
