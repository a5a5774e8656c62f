op: floor_divide
summary: The floor of the exact quotient x / y. An integer y is never 0.
inputs:
  x: {}
  y:
    constrain: |
      if y.dtype.kind == "f":
          return y
      overflows = (y == -1) & np.any(x == np.iinfo(x.dtype).min)
      return np.where((y == 0) | overflows, 3, y)
reference: np.where(np.isinf(x) | np.isinf(y), x / y, x // y) if x.dtype.kind == "f" else x // y
dtypes: [float16, bfloat16, float32, float64, int32, int64]
# (x - fmod(x, y)) / y rounds twice, which shows only where the quotient nearly fills the significand.
tolerance: {ulp: 2, statistics: true}
conventions:
  Python's results at infinities (inf // 2 is NaN, 1 // -inf is -1), which the array API allows: x // y
  The floor of the rounded quotient (1 // 0.1 is 10), which the array API prefers: |
    if x.dtype.kind != "f":
        return expected
    formats = dtype, np.promote_types(dtype, "float32")
    stored, wide = (np.floor((x / y).astype(each).astype(np.float64)) for each in formats)
    return np.where(got == stored, stored, wide)
exact_nans: true
cases:
  worked_example:
    inputs: {x: [7, -7, 7, -7], y: [2, 2, -2, -2]}
    expect: [3, -4, -4, 3]
  quotient_rounds_up_to_an_integer:
    inputs: {x: [1, -1], y: [0.1, 0.1]}
    dtypes: [bfloat16, float32, float64]
    expect: [9, -10]
  shapes_do_not_broadcast:
    inputs: {x: {shape: [2, 3]}, y: {shape: [2]}}
    raises: ValueError
