op: logaddexp
summary: log(exp(x) + exp(y)), with no overflow on the way.
inputs: [x, y]
reference: np.logaddexp(x, y)
grad: [x, y]
# The two gradients add up to 1 however large the inputs are, so their rounding excuses little.
grad_tolerance:
  float16: {max_condition: 64}
  bfloat16: {max_condition: 8}
  float32: {max_condition: 100}
  float64: {max_condition: 100}
grad_floor:
  scale: "1"
  reason: The second gradient is often taken as 1 minus the first, which cancels as y * (1 - y) does for sigmoid.
exact_nans: true
cases:
  worked_example:
    inputs: {x: [0, -inf, -inf, inf], y: [0, 3, -inf, inf]}
    expect: [0.6931471805599453, 3, -inf, inf]
  large_and_equal:
    inputs: {x: [1e4, 1e8, -1e8], y: [1e4, 1e8, -1e8]}
    dtypes: [bfloat16, float32, float64]
  shapes_do_not_broadcast:
    inputs: {x: {shape: [2, 3]}, y: {shape: [2]}}
    raises: ValueError
