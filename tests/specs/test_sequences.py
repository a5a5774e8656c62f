"""The sequence references and numpy kernels against torch, run on one sequence at a time, and against ONNX."""

import numpy as np
import pytest

from optest import Ragged
from optest_backends import geometry
from tests.specs.support import node_cases, reference

LENGTHS = [[2], [0, 2, 0, 0, 1, 0], [3, 1, 4], [0, 0], [1, 1, 2]]


def _per_sequence(torch):
    def each(function):
        return lambda x: torch.cat([function(rows) for rows in x.data.split(x.lod[0])])

    def slice_(x, offset, length):
        parts = zip(x.data.split(x.lod[0]), offset, length, strict=True)
        return torch.cat([rows.narrow(0, int(start), int(count)) for rows, start, count in parts])

    def pad(x, *, length, value):
        # One more sequence of the wanted length makes torch pad to it.
        ruler = x.data.new_zeros(length or 0, *x.data.shape[1:])
        padded = torch.nn.utils.rnn.pad_sequence([*x.data.split(x.lod[0]), ruler], True, value)
        return padded[:-1], torch.tensor(x.lod[0])

    def pool(x, *, mode, value):
        reduce = {
            "sum": lambda rows: rows.sum(0),
            "mean": lambda rows: rows.mean(0),
            "sqrt": lambda rows: rows.sum(0) / len(rows) ** 0.5,
            "max": lambda rows: rows.amax(0),
            "first": lambda rows: rows[0],
            "last": lambda rows: rows[-1],
        }[mode]
        return torch.stack([reduce(rows) if len(rows) else rows.sum(0) + value for rows in x.data.split(x.lod[0])])

    return {
        "sequence_slice": slice_,
        "sequence_pad": pad,
        "sequence_pool": pool,
        "sequence_reverse": each(lambda rows: rows.flip(0)),
        "sequence_softmax": each(lambda rows: rows.softmax(0)),
    }


@pytest.mark.parametrize("row", [(), (3,), (3, 2)])
@pytest.mark.parametrize("name", ["slice", "pad", "pool", "reverse", "softmax"])
def test_against_torch(name, row):
    from tests.specs.torch_proof import assert_matches_torch, declared_attrs, torch

    op, random = f"sequence_{name}", np.random.default_rng(0)
    for lengths in LENGTHS:
        inputs = [Ragged(random.normal(size=(sum(lengths), *row)), [lengths])]
        if name == "slice":
            sizes = np.reshape(lengths, (-1, 1))
            inputs += [sizes // 3, sizes // 2]
        for attrs in declared_attrs(op):
            assert_matches_torch(op, _per_sequence(torch)[op], inputs, attrs)


def test_empty_sequences_stay_in_the_batch():
    x = Ragged(np.arange(5.0), [[0, 3, 0, 2]])
    assert reference("sequence_reverse", x).lod == reference("sequence_softmax", x).lod == x.lod
    assert reference("sequence_slice", x, np.c_[[0, 1, 0, 2]], np.c_[[0, 2, 0, 0]]).lod == [[0, 2, 0, 0]]


@pytest.mark.parametrize("lod", [[[1, 2]], [[3, -1]], [[2], [1, 1]], []])
def test_kernels_refuse_lengths_that_do_not_describe_the_rows(lod):
    with pytest.raises(ValueError):
        geometry.sequences(Ragged(np.ones((2, 3)), lod))


def test_reverse_gives_onnx_results():
    for case in node_cases("ReverseSequence"):
        (x, lengths), batch_axis = case.inputs, case.attrs["batch_axis"]
        x, expected = np.moveaxis(x, batch_axis, 0), np.moveaxis(case.outputs[0], batch_axis, 0)
        inside = np.arange(x.shape[1]) < lengths[:, None]
        got = reference("sequence_reverse", Ragged(x[inside], [lengths]))
        np.testing.assert_array_equal(got.data, expected[inside].astype(float), err_msg=case.name)
