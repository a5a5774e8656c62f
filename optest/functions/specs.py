"""Makes a spec from a reference function and one example."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from optest.cases.survey import Survey
from optest.cases.template import make_template
from optest.dtypes import Array, is_float, name_of, widen
from optest.errors import UsageError
from optest.functions.binding import flat_result
from optest.functions.domains import Bound, Domain, Integers, as_offsets, float_domains, offsets_in
from optest.functions.example import Behaviour, ExampleCall
from optest.functions.mentions import numbers_named_by
from optest.functions.probe import MOST_ELEMENTS, Probe
from optest.functions.sizes import Shapes, learn_shapes, renamed, with_twins_tied
from optest.functions.standing_in import standing_in
from optest.functions.stated import dim_of, names_in, stated_shapes
from optest.reference import Rejected, reference_of
from optest.spec.model import AttrRange, CaseSpec, Code, InputSpec, OpSpec, OutputSpec
from optest.values import leaves

_LEAST_HALVED = 16


@dataclass(frozen=True)
class Described:
    spec: OpSpec
    warnings: Sequence[str] = ()


def plain_spec(op: str, reference: Any, example: ExampleCall, dtypes: Sequence[str]) -> OpSpec:
    """The reference and the example alone, with every size fixed. Raises UsageError."""
    binding, values = example.binding, example.values
    behaviours = {dtype: example.behaviour(reference, dtype) for dtype in dict.fromkeys((example.dtype, *dtypes))}
    own = behaviours[example.dtype]
    updates = tuple(name for name in values if any(name in each.updates for each in behaviours.values()))
    if not own.outputs and not updates:
        raise UsageError("The reference returns no array and writes to no argument, so there is nothing to check.")

    def function(scope: Mapping[str, Any]) -> Any:
        with standing_in(binding.library, reference, scope):
            return flat_result(binding.call(reference, scope))

    def dtype_of(name: str, scope: Mapping[str, Any]) -> str:
        return name_of(behaviours.get(scope["dtype"], own).outputs[name])

    # The bounds of an index use the shapes of the inputs before it. The harness gives the first input most attention.
    order = sorted(values, key=lambda name: _rank(values[name], example.dtype))
    spec = OpSpec(
        op,
        tuple(InputSpec(name, values[name].shape, _fixed_dtype(values[name], example.dtype)) for name in order),
        Code(function),
        family="project",
        attrs=binding.attrs,
        attr_ranges=held(binding.attrs),
        outputs=(*(OutputSpec(name, Code(partial(dtype_of, name))) for name in own.outputs), *map(OutputSpec, updates)),
        updates=updates,
        dtypes=tuple(dtypes),
        cases=(example.case(dtypes),),
        library=binding.library,
        path=Path(op),
    )
    _check_in_float64(probe_of(spec, example), own)
    if binding.library == "torch" and any(each.dtype.kind in "iu" for each in own.outputs.values()):
        return replace(spec, conventions={"tied values in another order": Code(partial(_in_kernels_order, spec))})
    return spec


def _in_kernels_order(spec: OpSpec, scope: Mapping[str, Any]) -> Any:
    from optest.reference.torch import reference_of

    orders = [each for each in leaves(scope["got"]) if each.dtype.kind in "iu"]
    return reference_of(spec).evaluate_following(scope, orders)


def held(attrs: Mapping[str, Any]) -> dict[str, AttrRange]:
    return {name: AttrRange((value,)) for name, value in attrs.items()}


def probe_of(spec: OpSpec, example: ExampleCall) -> Probe:
    return Probe(spec, example.dtype, {each.name: widen(example.values[each.name]) for each in spec.inputs})


def _rank(array: Array, dtype: str) -> tuple[bool, bool, int]:
    is_integer = array.dtype.kind in "iu"
    return name_of(array) != dtype, is_integer, -array.ndim if is_integer else 0


def _fixed_dtype(array: Array, tested: str) -> str | None:
    return None if name_of(array) == tested else name_of(array)


def _check_in_float64(probe: Probe, own: Behaviour) -> None:
    try:
        reference_of(probe.spec).evaluate(probe.scope())
    except Rejected as error:
        cause = str(error).partition("\n")[0].rstrip(". ")
        raise UsageError(f"optest runs the reference in float64 on the CPU, and there it raises {cause}.") from error
    for (name, native), wide in zip(own.outputs.items(), probe.results() or [], strict=False):
        if native.shape != wide.shape and native.ndim != 1:
            raise UsageError(
                f"optest runs the reference in float64, and there its {name} is {wide.shape} and not {native.shape}: "
                "it must not depend on the bits of a float."
            )


def with_search(
    spec: OpSpec, reference: Any, example: ExampleCall, stated: Mapping[str, Any] | None = None
) -> Described:
    """A plain spec, with the sizes and values that may vary. Raises UsageError."""
    whole = probe_of(spec, example)
    offsets = offsets_in(whole)
    repairs = {name: partial(as_offsets, name, total) for name, total in offsets.items()}
    whole = replace(whole, fixed=tuple(example.binding.state), repairs=repairs)
    probe = whole.miniature()
    domains = float_domains(probe)
    domains |= {name: Domain((0, Code(Bound((total,)))), Code(repairs[name])) for name, total in offsets.items()}
    probe = _with_telling_values(probe, domains)
    integers = [name for name, x in probe.values.items() if x.dtype.kind in "iu" and name not in offsets]
    # What the reference takes only as the example has it keeps its shape too.
    rigid = [name for name, domain in domains.items() if domain is None]
    learn = partial(learn_shapes, whole, replace(probe, fixed=(*probe.fixed, *rigid)))
    shapes = learn() if stated is None else stated_shapes(stated, whole, learn)
    inputs = {each.name: each for each in spec.inputs}
    for name in integers:
        earlier = list(inputs)[: list(inputs).index(name)]
        learner = Integers(
            name, name_of(example.values[name]), whole, probe, shapes, earlier, numbers_named_by(reference)
        )
        if stated is None and (tied := with_twins_tied(whole, shapes)) != shapes:
            # An index into two inputs is held back by each, so its bound follows their sizes only if both grow.
            shapes = tied if replace(learner, shapes=tied).follows_a_size > learner.follows_a_size else shapes
        domains[name] = replace(learner, shapes=shapes).domain()
        if domains[name] == Domain():
            domains[name] = learner.as_in_example() if inputs[name].dtype else Domain()
        elif not inputs[name].dtype:
            inputs[name] = replace(inputs[name], dtype=example.dtype)
        if (domain := domains[name]) and domain.room and stated is None:
            shapes = _with_room(shapes, *domain.room)
    rigid = [name for name, domain in domains.items() if domain is None]
    for name, each in inputs.items():
        dims = (dim_of(shapes.dims[name, axis], spec.attrs) for axis in range(whole.values[name].ndim))
        domain = domains.get(name, Domain()) or Domain(constrain=Code(partial(_as_given, name, whole.values[name])))
        inputs[name] = replace(each, shape=tuple(dims), domain=domain.limits, constrain=domain.constrain)
    spec = replace(spec, inputs=tuple(inputs.values()))
    warnings = [f"The reference refuses drawn values for {name}, so it keeps the example's." for name in rigid]
    return Described(with_drawn_cases(spec, shapes.sizes, {}), warnings)


def _as_given(name: str, values: Array, scope: Mapping[str, Any]) -> Array:
    if scope[name].shape != values.shape:
        raise ValueError(f"{name} keeps the example's values, and so its shape")
    return values


def _with_telling_values(probe: Probe, domains: Mapping[str, Domain | None]) -> Probe:
    """An example may hold zeros, as a fresh cache does, and then no index makes a difference."""
    rng = np.random.default_rng(0)
    floats = {name: x for name, x in probe.values.items() if is_float(x) and domains[name] == Domain()}
    varied = probe.with_values({name: rng.uniform(0.3, 0.9, x.shape) for name, x in floats.items()})
    return probe if varied.results() is None else varied


def _with_room(shapes: Shapes, axis: tuple[str, int], bound: Bound) -> Shapes:
    """Indices that must all differ can only be many if the axis into which they point grows with them."""
    if not bound.axes or bound.offset != -1 or bound.less:
        return shapes
    count, (places, *others) = shapes.dims[axis], (shapes.dims[each] for each in bound.axes)
    if not places.isidentifier() or places in names_in(" ".join([count, *others])):
        return shapes
    needed = f"-(-({count}) // max(1, {others[0]}))" if others else count
    spare = f"{places}_spare"
    sizes = {name: size for name, size in shapes.sizes.items() if name != places}
    sizes[spare] = shapes.sizes[places] - eval(needed, dict(shapes.sizes)) + 1
    whole = f"max(0, {needed} + {spare} - 1)"
    return Shapes({each: renamed(dim, places, whole) for each, dim in shapes.dims.items()}, sizes)


def with_drawn_cases(spec: OpSpec, sizes: Mapping[str, int], inputs: Mapping[str, Any]) -> OpSpec:
    """Adds drawn values at the example's `sizes`. Generated cases start there, or from a smaller copy."""
    example = replace(spec.cases[0], sizes=sizes)
    drawn = CaseSpec("drawn", inputs=inputs, attrs=spec.attrs, sizes=sizes, dtypes=spec.dtypes)

    def survey(case: CaseSpec) -> Survey:
        return Survey(spec, make_template(spec, case), "float64" if is_float(spec.dtypes[0]) else spec.dtypes[0])

    def takes(tried: Mapping[str, int]) -> bool:
        return survey(drawn).sample(tried) is not None

    small = _halved(dict(sizes), survey(drawn).template.elements, takes)
    if small == sizes:
        cases = [drawn] if takes(sizes) else []
    else:
        cases = [replace(drawn, name="drawn-smaller", sizes=small), replace(drawn, generate=False)]
    return replace(spec, cases=(example, *cases))


def _halved(
    sizes: dict[str, int], elements: Callable[[dict[str, int]], int], takes: Callable[[dict[str, int]], bool]
) -> dict[str, int]:
    stuck: set[str] = set()
    while elements(sizes) > MOST_ELEMENTS and (
        long := [n for n in sizes if sizes[n] >= _LEAST_HALVED and n not in stuck]
    ):
        name = max(long, key=sizes.__getitem__)
        if takes(halved := {**sizes, name: sizes[name] // 2}):
            sizes = halved
        else:
            stuck.add(name)
    return sizes
