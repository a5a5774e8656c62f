"""One set of concrete inputs."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from hashlib import blake2b
from typing import Any

import numpy as np
from numpy.random.bit_generator import ISeedSequence

from optest.dtypes import Array, name_of, widen
from optest.ragged import Ragged
from optest.values import Raw, leaves, map_leaves


@dataclass(frozen=True)
class _Seed(ISeedSequence):
    """Stands for NumPy's SeedSequence, which takes longer to make than a small case does."""

    text: str

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> Array:
        return _state(self.text, n_words, dtype)


@lru_cache(maxsize=4096)
def _state(text: str, words: int, dtype: Any) -> Array:
    digest = blake2b(text.encode(), digest_size=8).digest()
    return np.random.SeedSequence(int.from_bytes(digest)).generate_state(words, dtype)


def seeded(*parts: object) -> np.random.Generator:
    """A generator that depends on `parts` alone: not on the machine, the process or the order of cases."""
    return np.random.Generator(np.random.SFC64(_Seed("/".join(map(str, parts)))))  # type: ignore[arg-type]


def broadcasts_to(shape: tuple[int, ...], whole: tuple[int, ...]) -> bool:
    return len(shape) <= len(whole) and all(a in (1, b) for a, b in zip(shape[::-1], whole[::-1], strict=False))


def read_only(array: Array) -> Array:
    view = array.view()
    view.flags.writeable = False
    return view


@dataclass(frozen=True, eq=False)
class Case:
    name: str
    dtype: str
    inputs: Mapping[str, Any]
    """By name, in the kernel's order. The arrays are contiguous; `layouts` is applied when a kernel is called."""
    attrs: Mapping[str, Any]
    seed: int = 0
    layouts: Mapping[int, str] = field(default_factory=dict)
    """By position in `arrays`."""
    generated: bool = False
    elementwise: bool = False
    """The op is known to map each position on its own."""
    exhaustive: bool = True
    """Worth a finite difference for each element, where the size allows it."""
    positive_cotangent: bool = False
    cotangent_scale: float = 1.0
    cotangent_layout: str = ""
    sizes: Mapping[str, int] = field(default_factory=dict)
    """By name, as far as they are known."""
    searched: bool = False
    """It is there to reach a path in the kernel."""
    ordinary: bool = True
    """No pattern shapes its values, and no row repeats another."""
    calibrates: bool = False
    """The smallest error that would have failed it is measured."""
    earlier: "Case | None" = None
    """A call to make first, whose result is not judged. It shows what a kernel keeps from one call to the next."""
    updates: tuple[str, ...] = ()
    """The spec's: inputs whose final values are part of the result."""
    drawn_as: str = ""
    """The name that seeds its values, if not its own."""

    @property
    def screened(self) -> bool:
        """Its result is screened before any budget is measured."""
        return self.searched and not self.calibrates

    @cached_property
    def arrays(self) -> list[Array]:
        return leaves(list(self.inputs.values()))

    @cached_property
    def owners(self) -> list[str]:
        """For each of `arrays`, the input that it belongs to."""
        return [name for name, value in self.inputs.items() for _ in leaves(value)]

    @cached_property
    def scope(self) -> dict[str, Any]:
        """What a spec's code sees."""
        wide = {name: map_leaves(lambda array: read_only(widen(array)), value) for name, value in self.inputs.items()}
        return {"dtype": self.dtype, **self.attrs, **wide}

    @cached_property
    def wide_arrays(self) -> list[Array]:
        return leaves([self.scope[name] for name in self.inputs])

    def rng(self, purpose: str) -> np.random.Generator:
        return seeded(self.seed, self.drawn_as or self.name, purpose)

    def describe(self) -> str:
        layouts = iter([self.layouts.get(position, "") for position in range(len(self.arrays))])
        inputs = ", ".join(f"{name} {_describe(value, layouts)}" for name, value in self.inputs.items())
        attrs = ", ".join(f"{name}={value!r}" for name, value in self.attrs.items())
        parts = [inputs, attrs and f"attrs: {attrs}", self.cotangent_layout and f"cotangent {self.cotangent_layout}"]
        parts += [f"after a call with {self.earlier.describe()}"] if self.earlier else []
        return "; ".join(filter(None, parts))


_MOST_SHOWN = 6


def _describe(value: Any, layouts: Any) -> str:
    if value is None or isinstance(value, Raw):
        return repr(value and value.value)
    if isinstance(value, list):
        return "[" + ", ".join(_describe(item, layouts) for item in value) + "]"
    if isinstance(value, Ragged):
        lod = value.lod if sum(map(len, value.lod)) <= _MOST_SHOWN else f"of {len(value.lod[0]):,} sequences"
        return f"{_describe(value.data, layouts)} lod {lod}"
    shown = ""
    if 0 < value.size <= _MOST_SHOWN:
        shown = "[" + ", ".join(map(str, value.ravel())) + "]"
    return " ".join(filter(None, (name_of(value), str(value.shape), next(layouts), shown)))
