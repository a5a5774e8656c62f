import contextlib
import copy
import json
import math

import numpy as np
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from optest.dtypes import DTYPES, FLOATS, INTEGERS, round_to
from optest.errors import SpecError
from optest.spec import keys
from tests.spec.support import HEAD, load, load_case

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)

FULL = """\
op: f
summary: Everything.
inputs:
  x: {shape: [..., 2 * d], domain: [0, k], constrain: abs(x)}
  r: {ragged: true, dtype: int8, optional: true}
  xs: {list: true}
attrs: {k: 1, to: required, flag: false}
outputs: {a: {dtype: to}, b: null}
reference: |
  y = x * k
  return y, r
dtypes: [float16, int32]
tolerance: {float16: {ulp: 1}}
grad: [x]
floor: {scale: 1, reason: why}
conventions: {why: -expected}
skip_generated: {long: why}
cases:
  one:
    inputs: {x: {shape: [2, 2], uniform: [0, 1], put: [{at: [0, 1], value: 1}]}, r: {values: [1], lod: [1]}, xs: [[1]]}
    sweep: {to: [half, int8], d: [1]}
    sizes: {...: [2]}
    expect: {a: [1], b: {values: [1], lod: [1]}}
    checks: [output]
  two: {inputs: {x: {raw: 1}}, attrs: {to: bool}, raises: ValueError, dtypes: [int32], generate: false}
"""
NAMES = st.sampled_from([*keys.SPEC, *keys.CASE, *keys.DATA, *keys.INPUT, "x", "k", "d", "to", "...", "half", "<<"])
SCALARS = st.none() | st.booleans() | st.integers() | st.floats()
ANYTHING = st.recursive(
    SCALARS | NAMES | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner, max_size=3),
    max_leaves=5,
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("properties")


def places(value, path=()):
    for key, child in value.items() if isinstance(value, dict) else enumerate(value):
        yield (*path, key)
        if isinstance(child, dict | list):
            yield from places(child, (*path, key))


DOCUMENT = yaml.safe_load(FULL)


def assert_loads_or_is_refused(folder, data):
    try:
        spec = load(folder, data)
    except SpecError as error:
        assert 1 <= error.line <= len(data.decode(errors="replace").splitlines()) + 1
        assert error.cause
    else:
        assert all(case.dtypes and set(case.dtypes) <= set(spec.dtypes) for case in spec.cases)
        assert all(list(case.attrs) == list(spec.attrs) for case in spec.cases)


def test_the_spec_that_is_mutated_is_sound(folder):
    assert [case.name for case in load(folder, FULL).cases] == ["one,to=float16,d=1", "one,to=int8,d=1", "two"]


@seeded
@given(st.sampled_from(list(places(DOCUMENT))), ANYTHING)
def test_any_value_anywhere_loads_or_is_refused(folder, place, value):
    holder = document = copy.deepcopy(DOCUMENT)
    for key in place[:-1]:
        holder = holder[key]
    holder[place[-1]] = value
    assert_loads_or_is_refused(folder, yaml.dump(document, Dumper=yaml.CSafeDumper, sort_keys=False).encode())


@seeded
@given(
    st.integers(0, len(FULL)),
    st.integers(0, 6),
    st.text("[]{}(),:#&*!|>'\"\t\n -0.ex", max_size=3).map(str.encode) | st.binary(max_size=2),
)
def test_any_slip_of_the_hand_loads_or_is_refused(folder, position, removed, inserted):
    assert_loads_or_is_refused(folder, FULL[:position].encode() + inserted + FULL[position + removed :].encode())


def as_tuples(value):
    return tuple(map(as_tuples, value)) if isinstance(value, list) else value


@seeded
@given(st.recursive(SCALARS, lambda inner: st.lists(inner, max_size=3), max_leaves=6))
def test_an_attr_typed_as_python_or_json_is_that_value(folder, value):
    attrs = load(folder, f"{HEAD}attrs: {{a: {value!r}, b: {as_tuples(value)!r}, c: {json.dumps(value)}}}").attrs
    assert repr(attrs) == repr(dict.fromkeys("abc", value))


NEAR_OVERFLOW = st.builds(
    lambda form, steps: form.max * (1 + steps * form.eps / 8),
    st.sampled_from([DTYPES[name] for name in FLOATS[:-1]]),
    st.integers(-4, 8),
)
NEAR_POWERS = st.builds(
    lambda sign, bits, step: sign * 2**bits + step,
    st.sampled_from([1, -1]),
    st.sampled_from([7, 8, 15, 16, 31, 32, 63, 64]),
    st.integers(-1, 1),
)


@seeded
@given(st.floats() | NEAR_OVERFLOW | NEAR_POWERS)
def test_a_literal_keeps_exactly_the_dtypes_in_which_numpy_keeps_it(folder, value):
    kept = [
        name for name in FLOATS if not math.isfinite(value) or np.isfinite(round_to(np.array([float(value)]), name))
    ]
    for name in INTEGERS:
        with contextlib.suppress(OverflowError, ValueError):
            kept += [name] * (np.array(int(value), name).item() == value)
    case = load_case(folder, f"{{inputs: {{x: [{value!r}]}}}}", f"dtypes: {[*FLOATS, *INTEGERS]}")
    assert (list(case.dtypes), repr(case.inputs["x"].values)) == (kept, repr([value]))
