"""The source of the functions that a script may need. Each script gets only those that it calls."""

IMPORTS = {
    **{
        rf"\b{module}\.": f"import {module}"
        for module in ("base64", "faulthandler", "importlib", "itertools", "os", "runpy", "subprocess", "sys", "zlib")
    },
    r"\bml_dtypes\.": "import ml_dtypes",
    r"\bnp\.": "import numpy as np",
    r"\b(inf|nan)\b": "from numpy import inf, nan",
    r"\bplace\(": "from optest.backend.arrays.base import place",
    r"\binterpret_triton\(": "from optest import interpret_triton",
    r"\beach_config\(": "from optest.triton.configs import each_config",
    r"\bRagged\(": "from optest import Ragged",
}
"""By the pattern that shows that a script needs each."""

HELPERS = {
    "autodiff": """
def autodiff(forward, names, written=()):
    def traced(value, remaining):
        if isinstance(value, list):
            return [traced(item, remaining) for item in value]
        if type(value).__name__ == "Ragged":
            return type(value)(next(remaining), value.lod)
        return None if value is None else next(remaining)

    def float_outputs(given):
        own = dict(zip(names, traced(primals, iter(given))))
        own.update({name: traced(own[name], map(backend._arrays.writable, arrays(own[name]))) for name in written})
        result = forward(*{**inputs, **own}.values(), **attrs)
        return arrays([each for each, seed in zip(result, dout) if arrays(seed)] if isinstance(dout, tuple) else result)

    primals = [inputs[name] for name in names]
    return tuple(traced(primals, iter(backend._arrays.pull_back(float_outputs, arrays(primals), arrays(dout)))))
""",
    "updating": '''
def updating(kernel, positions):
    """The final values of the inputs at `positions` follow the kernel's outputs."""

    def call(*given, **attrs):
        result = kernel(*given, **attrs)
        outputs = () if result is None else result if isinstance(result, tuple) else (result,)
        return (*outputs, *(given[position] for position in positions))

    return call
''',
    "filling": """
def filling(kernel, out):
    def call(*given, **attrs):
        kernel(*given, **attrs, out=out)
        return out

    return call
""",
    "run_in_child": '''
def run_in_child():
    """The kernel ends the process, perhaps with the status of a success."""
    if sys.argv[1:] != ["child"]:
        child = subprocess.run([sys.executable, __file__, "child"], stdout=subprocess.PIPE, text=True)
        returned = child.stdout.endswith("right on this case.\\n")
        sys.exit(0 if returned else f"the kernel did not give the right result; exit status {child.returncode}")
''',
    "compare": '''
def compare(name, got, expected, budget, *also_accepted):
    """An infinite budget accepts anything."""
    wrong = np.isfinite(np.broadcast_to(budget, expected.shape))
    for want in (expected, *also_accepted):
        error = abs(got.astype(np.float64) - want.astype(np.float64))
        error = np.maximum(error, got != want) if got.dtype.kind in "iu" else error
        wrong = wrong & ~((error <= budget) | (got == want) | ((got != got) & (want != want)))
    if wrong.any():
        at = tuple(np.argwhere(wrong)[0].tolist())
        sys.exit(f"{name}: {wrong.sum()} wrong; at {list(at)} got {got[at]!s}, expected {expected[at]!s}")
''',
    "finished": '''
def finished(call):
    """Runs `call` on the backend's device, and waits for every stream."""
    with backend._arrays.on_device():
        backend._arrays.synchronize()
        result = call()
        backend._arrays.synchronize()
    return result
''',
    "same": """
def same(name, got, expected):
    if got != expected:
        sys.exit(f"{name}: got {got}, expected {expected}")
""",
    "form": """
def form(value):
    if isinstance(value, (list, tuple)):
        return [form(item) for item in value]
    return {"lod": value.lod} if type(value).__name__ == "Ragged" else None if value is None else "array"
""",
    "arrays": """
def arrays(value):
    if isinstance(value, (list, tuple)):
        return [array for item in value for array in arrays(item)]
    return [] if value is None else [value.data if type(value).__name__ == "Ragged" else value]
""",
    "watched": '''
def watched(view):
    """`view` as the kernel gets it. `surroundings` gains a function that reads the memory around it."""
    memory = view.base
    around = np.ones(memory.size, bool)
    offset = (view.ctypes.data - memory.ctypes.data) // view.itemsize
    np.ndarray(view.shape, bool, around, offset, [each // view.itemsize for each in view.strides])[...] = False
    placed = place(backend._arrays, view)
    surroundings.append(lambda: placed.read_memory()[around].tobytes())
    return placed.native
''',
    "strided": '''
def strided(values, strides, offset, size):
    """`values` as a view into `size` elements of other memory."""
    dtype = values.dtype
    memory = np.full(size, 101 if dtype.name.startswith(("bool", "int", "uint", "float4")) else np.nan).astype(dtype)
    view = np.ndarray(values.shape, dtype, memory, offset * dtype.itemsize, [each * dtype.itemsize for each in strides])
    view[...] = values
    return view
''',
    "put": """
def put(array, elements):
    for index, value in elements.items():
        array[index] = value
    return array
""",
    "unpack": """
def unpack(shape, dtype, text):
    return np.frombuffer(zlib.decompress(base64.b64decode(text)), dtype).reshape(shape).copy()
""",
    "registered": """
def registered(table, op, dtype):
    return next((each.function for each in table.get(op, [])[::-1] if dtype in (each.dtypes or [dtype])), None)
""",
}
"""A helper calls only those after it."""
