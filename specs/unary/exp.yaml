op: exp
summary: e to the power x.
inputs: [x]
reference: np.exp(x)
# The derived budget grows with |x|, and in half precision it would soon exceed the result itself.
tolerance:
  float16: {ulp: 4, statistics: true}
  bfloat16: {ulp: 4, statistics: true}
grad: [x]
exact_nans: true
cases:
  worked_example:
    inputs: {x: [0, 1, -inf]}
    expect: [1, 2.718281828459045, 0]
