op: log1p
summary: log(1 + x), accurate near 0.
inputs: [x]
reference: np.log1p(x)
grad: [x]
# 1 + x is exact beside the pole, so the rounding of x excuses little there.
grad_tolerance: {max_condition: 16}
exact_nans: true
cases:
  where_it_is_real:
    inputs: {x: {shape: [8, 33], uniform: [-0.99, 3]}}
    generate: false
  worked_example:
    inputs: {x: [0, -1, -2, inf]}
    expect: [0, -inf, nan, inf]
