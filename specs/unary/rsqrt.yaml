op: rsqrt
summary: 1 / sqrt(x). NaN below 0.
inputs: [x]
reference: 1 / np.sqrt(x)
grad: [x]
exact_nans: true
cases:
  where_it_is_real:
    inputs: {x: {shape: [8, 33], uniform: [0, 10]}}
    generate: false
  worked_example:
    inputs: {x: [4, 0, -1, inf]}
    expect: [0.5, inf, nan, 0]
