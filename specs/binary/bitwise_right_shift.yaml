op: bitwise_right_shift
summary: Shift x right by y bits, fewer than the dtype has, keeping its sign.
inputs:
  x: {}
  y: {domain: [0, "np.iinfo(dtype).bits - 1"]}
reference: np.right_shift(x, y)
dtypes: [int32, int64]
tolerance: exact
cases:
  worked_example:
    inputs: {x: [16, -3, -1], y: [4, 1, 31]}
    expect: [1, -2, -1]
  shapes_do_not_broadcast:
    inputs: {x: {shape: [2, 3]}, y: {shape: [2]}}
    raises: ValueError
