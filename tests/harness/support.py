"""Runs one kernel against one spec, in this process."""

from textwrap import dedent

from optest import Backend
from optest.harness.check import run_check
from optest.harness.settings import Settings
from optest.spec import catalogue
from optest.spec.loader import load_spec


def spec_from(folder, text):
    path = folder / "op.yaml"
    path.write_text(dedent(text))
    return load_spec(path)


def check(spec, forward=None, backward=None, dtype="float32", only=None, limits=None, kind=None, **settings):
    """`spec` is a loaded spec or a bundled op's name. With a backward, the gradient is checked."""
    spec = catalogue.find(spec) if isinstance(spec, str) else spec
    backend = Backend("mine", **(limits or {}))
    if forward:
        backend.kernel(spec.op)(forward)
    if backward:
        backend.grad(spec.op)(backward)
    kind = kind or ("grad" if backward else "output")
    return run_check(spec, backend, dtype, kind, Settings(**settings), only=only)


def reasons(record):
    return {failure.reason for failure in record.failures}


def failing(record):
    return [failure.id.rsplit("/", 1)[1] for failure in record.failures]


def assert_passes(record):
    assert record.status == "passed", [record.message, *(f"{each.id}: {each.message}" for each in record.failures)]
