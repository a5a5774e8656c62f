"""Makes a function into a backend's kernel."""

from collections.abc import Callable
from typing import Any

from optest.errors import Unsupported
from optest.functions.binding import flat_result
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
        return flat_result(result) if returns else None

    return kernel


def _also_raises(call: Callable[[], Any]) -> bool:
    """The float64 reference sees contiguous arrays, so only this shows that it takes no others, as with `x.view`."""
    try:
        call()
    except Exception:
        return True
    return False
