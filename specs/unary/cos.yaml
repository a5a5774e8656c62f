op: cos
summary: The cosine of x radians.
inputs: [x]
reference: np.cos(x)
# OpenCL's limit. The derived budget grows with |x|, and would pass a poor argument reduction.
tolerance: {ulp: 4, statistics: true}
grad: [x]
exact_nans: true
cases:
  worked_example:
    inputs: {x: [0, inf]}
    expect: [1, nan]
