import numpy as np
from scipy import special

import optest
from optest.reference import Noise, reference_of
from optest.spec import catalogue


def test_the_backward_of_a_mean_of_one_element_is_rounded():
    """A fused multiply-add leaves a rounding of dout * weight / deviation, where the two terms cancel exactly."""
    reference = reference_of(catalogue.find("layer_norm"))
    scope = {"x": np.ones((4, 1)), "weight": np.ones(1), "bias": np.ones(1), "eps": 1.0, "dtype": "float32"}
    exact, noisy = (
        reference.vjp(scope, [np.ones((4, 1))], noise)[0] for noise in (None, Noise(1e-12, np.random.default_rng(0)))
    )
    assert not exact.any()
    assert (np.abs(noisy) > 4e-13).all() and (np.abs(noisy) < 2e-12).all()


def test_the_factor_in_the_derivative_of_erf_may_be_rounded():
    backend = optest.Backend("halves")
    backend.kernel("erf")(lambda x: special.erf(x).astype(x.dtype))
    backend.grad("erf")(lambda dout, x: dout * (np.float16(2 / np.sqrt(np.pi)) * np.exp(-x * x)))
    assert optest.run("erf", backend, dtypes="float16", checks="grad", effort="quick")
