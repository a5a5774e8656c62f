"""Names the arrays in an example call, and puts others in their places."""

import inspect
import keyword
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import numpy as np

from optest.errors import UsageError
from optest.spec.model import Library

_PLAIN = (bool, int, float, str, type(None))
_COMPILED = "_orig_mod."
"""Where torch.compile keeps the module that it wraps."""


def library_of(value: Any) -> Library | None:
    """None for what is not an array. A library that is not imported has made no array."""
    if isinstance(value, np.ndarray):
        return "numpy"
    if "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor):
        return "torch"
    if "jax" in sys.modules and isinstance(value, sys.modules["jax"].Array):
        return "jax"
    return None


@dataclass(frozen=True)
class _Place:
    name: str


@dataclass
class Binding:
    """One call, with a name for each array in it and for each plain number or text."""

    arrays: dict[str, Any] = field(default_factory=dict)
    attrs: dict[str, Any] = field(default_factory=dict)
    state: dict[str, str] = field(default_factory=dict)
    """For each of `arrays` that is a module's parameter or buffer, its name in the module."""
    _args: list[Any] = field(default_factory=list)
    _kwargs: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, names: Iterable[str], args: Sequence[Any], kwargs: Mapping[str, Any]) -> "Binding":
        binding = cls()
        binding._args = [binding._argument(name, value) for name, value in zip(names, args, strict=False)]
        binding._kwargs = {name: binding._argument(name, value) for name, value in kwargs.items()}
        return binding

    def add_state(self, tensors: Mapping[str, Any]) -> None:
        for path, tensor in tensors.items():
            self.state[self._marked(path, tensor).name] = path

    @property
    def library(self) -> Library:
        found = {library: name for name, array in self.arrays.items() if (library := library_of(array))}
        if not found:
            raise UsageError("`args` holds no NumPy, torch or JAX array, so there is nothing to vary.")
        if len(found) > 1:
            mixed = " and ".join(f"{name} is from {library}" for library, name in found.items())
            raise UsageError(f"The arrays must all be from one library, but {mixed}.")
        return next(iter(found))

    def call(self, function: Any, values: Mapping[str, Any]) -> Any:
        """Calls `function` as the example does, with `values` under these names."""
        args, kwargs = self.arguments(values)
        if not self.state:
            return function(*args, **kwargs)
        prefix = _COMPILED if hasattr(function, _COMPILED[:-1]) else ""
        state = {prefix + path: values[name] for name, path in self.state.items()}
        return sys.modules["torch"].func.functional_call(function, state, tuple(args), kwargs)

    def arguments(self, values: Mapping[str, Any]) -> tuple[list[Any], dict[str, Any]]:
        def filled(value: Any) -> Any:
            return values[value.name] if isinstance(value, _Place) else _mapped(value, lambda _, item: filled(item))

        return [filled(each) for each in self._args], {name: filled(each) for name, each in self._kwargs.items()}

    def _argument(self, name: str, value: Any) -> Any:
        if type(value) not in _PLAIN:
            return self._marked(name, value)
        name = self._unused(name)
        self.attrs[name] = value
        return _Place(name)

    def _marked(self, name: str, value: Any) -> Any:
        if library_of(value) is None:
            return _mapped(value, lambda key, item: self._marked(f"{name}_{key}", item))
        name = self._unused(name)
        self.arrays[name] = value
        return _Place(name)

    def _unused(self, wanted: str) -> str:
        name = re.sub(r"\W", "_", wanted)
        name = name if name.isidentifier() else f"layer_{name}"
        while name in self.arrays or name in self.attrs or name == "dtype" or keyword.iskeyword(name):
            name += "_"
        return name


def _items(value: Any) -> list[tuple[Any, Any]]:
    if isinstance(value, Mapping):
        return list(value.items())
    if isinstance(value, list | tuple):
        return list(zip(getattr(value, "_fields", count()), value, strict=False))
    return []


def _mapped(value: Any, function: Callable[[Any, Any], Any]) -> Any:
    """A list, tuple or dict with its items changed. It is the same object if none of them is."""
    before = _items(value)
    items = [function(key, item) for key, item in before]
    if all(new is old for new, (_, old) in zip(items, before, strict=True)):
        return value
    if isinstance(value, Mapping):
        return dict(zip(value, items, strict=True))
    return type(value)(*items) if hasattr(value, "_fields") else type(value)(items)


def named_results(result: Any, name: str = "output") -> dict[str, Any]:
    """The parts of a result that are not None, flat. A mapping's come in the order of their keys."""
    if not isinstance(result, Mapping | list | tuple):
        return {} if result is None else {name: result}
    items = sorted(_items(result), key=lambda item: str(item[0])) if isinstance(result, Mapping) else _items(result)
    return {label: part for key, item in items for label, part in named_results(item, f"{name} {key}").items()}


def flat_result(result: Any) -> Any:
    """As the harness takes a result: None, one array, or a tuple of them."""
    parts = tuple(named_results(result).values())
    return parts if len(parts) > 1 else parts[0] if parts else None


def parameter_names(function: Any) -> Iterator[str]:
    """A name for each positional argument, without end."""
    rest, named = "arg", 0
    for parameter in _parameters(function):
        if parameter.kind in (parameter.POSITIONAL_ONLY, parameter.POSITIONAL_OR_KEYWORD):
            named += 1
            yield parameter.name
        elif parameter.kind == parameter.VAR_POSITIONAL:
            rest, named = f"{parameter.name}_", 0
    yield from (f"{rest}{number}" for number in count(named))


def _parameters(function: Any) -> Iterable[inspect.Parameter]:
    with suppress(ValueError, TypeError):
        return inspect.signature(function.forward if is_module(function) else function).parameters.values()
    # torch's built-in functions have no signature, but it keeps a stand-in with one for each.
    stand_ins = sys.modules["torch"].overrides.get_testing_overrides() if "torch" in sys.modules else {}
    return inspect.signature(stand_ins[function]).parameters.values() if function in stand_ins else ()


def is_module(value: Any) -> bool:
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].nn.Module)


def state_of(module: Any) -> dict[str, Any]:
    module = getattr(module, _COMPILED[:-1], module)
    return {**dict(module.named_parameters()), **dict(module.named_buffers())} if is_module(module) else {}


def check_same_state(reference: Mapping[str, tuple[int, ...]], kernel: Mapping[str, tuple[int, ...]]) -> None:
    """Takes the shape of each parameter and buffer of the two modules."""
    causes = [
        f"only the {owner} has {', '.join(own)}"
        for owner, mine, theirs in (("reference", reference, kernel), ("kernel", kernel, reference))
        if (own := [name for name in mine if name not in theirs])
    ]
    causes += [
        f"{name} is {shape} in the reference and {kernel[name]} in the kernel"
        for name, shape in reference.items()
        if kernel.get(name, shape) != shape
    ]
    if causes:
        raise UsageError(f"The kernel must have the reference's parameters and buffers, but {'; '.join(causes)}.")


def name_of_function(function: Any, otherwise: str) -> str:
    """As part of a case's id."""
    while hasattr(function, "func") and hasattr(function, "keywords"):
        function = function.func
    owner = getattr(function, "__self__", None)
    # `apply` says nothing, where the autograd Function's own name does.
    function = owner if isinstance(owner, type) else function
    name = getattr(function, "_name", None) or getattr(function, "__name__", None) or type(function).__name__
    return otherwise if name == "<lambda>" else re.sub(r"[^\w.-]+", "_", str(name))
