op: exp2
summary: 2 to the power x.
inputs: [x]
reference: np.exp2(x)
# The derived budget grows with |x|, and in half precision it would soon exceed the result itself.
tolerance:
  float16: {ulp: 4, statistics: true}
  bfloat16: {ulp: 4, statistics: true}
grad: [x]
exact_nans: true
cases:
  worked_example:
    inputs: {x: [0, 10, -2, -inf]}
    expect: [1, 1024, 0.25, 0]
