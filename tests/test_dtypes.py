"""The float8, float4 and int4 dtypes: their rounding, and checks in them."""

import base64
import zlib
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest

import optest
from optest.backend.arrays import Arrays
from optest.backend.arrays.base import place
from optest.cases.draw import Draw
from optest.cases.layouts import LAYOUTS, held_in, lay_out
from optest.cases.mixtures import OF_FLOATS
from optest.cases.patterns import patterns_for
from optest.dtypes import DTYPES, NARROW, NARROW_FLOATS, round_to, widen
from optest.repro.script.helpers import HELPERS
from optest.repro.script.values import array_source
from tests.harness.support import assert_passes, check, spec_from


def every_value(dtype):
    return np.arange(256 if "8" in dtype[:6] else 16, dtype=np.uint8).view(dtype)


@pytest.mark.parametrize("dtype", NARROW_FLOATS)
def test_rounding_is_single_and_to_the_nearest(dtype):
    wide = widen(every_value(dtype))
    held = np.unique(wide[np.isfinite(wide)])
    low, high = held[:-1], held[1:]
    middle = (low + high) / 2
    # A float32 on the way would turn these neighbours of a tie into the tie.
    for given, nearest in ((held, held), (np.nextafter(middle, low), low), (np.nextafter(middle, high), high)):
        assert widen(round_to(given, dtype)).tolist() == nearest.tolist()
    for below, above, tie in zip(low, high, widen(round_to(middle, dtype)), strict=True):
        assert tie in (below, above)
        assert Fraction(tie) / Fraction(above - below) % 2 == 0


@pytest.mark.parametrize(
    ("dtype", "overflow", "largest", "past"),
    [
        ("float8_e4m3fn", "nan", 448, np.nan),
        ("float8_e5m2", "inf", 57344, np.inf),
        ("float8_e4m3fnuz", "nan", 240, np.nan),
        ("float8_e5m2fnuz", "nan", 57344, np.nan),
        ("float8_e8m0fnu", "nan", 2.0**127, np.nan),
        ("float4_e2m1fn", "saturate", 6, 6),
    ],
)
def test_what_overflow_gives(dtype, overflow, largest, past):
    form = DTYPES[dtype]
    edge = largest + form.overflow_margin
    given = np.array([np.nextafter(edge, 0), np.nextafter(edge, np.inf), 1e300, np.inf])
    assert (form.overflow, form.max) == (overflow, largest)
    np.testing.assert_array_equal(widen(form.round(given)), [largest, past, past, past])
    assert widen(form.saturate(given)).tolist() == [largest] * 4


def test_four_bit_integers_wrap():
    given = np.array([-9, -1, 7, 8, 17])
    assert widen(round_to(given, "int4")).tolist() == [7, -1, 7, -8, 1]
    assert widen(round_to(round_to(given, "int4"), "uint4")).tolist() == [7, 15, 7, 8, 1]


@pytest.mark.parametrize("dtype", NARROW)
def test_a_pattern_has_nan_only_where_it_means_to(dtype):
    for name, pattern in patterns_for(dtype).items():
        with np.errstate(all="ignore"):
            values = np.asarray(pattern(Draw(np.random.default_rng(0), (4, 64), dtype)))
        np.testing.assert_array_equal(widen(round_to(values, dtype)), values, name)
        assert (
            "nan" in name + "".join(OF_FLOATS.get(name, ()))
            or name.endswith(("-values", "-value"))
            or not np.isnan(values).any()
        ), name


@pytest.mark.parametrize("dtype", NARROW)
def test_a_script_holds_every_value_in_every_layout(dtype):
    scope = {"np": np, "ml_dtypes": ml_dtypes, "nan": np.nan, "inf": np.inf, "zlib": zlib, "base64": base64}
    exec("".join(HELPERS[name] for name in ("strided", "put", "unpack")), scope)
    for row in every_value(dtype).reshape(-1, 1, 4, 4):
        for layout in ["", *LAYOUTS]:
            np.testing.assert_array_equal(widen(eval(array_source(row, layout), scope)), widen(row))


@pytest.mark.parametrize("library", ["torch", "jax", pytest.param("paddle", marks=pytest.mark.slow)])
@pytest.mark.parametrize("dtype", NARROW)
def test_each_library_takes_what_it_has_and_declines_the_rest(library, dtype):
    pytest.importorskip(library)
    arrays, values = Arrays.of(library), held_in("broadcast", np.resize(every_value(dtype), (2, 32, 8)))
    if library == "paddle" and dtype not in ("float8_e4m3fn", "float8_e5m2"):
        with pytest.raises(optest.Unsupported):
            arrays.to_native(values)
        return
    packed = (library, dtype) == ("torch", "float4_e2m1fn")
    for layout in ["", "broadcast"] if packed else ["", *LAYOUTS]:
        native = place(arrays, lay_out(values, layout)).native
        assert dtype in str(native.dtype)
        back = arrays.to_numpy(native)
        assert (back.dtype, back.shape, back.tobytes()) == (values.dtype, values.shape, values.tobytes())


