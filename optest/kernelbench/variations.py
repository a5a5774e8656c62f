"""Cases at the problem's own shapes, with other values for its inputs and its parameters."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from optest.cases.case import seeded
from optest.cases.effort import Effort
from optest.dtypes import Array, is_float, name_of, round_to, widen
from optest.functions.domains import float_domains
from optest.functions.example import ExampleCall
from optest.functions.probe import count_nonfinite
from optest.functions.specs import probe_of
from optest.kernelbench.problem import Problem
from optest.reference.torch_modes import Watching
from optest.spec.model import CaseSpec, Data, OpSpec

Draw = Callable[[np.random.Generator, tuple[int, ...]], Array]

_DRAWING_OPS = frozenset({"rand", "rand_like", "randn", "randn_like", "uniform_", "normal_", "normal"})
_DEEP_ROUNDS = 4


def _scaled(scale: float) -> Draw:
    return lambda rng, shape: scale * rng.standard_normal(shape)


# For each case: how its inputs are drawn, and its parameters' scale beside that of their initial values.
# exp overflows float32 at 89, and an epsilon of 1e-5 shows beside a variance of 1e-6.
_QUICK: dict[str, tuple[Draw, float]] = {
    "both-signs": (_scaled(1), 1),
    "scale-100": (_scaled(100), 1),
    "scale-0.001": (_scaled(1e-3), 1),
}
_NORMAL: dict[str, tuple[Draw, float]] = {
    **_QUICK,
    "negative": (lambda rng, shape: rng.uniform(-3, -0.5, shape), 1),
    "scale-10": (_scaled(10), 1),
    "scale-0.1": (_scaled(0.1), 1),
    "scale-3000": (_scaled(3000), 1),
    "mixed-scales": (lambda rng, shape: rng.standard_normal(shape) * 10 ** rng.uniform(-2, 2, shape), 1),
    "large-parameters": (_scaled(1), 10),
    "small-parameters": (_scaled(1), 0.01),
}


class _Redrawing(Watching):
    """Changes the random numbers inside `get_inputs`, so that a triangular matrix or a softmax stays one."""

    def __init__(self, draw: Callable[[tuple[int, ...]], Array]) -> None:
        super().__init__()
        self._draw, self.has_drawn = draw, False

    def seen(self, op: Any, result: Any) -> None:
        if op.overloadpacket.__name__ in _DRAWING_OPS and result.is_floating_point():
            result.copy_(torch.from_numpy(np.asarray(self._draw(tuple(result.shape)))))
            self.has_drawn = True


class Variations:
    def __init__(self, problem: Problem, example: ExampleCall, spec: OpSpec) -> None:
        self._problem, self._example, self._spec = problem, example, spec
        self._floats = [name for name, array in example.values.items() if is_float(array)]
        self._parameters = [name for name in self._floats if name in example.binding.state]
        self._probe = probe_of(spec, example)
        self._usual = count_nonfinite(self._probe.results() or [])
        self._limits: dict[str, Any] | None = None
        self.dropped: list[str] = []
        """The cases on which the model itself gives no finite answer."""

    def cases(self, effort: Effort) -> Iterator[CaseSpec]:
        # A solution that keeps an answer may look only at some of what it is given.
        example = self._example.values
        if self._parameters:
            yield from self._case("other-parameters", {**example, **self._drawn_parameters("other-parameters", 1)})
        inputs = [name for name in example if name not in self._example.binding.state]
        if len(inputs) > 1:
            others = self._drawn_inputs("other", None)
            for name in inputs:
                yield from self._case(f"other-{name}", {**example, name: others[name]})
        for round_ in range(_DEEP_ROUNDS if effort == "deep" else 1):
            for label, (draw, scale) in (_QUICK if effort == "quick" else _NORMAL).items():
                name = f"{label}-{round_ + 1}" if round_ else label
                if scale == 1 or self._parameters:
                    drawn = {**self._drawn_inputs(name, draw), **self._drawn_parameters(name, scale)}
                    yield from self._case(name, drawn)

    def _drawn_inputs(self, name: str, draw: Draw | None) -> dict[str, Array]:
        rng = seeded(self._problem.seed, name, "inputs")
        number = int(rng.integers(1, 2**31))
        if draw is None:
            return ExampleCall(self._problem.binding(number)).values
        with _Redrawing(lambda shape: draw(rng, shape)) as mode:
            binding = self._problem.binding(number)
        values = ExampleCall(binding).values
        unvaried = [] if mode.has_drawn else [each for each in self._floats if each not in self._parameters]
        return {**values, **{each: draw(rng, values[each].shape) for each in unvaried}}

    def _drawn_parameters(self, name: str, scale: float) -> dict[str, Array]:
        rng = seeded(self._problem.seed, name, "parameters")

        def drawn(initial: Array) -> Array:
            finite = np.isfinite(initial)
            size = np.sqrt(np.mean(np.square(initial), where=finite)) if finite.any() else 0
            # The infinities of a mask stay where they are.
            return np.where(finite, scale * (size or 1) * rng.standard_normal(initial.shape), initial)

        return {each: drawn(widen(self._example.values[each])) for each in self._parameters}

    def _case(self, name: str, values: Mapping[str, Array]) -> Iterator[CaseSpec]:
        for folds in (False, True):
            tried = self._inside_domains(values) if folds else values
            rounded = {key: round_to(np.asarray(x), name_of(self._example.values[key])) for key, x in tried.items()}
            if self._is_answered(rounded):
                inputs = {key: Data(array, array.shape) for key, array in rounded.items()}
                yield replace(self._spec.cases[0], name=name, inputs=inputs)
                return
        self.dropped.append(name)

    def _is_answered(self, values: Mapping[str, Array]) -> bool:
        """In the model's own dtype, since a solution cannot be asked for more range than that."""
        try:
            results = self._example.run(self._problem.model, values).outputs.values()
        except Exception:
            return False
        return count_nonfinite(list(results)) <= self._usual

    def _inside_domains(self, values: Mapping[str, Array]) -> dict[str, Array]:
        """Folds each input into the range in which the model is defined, such as that of a variance."""
        if self._limits is None:
            domains = float_domains(self._probe, without_nans=True)
            self._limits = {name: domain.limits if domain else () for name, domain in domains.items()}

        def folded(name: str, x: Array) -> Array:
            if (limits := self._limits and self._limits.get(name)) is None:
                return x
            if not limits:
                return self._example.values[name]
            low, high = limits
            if np.isfinite(low) and np.isfinite(high):
                return np.asarray(low + np.abs(widen(x)) % (high - low))
            return np.asarray(low + np.abs(x) if np.isfinite(low) else high - np.abs(x))

        return {name: folded(name, x) for name, x in values.items()}
