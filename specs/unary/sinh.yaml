op: sinh
summary: The hyperbolic sine.
inputs: [x]
reference: np.sinh(x)
# The derived budget grows with |x|, and in half precision it would soon exceed the result itself.
tolerance:
  float16: {ulp: 4, statistics: true}
  bfloat16: {ulp: 4, statistics: true}
grad: [x]
exact_nans: true
cases:
  finite_though_exp_overflows:
    inputs: {x: [89, -89.25]}
    dtypes: [bfloat16, float32]
  finite_though_exp_overflows_float64:
    inputs: {x: [710, -710.25]}
    dtypes: [float64]
