op: remainder
summary: x - floor(x / y) * y, as if computed exactly. It has the sign of y. An integer y is never 0.
inputs:
  x: {}
  y:
    constrain: |
      if y.dtype.kind == "f":
          return y
      overflows = (y == -1) & np.any(x == np.iinfo(x.dtype).min)
      return np.where((y == 0) | overflows, 3, y)
reference: np.remainder(x, y)
dtypes: [float16, bfloat16, float32, float64, int32, int64]
# An exact fmod and one addition. The derived budget grows with |x|, and would pass a rounded quotient.
tolerance: {ulp: 1, statistics: true}
grad: [x, y]
exact_nans: true
cases:
  worked_example:
    inputs: {x: [7, -7, 7, -7], y: [2, 2, -2, -2]}
    expect: [1, 1, -1, -1]
  shapes_do_not_broadcast:
    inputs: {x: {shape: [2, 3]}, y: {shape: [2]}}
    raises: ValueError
