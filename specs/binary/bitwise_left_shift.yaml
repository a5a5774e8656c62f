op: bitwise_left_shift
summary: Shift x left by y bits, fewer than the dtype has. Bits that leave are lost.
inputs:
  x: {}
  y: {domain: [0, "np.iinfo(dtype).bits - 1"]}
reference: np.left_shift(x, y)
dtypes: [int32, int64]
tolerance: exact
cases:
  worked_example:
    inputs: {x: [1, -3, 5], y: [4, 1, 0]}
    expect: [16, -6, 5]
  shapes_do_not_broadcast:
    inputs: {x: {shape: [2, 3]}, y: {shape: [2]}}
    raises: ValueError