def test_torch_reads_the_values_that_were_meant():
    torch = pytest.importorskip("torch")
    arrays = Arrays.of("torch")
    for dtype in NARROW_FLOATS[:-1]:
        np.testing.assert_array_equal(arrays.to_native(every_value(dtype)).double().numpy(), widen(every_value(dtype)))
    assert arrays.to_native(np.array([-8, 7], "int4")).view(torch.int8).tolist() == [-8, 7]
    assert arrays.to_native(np.array([0.5, -6], "float4_e2m1fn")).view(torch.uint8).tolist() == [0xF1]
    with pytest.raises(optest.Unsupported, match="in pairs"):
        arrays.to_native(np.zeros(3, "float4_e2m1fn"))


@pytest.mark.parametrize("tolerance", ["", "tolerance: exact"])
@pytest.mark.parametrize(
    ("source", "dtype"), [("float32", "float8_e4m3fn"), ("float32", "float8_e5m2"), ("bfloat16", "float8_e5m2")]
)
def test_a_spec_demands_a_saturating_cast_or_the_other(tmp_path, source, dtype, tolerance):
    top = DTYPES[dtype].max
    casts = {"x": lambda x: x.astype(dtype), f"np.clip(x, -{top}, {top})": lambda x: x.clip(-top, top).astype(dtype)}
    for reference, right in casts.items():
        text = f"op: narrow\ninputs: [x]\nreference: {reference}\noutputs: {{y: {{dtype: {dtype}}}}}\n{tolerance}"
        spec = spec_from(tmp_path, text)
        for kernel in casts.values():
            record = check(spec, kernel, dtype=source, effort="quick", max_elements=5000)
            assert record.status == ("passed" if kernel is right else "failed"), record.failures[:1]


@pytest.mark.parametrize("dtype", ["float8_e4m3fn", "float8_e5m2", "float8_e4m3fnuz"])
def test_rounding_decides_an_overflow_only_at_the_very_edge(tmp_path, dtype):
    form = DTYPES[dtype]
    edge = form.max + form.overflow_margin
    values = {"below": edge * (1 - 2e-7), "above": edge * (1 + 2e-7), "largest": form.max, "far": 2 * form.max}
    cases = ", ".join(f"{name}: {{inputs: {{x: [{value / 3}]}}}}" for name, value in values.items())
    outputs = f"{{y: {{dtype: {dtype}}}}}"
    spec = spec_from(tmp_path, f"{{op: triple, inputs: [x], reference: 3 * x, outputs: {outputs}, cases: {{{cases}}}}}")

    def status(case, result):
        return check(spec, lambda x: form.round(np.full(x.shape, result)), only=case).status

    assert [status("below", np.inf), status("above", form.max)] == ["passed", "passed"]
    assert [status("largest", np.inf), status("far", form.max)] == ["failed", "failed"]


@pytest.mark.parametrize("dtype", NARROW)
def test_each_is_an_input_beside_another_dtype(tmp_path, dtype):
    inputs = f"{{x: {{shape: [n]}}, w: {{shape: [n], dtype: {dtype}}}}}"
    spec = spec_from(tmp_path, f"{{op: scaled, inputs: {inputs}, reference: x * w}}")
    assert_passes(check(spec, lambda x, w: x * w.astype("float32"), effort="quick", max_elements=5000))

    def loses_the_top_bit(x, w):
        return x * (w.view("uint8") & (0x7F if "8" in dtype[:6] else 0x7)).view(dtype).astype("float32")

    assert check(spec, loses_the_top_bit, effort="quick", max_elements=5000).status == "failed"


@pytest.mark.parametrize("dtype", NARROW)
def test_each_is_a_dtype_under_test(tmp_path, dtype):
    spec = spec_from(tmp_path, f"{{op: product, inputs: [x, y], reference: x * y, dtypes: [{dtype}]}}")
    for factor, status in ((1, "passed"), (2, "failed")):
        kernel = lambda x, y, factor=factor: round_to(factor * widen(x) * widen(y), dtype)  # noqa: E731
        record = check(spec, kernel, dtype=dtype, effort="quick", max_elements=5000)
        assert record.status == status, (record.message, record.failures[:1])


@pytest.mark.parametrize("dtype", ["float8_e4m3fn", "float4_e2m1fn"])
def test_subnormals_may_not_be_flushed(tmp_path, dtype):
    spec = spec_from(tmp_path, f"{{op: negate, inputs: [x], reference: -x, dtypes: [{dtype}]}}")

    def flushes(x):
        return np.where(abs(widen(x)) < DTYPES[dtype].tiny, 0, -widen(x)).astype(dtype)

    assert check(spec, flushes, dtype=dtype, effort="quick", max_elements=5000).status == "failed"
