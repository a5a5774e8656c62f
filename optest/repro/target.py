"""Finds the backend, spec and case that an id names."""

import os
from collections.abc import Iterator
from dataclasses import dataclass

from optest import dtypes
from optest.backend.discovery import installed
from optest.cases.build import Recipe
from optest.errors import UsageError, suggestion
from optest.harness.suite import Suite, turned_off
from optest.harness.trial import Trial
from optest.results import CHECKS, Check
from optest.runner.options import Options
from optest.spec.catalogue import select
from optest.spec.model import OpSpec


@dataclass(frozen=True)
class Target:
    backend: str
    suite: Suite
    recipe: Recipe
    trial: Trial


def find_target(identity: str, options: Options, spec_given: bool) -> Target:
    """Raises UsageError, with the likely name, for each part that names nothing."""
    parts = identity.strip().split("/", 4)
    if len(parts) < 5 or not all(parts):
        raise UsageError(f"An id is backend/op/dtype/check/case, as a report gives it, and {identity!r} is not one.")
    backend, op, dtype, check, name = parts
    try:
        spec = _spec(op, options, spec_given)
        suite = Suite(spec, _dtype(spec, dtype), _check(spec, _dtype(spec, dtype), check), options.settings)
        recipe = _recipe(suite, name)
    except UsageError:
        group, _, method = name.partition(".")
        if group.isidentifier() and method.isidentifier():
            command = f"pytest -k '{group} and {method}'"
            raise UsageError(f"{name} is an OpTest, whose inputs are in its own code. Run it with: {command}") from None
        raise
    if (trial := suite.trial(recipe)) is None:
        cause = f"the spec turns it off: {why}" if (why := turned_off(spec, recipe)) else "the reference rejects it."
        if recipe.input_elements > options.max_elements:
            cause = "it is over the limit that --max-elements sets."
        raise UsageError(f"The case {name!r} is not run with the seed {options.seed}, because {cause}")
    return Target(backend, suite, recipe, trial)


def sources(name: str, options: Options, given: bool) -> Iterator[str]:
    """Where the backend called `name` may be, the likeliest first."""
    if given:
        yield from options.backends
        return
    # A project's file may hold a backend with the name of an installed one, and is then the one that ran.
    yield from (each for each in options.backends if each not in installed())
    yield from [f"{name}.py"] if name not in installed() and os.path.isfile(f"{name}.py") else []
    yield name


def _spec(op: str, options: Options, spec_given: bool) -> OpSpec:
    if options.specs:
        specs, errors = select(options.specs, options.max_elements)
        if found := [spec for spec in specs if spec.op == op]:
            return found[0]
        if spec_given:
            names = [spec.op for spec in specs]
            raise errors[0] if errors else UsageError(f"--spec holds no spec for {op!r}.{suggestion(op, names)}")
    specs, errors = select([op], options.max_elements)
    if errors or [spec.op for spec in specs] != [op]:
        raise errors[0] if errors else UsageError(f"Unknown op {op!r}. Give its file with --spec.")
    return specs[0]


def _dtype(spec: OpSpec, spelling: str) -> str:
    dtype = dtypes.canonical(spelling)
    if dtype is None or dtype not in spec.dtypes:
        hint = suggestion(spelling, spec.dtypes) or f" It has: {', '.join(spec.dtypes)}."
        raise UsageError(f"The spec of {spec.op} has no dtype {spelling!r}.{hint}")
    return dtype


def _check(spec: OpSpec, dtype: str, word: str) -> Check:
    checks = spec.checks(dtype)
    if found := [check for check in checks if check == word]:
        return found[0]
    hint = (word not in CHECKS and suggestion(word, checks)) or f" It has: {', '.join(checks)}."
    raise UsageError(f"The spec of {spec.op} has no check {word!r} in {dtype}.{hint}")


def _recipe(suite: Suite, name: str) -> Recipe:
    if (recipe := suite.plan.find(name)) is None:
        where = f"{suite.spec.op}/{suite.dtype}/{suite.check}"
        raise UsageError(f"{where} has no case {name!r}.{suggestion(name, suite.plan.named)}")
    return recipe
