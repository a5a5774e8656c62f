"""Three functions of scipy.special as an optest backend."""

from pathlib import Path

import scipy
from scipy import special

from optest import Backend

DTYPES = ["float32", "float64"]

backend = Backend("scipy_special", versions={"scipy": scipy.__version__}, known=Path(__file__).with_name("known.yaml"))

backend.kernel("erf", DTYPES)(special.erf)
backend.kernel("sigmoid", DTYPES)(special.expit)
backend.kernel("softmax", DTYPES)(special.softmax)


@backend.grad("sigmoid", DTYPES)
def sigmoid_grad(dout, x):
    return dout * special.expit(x) * special.expit(-x)
