op: tan
summary: The tangent of x radians.
inputs: [x]
reference: np.tan(x)
# OpenCL's limit. The derived budget grows with |x|, and would pass a poor argument reduction.
tolerance: {ulp: 5, statistics: true}
grad: [x]
exact_nans: true
cases:
  worked_example:
    inputs: {x: [0, inf]}
    expect: [0, nan]
