"""A spec once it is loaded and validated. docs/specs.md describes each field as its author sees it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from optest.dtypes import FLOATS, is_float
from optest.results import CHECKS, Check

Library = Literal["numpy", "torch", "jax"]
LIBRARIES: tuple[Library, ...] = ("numpy", "torch", "jax")

BATCH = "..."
"""In a shape: any number of axes, the same ones in every input."""


@dataclass(frozen=True)
class Code:
    """Python from a spec. It is called with one mapping: the inputs, the attrs and `dtype`, by name."""

    function: Callable[[Mapping[str, Any]], Any]
    source: str = ""
    line: int = 1
    namespace: dict[str, Any] = field(default_factory=dict, compare=False, repr=False)
    """Its globals, where optest has made them."""


@dataclass(frozen=True)
class Formula:
    """A size such as `2 * d`. Its code is called with the attrs and the sizes."""

    code: Code
    names: tuple[str, ...]
    """The sizes that it uses; attrs are not among them."""
    attrs: tuple[str, ...] = ()


Dim = int | str | Formula
"""A fixed size, a size's name or BATCH, or a formula. An attr's name alone is a formula."""


@dataclass(frozen=True)
class InputSpec:
    name: str
    shape: tuple[Dim, ...] | None = None
    dtype: str | None = None
    domain: tuple[float | Code, float | Code] | None = None
    constrain: Code | None = None
    ragged: bool = False
    is_list: bool = False
    optional: bool = False


@dataclass(frozen=True)
class OutputSpec:
    name: str
    dtype: str | Code | None = None


@dataclass(frozen=True)
class AttrRange:
    """The values that the search may give an attr: some that are listed, or the numbers between two bounds."""

    values: tuple[Any, ...] = ()
    bounds: tuple[float, float] | None = None

    def __contains__(self, value: Any) -> bool:
        if self.bounds is None:
            return value in self.values
        return isinstance(value, int | float) and self.bounds[0] <= value <= self.bounds[1]


@dataclass(frozen=True)
class Tolerance:
    kind: Literal["derived", "exact", "ulp", "close"] = "derived"
    ulp: float = 0.0
    rtol: float = 0.0
    atol: float = 0.0
    max_condition: float | None = None
    statistics: bool = False
    """A stated tolerance is joined by the limits on bias and RMS error, which a derived one always has."""


@dataclass(frozen=True)
class Data:
    """One array of a declared case: literal `values` as nested lists, or a way to draw them."""

    values: Any = None
    shape: tuple[int, ...] | None = None
    draw: Literal["uniform", "normal", "integers"] | None = None
    parameters: tuple[float, float] = (0.0, 1.0)
    dtype: str | None = None
    lod: tuple[tuple[int, ...], ...] | None = None
    put: tuple[tuple[tuple[int, ...], float], ...] = ()
    """Elements to overwrite once drawn: (index, value)."""
    layout: str = ""
    """How it lies in memory in the declared case itself, if it is not contiguous."""


@dataclass(frozen=True)
class CaseSpec:
    """A declared case. A sweep has been expanded: each combination is a case of its own."""

    name: str
    line: int = 1
    group: str = ""
    """The name under `cases`, which all combinations of a sweep share."""
    inputs: Mapping[str, Any] = field(default_factory=dict)
    """For each input that the case gives: Data, a tuple of Data (a list input), values.Raw, or None (absent)."""
    attrs: Mapping[str, Any] = field(default_factory=dict)
    """Every attr, with the defaults filled in."""
    sizes: Mapping[str, int | tuple[int, ...]] = field(default_factory=dict)
    """Sizes by name. BATCH has a tuple."""
    dtypes: tuple[str, ...] = FLOATS
    checks: tuple[Check, ...] = ("output", "grad")
    """("error",) exactly where `raises` is set."""
    expect: tuple[Data | tuple[Data, ...], ...] | None = None
    """One entry for each output: literal Data, or a tuple of them where that output is a list."""
    raises: type[Exception] | None = None
    generate: bool = True


@dataclass(frozen=True, eq=False)
class OpSpec:
    op: str
    inputs: tuple[InputSpec, ...]
    reference: Code
    path: Path = Path()
    family: str = ""
    summary: str = ""
    attrs: Mapping[str, Any] = field(default_factory=dict)
    """Every attr in order, with its default; None for those in `required`."""
    required: frozenset[str] = frozenset()
    attr_ranges: Mapping[str, AttrRange] = field(default_factory=dict)
    outputs: tuple[OutputSpec, ...] = ()
    """Empty where the spec does not name them. Otherwise the inputs of `updates` are the last of them."""
    updates: tuple[str, ...] = ()
    """Inputs that the op writes in place. Their final values follow the outputs in its result, in this order."""
    dtypes: tuple[str, ...] = FLOATS
    tolerance: Mapping[str, Tolerance] = field(default_factory=dict)
    """By dtype under test. A dtype that is absent has a derived tolerance."""
    grad: tuple[str, ...] = ()
    grad_tolerance: Mapping[str, Tolerance] = field(default_factory=dict)
    floor: Code | None = None
    grad_floor: Code | None = None
    grad_floor_inputs: tuple[str, ...] = ()
    """Those whose gradients get the floor, if not all."""
    undefined: Code | None = None
    grad_undefined: Code | None = None
    exact_nans: bool = False
    """Each NaN of the reference's is demanded, even one that comes from an infinite input or from a rounding."""
    conventions: Mapping[str, Code] = field(default_factory=dict)
    """Other results that are accepted and noted, by their reason."""
    skip_generated: Mapping[str, str] = field(default_factory=dict)
    """Glob patterns over generated cases' names, each with its reason."""
    cases: tuple[CaseSpec, ...] = ()
    generates: bool = True
    """False where the declared cases are all that there is to check."""
    library: Library = "numpy"
    """Whose arrays the reference takes. All other code in a spec takes NumPy's."""

    def checks(self, dtype: str) -> tuple[Check, ...]:
        """The checks that this spec has in `dtype`."""
        has = {
            "output": True,
            "grad": any(is_float(each.dtype or dtype) for each in self.inputs if each.name in self.grad),
            "error": any(case.raises and dtype in case.dtypes for case in self.cases),
        }
        return tuple(check for check in CHECKS if has[check] and dtype in self.dtypes)
