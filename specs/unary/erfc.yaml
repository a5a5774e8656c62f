op: erfc
summary: 1 - erf(x), accurate where it is small.
inputs: [x]
reference: |
  # SciPy's erfc gives 0 in place of a subnormal result.
  return np.where(x > 26, special.erfcx(np.abs(x)) * np.exp(-x * x), special.erfc(x))
# The derived budget grows with |x|, and in half precision it would soon exceed the result itself.
tolerance:
  float16: {ulp: 4, statistics: true}
  bfloat16: {ulp: 4, statistics: true}
grad: [x]
exact_nans: true
cases:
  worked_example:
    inputs: {x: [0, inf, -inf]}
    expect: [1, 0, 2]
