"""Writes the files with which someone starts on an op."""

import json
import os
import re
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from string import Template

from optest.errors import UsageError
from optest.spec import catalogue
from optest.spec.model import OpSpec

_LONGEST_STEM = 48
"""Characters. At four bytes each, a file's name still fits any file system."""


@dataclass(frozen=True)
class Starter:
    spec: Path
    kernel: Path
    spec_is_new: bool


def write_starter(op: str) -> Starter:
    """A spec and kernels that pass it. For an op that has a spec, kernels with its signature and no bodies."""
    if not op or op != op.strip() or "/" in op or not op.isprintable():
        raise UsageError(f"{op!r} cannot name an op. It must be printable text with no '/' and no space at either end.")
    stem = re.sub(r"\W+", "_", op)[:_LONGEST_STEM]
    kernel = Path(f"{stem}_kernel.py")
    if spec := catalogue.find(op):
        _write_all({kernel: _stubs(spec)})
        return Starter(spec.path, kernel, spec_is_new=False)
    path = catalogue.PROJECT_FOLDER / f"{stem}.yaml"
    _write_all({path: _fill("spec.yaml", op), kernel: _fill("kernel.py", op)})
    return Starter(path, kernel, spec_is_new=True)


def _fill(template: str, op: str, **values: str) -> str:
    text = (files(__package__) / "templates" / f"{template}.txt").read_text(encoding="utf-8")
    # A JSON string is a string in both YAML and Python.
    return Template(text).substitute(values, op=json.dumps(op, ensure_ascii=False))


def _stubs(spec: OpSpec) -> str:
    names = [*(each.name for each in spec.inputs), *(["*", *spec.attrs] if spec.attrs else [])]
    parameters = ", ".join(names)
    text = _fill("forward.py", spec.op, parameters=parameters)
    if not spec.grad:
        return text
    cotangent = "dout"
    while cotangent in names:
        cotangent += "_"
    gradients = "the gradient of " if len(spec.grad) == 1 else "a tuple of the gradients of "
    return text + _fill(
        "backward.py", spec.op, parameters=parameters, cotangent=cotangent, gradients=gradients + ", ".join(spec.grad)
    )


def _write_all(contents: dict[Path, str]) -> None:
    for path in contents:
        if os.path.lexists(path):
            raise UsageError(f"{path} exists already, so nothing was written.")
    for path, text in contents.items():
        try:
            path.parent.mkdir(exist_ok=True)
            with path.open("x", encoding="utf-8") as stream:
                stream.write(text)
        except OSError as error:
            raise UsageError(f"Cannot write {path}: {error.filename}: {error.strerror}.") from None
