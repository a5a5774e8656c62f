"""Writes spec files for tests."""

from textwrap import dedent

import pytest

from optest.errors import SpecError
from optest.spec.loader import load_spec

HEAD = "op: f\ninputs: [x]\nreference: x\n"
"""Three lines: what a test adds starts on line 4."""


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else dedent(text).lstrip("\n").encode())
    return path


def load(folder, text, **options):
    return load_spec(write(folder / "f.yaml", text), **options)


def refusal(folder, text, **options):
    with pytest.raises(SpecError) as caught:
        load(folder, text, **options)
    assert str(caught.value).startswith(f"{folder / 'f.yaml'}:{caught.value.line}: ")
    return caught.value


def load_case(folder, case, extra=""):
    [only] = load(folder, f"{HEAD}{extra}\ncases:\n  a: {case}\n").cases
    return only
