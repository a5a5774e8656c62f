op: acos
summary: The inverse cosine, in [0, pi]. NaN outside [-1, 1].
inputs: [x]
reference: np.arccos(x)
grad: [x]
exact_nans: true
cases:
  where_it_is_real:
    inputs: {x: {shape: [8, 33], uniform: [-1, 1]}}
    generate: false
  worked_example:
    inputs: {x: [1, -1, 2]}
    expect: [0, 3.141592653589793, nan]
