op: atan
summary: The inverse tangent, in [-pi/2, pi/2].
inputs: [x]
reference: np.arctan(x)
grad: [x]
exact_nans: true
cases:
  worked_example:
    inputs: {x: [0, -inf]}
    expect: [0, -1.5707963267948966]
