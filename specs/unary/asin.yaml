op: asin
summary: The inverse sine, in [-pi/2, pi/2]. NaN outside [-1, 1].
inputs: [x]
reference: np.arcsin(x)
grad: [x]
exact_nans: true
cases:
  where_it_is_real:
    inputs: {x: {shape: [8, 33], uniform: [-1, 1]}}
    generate: false
  worked_example:
    inputs: {x: [0, 1, 2]}
    expect: [0, 1.5707963267948966, nan]
