import re
from pathlib import Path

import pytest
import yaml

from optest.spec import keys
from optest.spec.catalogue import bundled
from tests.spec.support import HEAD

jsonschema = pytest.importorskip("jsonschema")
VALIDATOR = jsonschema.Draft7Validator(keys.json_schema())


def faults(text):
    return [error.message for error in VALIDATOR.iter_errors(yaml.load(text, yaml.CSafeLoader))]


def test_the_schema_is_one():
    assert jsonschema.Draft7Validator(VALIDATOR.META_SCHEMA).is_valid(VALIDATOR.schema)


def test_every_bundled_spec_fits_the_schema():
    found = {op: faults(path.read_bytes()) for op, path in bundled().items()}
    assert found
    assert {op: messages for op, messages in found.items() if messages} == {}


@pytest.mark.parametrize(
    "text",
    [
        "op: f\ninputs: [x]",
        "op: f\ninputs: {x: {shap: [1]}}\nreference: x",
        HEAD + "tolerence: exact",
        HEAD + "tolerance: {rtoll: 1}",
        HEAD + "floor: {scale: 1}",
        HEAD + "cases: {a: {raise: ValueError}}",
        HEAD + "cases: {a: {inputs: {x: {unifrom: [0, 1]}}}}",
        HEAD + "cases: {a: {inputs: {x: [{unifrom: [0, 1]}]}}}",
    ],
)
def test_the_schema_refuses_bad_keys(text):
    assert faults(text)


def test_the_manual_names_every_key():
    manual = (Path(__file__).parents[2] / "docs/specs.md").read_text(encoding="utf-8")
    words = set(re.findall(r"\w+", " ".join(re.findall(r"`[^`\n]+`", manual))))
    tables = [keys.SPEC, keys.INPUT, keys.CASE, keys.DATA, keys.PUT, keys.GRAD_TOLERANCE, keys.FLOOR, keys.UNDEFINED]
    assert {key for table in tables for key in table} <= words
