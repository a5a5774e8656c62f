"""The page that a wrong kernel gets, with nothing made up between the two."""

import re
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import optest
from optest.report.causes import causes

pytestmark = pytest.mark.slow


def softmax(x, *, axis):
    powers = np.exp(x - x.max(axis, keepdims=True, initial=-np.inf))
    return powers / powers.sum(axis, keepdims=True)


@cache
def checked(spec, kernel, backward=None, dtype="float32", effort="quick"):
    op, backend = Path(spec).stem, optest.Backend("mine")
    backend.kernel(op)(kernel)
    if backward:
        backend.grad(op)(backward)
    with np.errstate(all="ignore"):
        return optest.run(
            spec, backend, dtypes=[dtype], checks=["grad" if backward else "output"], effort=effort
        ).results


def lead(show, found):
    """The page, open at the first cause, and that cause's text."""
    assert causes(found)
    page = show(found)
    page.wait("document.querySelector('#failures .case')")
    return page, page.texts("#failures .cause")[0]


def zero_past_1024(x, *, axis):
    out = softmax(x, axis=axis)
    np.moveaxis(out, axis, -1)[..., 1024:] = 0
    return out


def test_a_long_row_leads_with_finite_values_a_map_and_the_sizes(show):
    found = checked("softmax", zero_past_1024, effort="normal")
    page, text = lead(show, found)
    assert page.texts("#failures .class") == ["size"]
    assert "zeros in place of values (past 1,024)" in text
    example = causes(found)[0].example.failure
    assert (example.needless, example.patterned) == ([], False)
    assert page.count("#failures .map") == 1
    assert page.count("#failures .plot .passed") > 10
    assert page.count("#failures .plot .failed") > 1


def ignores_strides(x):
    return -x.ravel("K").reshape(x.shape)


def widens(x):
    return -x.astype(np.float64)


@pytest.mark.parametrize(("kernel", "label"), [(ignores_strides, "layout"), (widens, "ordinary values")])
def test_a_fault_that_no_length_provokes_has_no_lengths(show, kernel, label):
    page, text = lead(show, checked("negative", kernel, effort="normal"))
    assert page.texts("#failures .class") == [label]
    assert "lengths" not in text
    assert page.count(".plot") == 0


def third_sequence_doubled(x):
    parts = np.split(x.data, np.cumsum(x.lod[0])[:-1])
    rows = [softmax(part, axis=0) * (1 + (number == 2)) for number, part in enumerate(parts)]
    return optest.Ragged(np.concatenate(rows), x.lod)


def test_a_ragged_error_names_its_sequence(show):
    page, text = lead(show, checked("sequence_softmax", third_sequence_doubled))
    assert "of sequence 2" in text
    assert {cell.partition(",")[0] for cell in page.texts("#failures .cause[open] .values td:nth-child(2)")} == {"2"}


def long_rows_doubled(dout, x, *, axis):
    out = softmax(x, axis=axis)
    return out * (dout - (dout * out).sum(axis, keepdims=True)) * (1 + (x.shape[axis] > 1024))


def test_a_long_gradient_is_mapped_whole_or_called_a_sample(show):
    found = checked("softmax", softmax, long_rows_doubled, effort="normal")
    page, text = lead(show, found)
    evidence = causes(found)[0].example.failure.evidence
    assert evidence.sampled or evidence.wrong > 0.9 * np.prod(evidence.shape)
    assert ("Only a sample" in text, page.count("#failures .map")) == (evidence.sampled, not evidence.sampled)


def slightly_large(x, weight, *, eps):
    wide = x.astype(np.float64)
    return (1.008 * wide / np.sqrt(np.mean(wide * wide, -1, keepdims=True) + eps) * weight).astype(x.dtype)


def test_a_bias_is_told_in_the_title(show):
    page, text = lead(show, checked("rms_norm", slightly_large, dtype="bfloat16"))
    assert re.search(r"rms_norm forward: the result is 0\.[78]\d*% too large", page.texts("#failures summary")[0])
    assert "taken together" in text


def test_an_aliased_result_is_told_in_the_title(show, tmp_path):
    (spec := tmp_path / "copy.yaml").write_text("{op: copy, inputs: [x], reference: x.copy()}")
    page, _ = lead(show, checked(spec, lambda x: x))
    assert "copy forward: the result shares memory with an input" in page.texts("#failures summary")[0]


def test_a_pass_has_the_error_that_it_would_have_caught(show):
    page = show(checked("softmax", softmax))
    page.reveal(".family")
    assert 1e-8 < float(*page.texts(".mark small")) < 1e-4
    assert "would have caught an error of" in page.texts(".card")[0]
