import numpy as np

from optest.cases.case import read_only
from optest.reference import Noise, reference_of
from tests.spec.support import load, refusal

ADD = "op: f\ninputs: [x, total]\nupdates: [total]\n"


def scope():
    return {"x": read_only(np.array([1.0, 2.0])), "total": read_only(np.array([10.0, 20.0]))}


def test_the_final_values_follow_the_outputs_and_the_scope_is_left_alone(tmp_path):
    spec, given = load(tmp_path, ADD + "reference: |\n  total += x\n  return 2 * total, x\n"), scope()
    assert [each.tolist() for each in reference_of(spec).evaluate(given)] == [[22, 44], [1, 2], [11, 22]]
    assert given["total"].tolist() == [10, 20]


def test_a_reference_need_not_return_and_its_writes_get_noise(tmp_path):
    reference = reference_of(load(tmp_path, ADD + "reference: total += x + 0.5\n"))
    [exact], [noisy] = reference.evaluate(scope()), reference.evaluate(scope(), Noise(1e-3, np.random.default_rng(0)))
    assert exact.tolist() == [11.5, 22.5]
    assert np.all((abs(noisy / exact - 1) > 4e-4) & (abs(noisy / exact - 1) < 2e-3))


def test_named_outputs_gain_the_updated_inputs(tmp_path):
    assert [each.name for each in load(tmp_path, ADD + "outputs: [y]\nreference: x\n").outputs] == ["y", "total"]
    assert "part of the result already" in refusal(tmp_path, ADD + "outputs: [total]\nreference: x\n").cause
    assert "'total'" in refusal(tmp_path, "op: f\ninputs: [total]\nupdates: [totl]\nreference: total\n").cause
