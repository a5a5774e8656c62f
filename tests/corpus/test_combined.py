"""The faults with several conditions are real ones, so that counting those caught means something."""

import numpy as np
import pytest

from optest.values import leaves
from tests.corpus.combined import FAULTS
from tests.corpus.combined.table import backward, forward


@pytest.mark.slow
@pytest.mark.parametrize("fault", FAULTS, ids=lambda fault: fault.name)
def test_its_witness_shows_it(fault):
    right = (backward if fault.check == "grad" else forward)(fault.op)
    calls = fault.witness()
    *earlier, (arguments, attrs) = calls if isinstance(calls, list) else [calls]
    for other_arguments, other_attrs in earlier:
        fault.kernel(*other_arguments, **other_attrs)
    wanted = leaves(right(*arguments, **attrs))
    pairs = zip(leaves(fault.kernel(*arguments, **attrs)), wanted, strict=True)
    assert not all(np.allclose(np.float64(got), np.float64(want), 0.01, 0, equal_nan=True) for got, want in pairs)
