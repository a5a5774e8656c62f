"""Compiles the numba_cuda backend's kernels for sm_90, with no GPU, and scans their PTX.

    python tests/backends/compile_cuda.py [--all-dtypes] [--jobs N] [OP ...]

Each op's host code runs on its spec's cases against a stand-in GPU that only records launches. With no OP that covers
the catalogue, and a kernel that was never launched is a fault. The compiler and the simulator cannot share a process.
"""

import argparse
import importlib
import multiprocessing
import os
import re
import sys
from contextlib import suppress
from dataclasses import dataclass, replace
from types import SimpleNamespace

import numpy as np
from cuda.bindings import nvjitlink

from optest import dtypes
from optest.backend.registry import find_kernel
from optest.cases.build import Rejected, build
from optest.cases.named import named_recipes
from optest.spec.catalogue import bundled, select
from optest.values import leaves, map_leaves

CAPABILITY = (9, 0)
DTYPES = ("float32", "int32", "bool", "bfloat16", "float64", "float16", "int64")
"""A kernel is compiled for the first of these that reaches it."""
MOST_ELEMENTS = 20_000
ANGLE_REDUCTION = re.compile(r"\.reg \.f64.*|cvt\.rn\.f64\.s64.*\s+mul\.f64.*0d3BF921FB54442D19;\s+cvt\.rn\.f32\.f64.*")
"""libdevice's float32 sin, cos and tan scale a huge angle by pi / 2^65 in float64."""


@dataclass(frozen=True)
class Launch:
    kernel: object
    dtype: str
    signature: tuple


def load_backend():
    """The backend as it is on a GPU, but with host arrays for device memory."""
    os.environ["NUMBA_ENABLE_CUDASIM"] = "0"
    cuda = importlib.import_module("numba.cuda")
    gpu = SimpleNamespace(name="stand-in", compute_capability=CAPABILITY)
    cuda.is_available = lambda: True
    cuda.get_current_device = cuda.dispatcher.get_current_device = lambda: gpu
    cuda.to_device, cuda.device_array = np.array, np.zeros
    package = importlib.import_module("optest_backends.numba_cuda")
    package.runtime.to_host = np.array
    package.runtime._LONG_ROW = 4  # So that small cases reach the block kernels too.
    return package.backend, package.runtime


def cases_of(spec, dtype):
    """All but the longest in the spec's first dtype. In the others, the declared ones and one more."""
    recipes = named_recipes(spec, dtype, "output")
    if dtype != next(each for each in DTYPES if each in spec.dtypes):
        recipes = recipes[: sum(recipe.declared for recipe in recipes) + 1]
    for recipe in recipes:
        if recipe.declared or recipe.template.elements(recipe.sizes) <= MOST_ELEMENTS:
            with suppress(Rejected):
                yield build(spec, recipe, dtype, seed=0)
    first = recipes[0]
    if first.elementwise and len(first.template.slots) == 2 and spec.grad and not first.template.broadcasts:
        # The backend's binary ops all broadcast, and so have kernels that this spec's own cases do not reach.
        case = build(spec, first, dtype, seed=0)
        shaped = zip(case.inputs.items(), [(5, 1), (1, 5)], strict=False)
        yield replace(case, inputs={name: np.resize(array, shape) for (name, array), shape in shaped}, generated=True)


def run_on_host(backend, spec, case):
    try:
        result = find_kernel(backend, spec.op, case.dtype)(*case.inputs.values(), **case.attrs)
    except ValueError:
        if case.generated:  # It is outside the op's domain.
            return
        raise
    if "grad" in spec.checks(case.dtype) and any(map(dtypes.is_float, leaves(result))):
        cotangent = map_leaves(lambda leaf: leaf if dtypes.is_float(leaf) else None, result)
        find_kernel(backend, spec.op, case.dtype, backward=True)(cotangent, *case.inputs.values(), **case.attrs)


def record_launches(backend, runtime, specs, all_dtypes):
    typeof = importlib.import_module("numba.cuda.typing.typeof").typeof
    launches = {}

    def record(kernel, grid, block, arguments, barriers):
        key = (kernel, dtype if all_dtypes else None)
        if key not in launches and 0 not in grid:
            launches[key] = Launch(kernel, dtype, tuple(map(typeof, arguments)))

    runtime.Kernel.launch = record
    for dtype in DTYPES:
        for spec in specs:
            if dtype in spec.dtypes:
                for case in cases_of(spec, dtype):
                    run_on_host(backend, spec, case)
    return list(launches.values())


def faults_in(ptx, signature):
    """What compiles, but behaves otherwise than it does on the simulator."""
    faults = []
    if re.search(r"\b(max|min)(\.ftz)?\.f(32|64)\b", ptx):
        faults.append("a float max or min, which drops NaN")
    if "float64" not in str(signature) and ".f64" in ANGLE_REDUCTION.sub("", ptx):
        faults.append("float64 arithmetic, though no argument is float64")
    return faults


def assemble(ptx):
    linker = nvjitlink.create(1, ["-arch=sm_{}{}".format(*CAPABILITY)])
    try:
        nvjitlink.add_data(linker, nvjitlink.InputType.PTX, ptx.encode(), len(ptx.encode()), "kernel.ptx")
        nvjitlink.complete(linker)
    finally:
        nvjitlink.destroy(linker)


def compile_launch(launch):
    """The faults of one kernel, as lines to print."""
    try:
        ptx, _ = sys.modules["numba.cuda"].compile_ptx(launch.kernel.function, launch.signature, cc=CAPABILITY)
        assemble(ptx)
        faults = faults_in(ptx, launch.signature)
    except Exception as error:
        faults = [f"does not compile: {error}"]
    return [f"{launch.kernel.name} ({launch.dtype}): {fault}" for fault in faults]


def compile_all(launches, jobs):
    # Kernels are closures, which do not pickle, so forked workers inherit them and are sent only numbers.
    global compile_number

    def compile_number(number):
        return compile_launch(launches[number])

    with multiprocessing.get_context("fork").Pool(jobs) as pool:
        return [fault for faults in pool.map(compile_number, range(len(launches)), chunksize=4) for fault in faults]


def check(backend, runtime, ops, *, all_dtypes=False, jobs=2, complete=False):
    """Prints each fault and a count, and returns the exit status. `complete` demands every kernel."""
    specs, errors = select([str(bundled()[op]) for op in ops])
    launches = record_launches(backend, runtime, specs, all_dtypes)
    launched = {launch.kernel for launch in launches}
    faults = [*map(str, errors), *compile_all(launches, jobs)]
    if complete:
        faults += [f"{kernel.name}: no case launches it" for kernel in runtime.KERNELS if kernel not in launched]
    print(*faults, sep="\n")
    print(f"{len(launched)} of {len(runtime.KERNELS)} kernels, {len(launches)} compilations, {len(faults)} faults")
    return int(bool(faults))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("ops", nargs="*", metavar="OP", help="default: every bundled op")
    parser.add_argument("--all-dtypes", action="store_true", help="compile each kernel for each dtype that reaches it")
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    ops = options.ops or list(bundled())
    return check(*load_backend(), ops, all_dtypes=options.all_dtypes, jobs=options.jobs, complete=not options.ops)


if __name__ == "__main__":
    sys.exit(main())
