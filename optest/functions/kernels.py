"""Makes a function into a backend's kernel."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from optest.errors import Unsupported
from optest.functions.binding import flat_result, library_of, named_results
from optest.functions.custom_ops import OpChecker
from optest.functions.example import ExampleCall, one_line
from optest.spec.model import OpSpec


def as_kernel(function: Any, reference: Any, example: ExampleCall, spec: OpSpec) -> Callable[..., Any]:
    """It takes the spec's inputs, and calls `function` as the example does. `reference` is None for a bundled op."""
    binding = example.binding
    returns = reference is None or len(spec.outputs) > len(spec.updates)
    checker = OpChecker.of(function)

    def kernel(*inputs: Any, **attrs: Any) -> Any:
        natives: dict[str, Any] = {}
        for each, value in zip(spec.inputs, inputs, strict=True):
            if isinstance(value, list):
                natives |= {f"{each.name}_{place}": item for place, item in enumerate(value)}
            elif value is not None:
                # A module makes its own parameters, so it may count on their layout.
                is_own = each.name in binding.state and each.name not in spec.updates
                natives[each.name] = value.contiguous() if is_own else value
        values = {**binding.attrs, **example.at_home(natives)}
        if checker:
            checker.check(*binding.arguments(values))
        try:
            result = binding.call(function, values)
        except Unsupported:
            raise
        except Exception as error:
            if reference is not None and _also_raises(lambda: binding.call(reference, values)):
                raise Unsupported(f"the reference refuses these arguments as well: {one_line(error)}") from error
            raise
        if not returns:
            return None
        parts = list(named_results(result).values())
        if reference is not None and not spec.updates:
            parts = _with_fair_views_copied(example, parts, values, lambda: binding.call(reference, values))
        return flat_result(parts)

    return kernel


def _also_raises(call: Callable[[], Any]) -> bool:
    """The float64 reference sees contiguous arrays, so only this shows that it takes no others, as with `x.view`."""
    try:
        call()
    except Exception:
        return True
    return False


def _with_fair_views_copied(
    example: ExampleCall, parts: list[Any], values: Mapping[str, Any], reference: Callable[[], Any]
) -> list[Any]:
    """Whether a reshape or a cast gives a view depends on the layout and the dtype, which the float64 run lacks."""
    arrays = example.arrays
    inputs = [values[name] for name in example.binding.arrays]

    def is_view(part: Any) -> bool:
        return library_of(part) == example.binding.library and any(arrays.shares_memory(part, each) for each in inputs)

    if arrays.immutable or not any(map(is_view, parts)):
        return parts
    with suppress(Exception):
        pairs = zip(parts, named_results(reference()).values(), strict=True)
        return [_copy(part) if is_view(theirs) else part for part, theirs in pairs]
    return parts


def _copy(array: Any) -> Any:
    return array.clone() if library_of(array) == "torch" else array.copy()
