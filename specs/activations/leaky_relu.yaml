op: leaky_relu
summary: x above 0, and negative_slope * x elsewhere.
inputs: [x]
attrs: {negative_slope: 0.01}
reference: np.where(x < 0, negative_slope * x if negative_slope else -0.0, x)
grad: [x]
conventions:
  NaN at -inf with a slope of 0, where the usual formula is -inf * 0: |
    return np.where((x == -np.inf) & (negative_slope == 0), np.nan, expected)
exact_nans: true
cases:
  slopes:
    inputs: {x: {shape: [5, 7]}}
    sweep: {negative_slope: [0.01, 2.5, -0.5, 0.0]}
  worked_example:
    inputs: {x: [3, 0, -2, nan]}
    attrs: {negative_slope: 0.25}
    expect: [3, 0, -0.5, nan]
