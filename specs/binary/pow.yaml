op: pow
summary: x to the power y, by IEEE 754's rules. Integers wrap, and their exponents are 0 to 64.
inputs:
  x: {}
  y:
    constrain: y if y.dtype.kind == "f" else np.abs(np.fmod(y, 65))
reference: |
  # np.power takes a square root for a lone exponent of 0.5, which is wrong at -inf.
  return np.float_power(x, y) if x.dtype.kind == "f" else np.power(x, y)
dtypes: [float16, bfloat16, float32, float64, int32, int64]
# OpenCL's limit. The derived budget grows with |y|, and would pass exp(y * log(x)) in the same precision.
tolerance:
  float16: {ulp: 4, statistics: true}
  bfloat16: {ulp: 4, statistics: true}
  float32: {ulp: 16}
  float64: {ulp: 16}
grad: [x, y]
conventions:
  NaN for -inf to the power 0.5, where a library takes a square root: |
    return np.where((x == -np.inf) & (y == 0.5), np.nan, expected)
exact_nans: true
cases:
  worked_example:
    inputs: {x: [2, -2, -2, 0, 0, nan, 1, -inf], y: [-2, 3, 0.5, 0, -1, 0, nan, 1.5]}
    dtypes: [float16, bfloat16, float32, float64]
    expect: [0.25, -8, nan, 1, inf, 1, 1, inf]
  positive_base:
    inputs: {x: {shape: [8, 33], uniform: [0.1, 4]}, y: {shape: [8, 33], uniform: [-4, 4]}}
    dtypes: [float16, bfloat16, float32, float64]
    generate: false
  whole_exponents:
    inputs: {x: {shape: [8, 33], uniform: [-4, 4]}, y: {shape: [8, 33], integers: [-4, 4]}}
    dtypes: [float16, bfloat16, float32, float64]
    generate: false
  small_integers:
    inputs: {x: {shape: [8, 33], integers: [-9, 9]}, y: {shape: [8, 33], integers: [0, 9]}}
    generate: false
  zero_base:
    inputs: {x: [0, 0, 0, 0], y: [0, 1, 2, 3]}
    expect: [1, 0, 0, 0]
  exponents_with_shortcuts:
    inputs: {x: [-inf, -1, 0, 4, inf], y: [[0.5], [-0.5], [-1], [2]]}
    dtypes: [float16, bfloat16, float32, float64]
  powers_that_no_float_holds:
    inputs: {x: [3, -7], y: [39, 21]}
    dtypes: [int64]
    expect: [4052555153018976267, -558545864083284007]
  shapes_do_not_broadcast:
    inputs: {x: {shape: [2, 3]}, y: {shape: [2]}}
    raises: ValueError
