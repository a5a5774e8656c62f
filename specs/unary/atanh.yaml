op: atanh
summary: The inverse hyperbolic tangent. NaN outside [-1, 1].
inputs: [x]
reference: np.arctanh(x)
grad: [x]
exact_nans: true
cases:
  where_it_is_real:
    inputs: {x: {shape: [8, 33], uniform: [-1, 1]}}
    generate: false
  worked_example:
    inputs: {x: [0, 1, -1, 2]}
    expect: [0, inf, -inf, nan]
