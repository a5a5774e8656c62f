op: expm1
summary: exp(x) - 1, accurate near 0.
inputs: [x]
reference: np.expm1(x)
# The derived budget grows with |x|, and in half precision it would soon exceed the result itself.
tolerance:
  float16: {ulp: 4, statistics: true}
  bfloat16: {ulp: 4, statistics: true}
grad: [x]
exact_nans: true
cases:
  worked_example:
    inputs: {x: [0, -inf, inf]}
    expect: [0, -1, inf]
