op: acosh
summary: The inverse hyperbolic cosine. NaN below 1.
inputs: [x]
reference: np.arccosh(x)
grad: [x]
exact_nans: true
cases:
  where_it_is_real:
    inputs: {x: {shape: [8, 33], uniform: [1, 10]}}
    generate: false
  worked_example:
    inputs: {x: [1, 0.5, inf]}
    expect: [0, nan, inf]
