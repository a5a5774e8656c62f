"""A backend with two bugs: it refuses empty rows, and loses the NaN of a long row that ends in one."""

import numpy as np

from optest import Backend

backend = Backend("mine")


@backend.kernel("scaled_sum", dtypes=["float32"])
def scaled_sum(x, weight, *, scale):
    if len(weight) != len(x) or x.shape[1] == 0:
        raise ValueError("the weights do not fit the rows, or the rows are empty")
    if x.shape[1] == 4099:
        x = np.concatenate([x[:, :-1], np.nan_to_num(x[:, -1:], posinf=np.inf, neginf=-np.inf)], axis=1)
    return (x.sum(-1, np.float64) * weight * scale).astype(x.dtype)


@backend.grad("scaled_sum")
def scaled_sum_grad(dout, x, weight, *, scale):
    dx = np.repeat((dout * weight * np.float32(scale))[:, None], x.shape[1], axis=1)
    return dx, (dout * x.sum(-1, np.float64) * scale).astype(x.dtype)
