op: bitwise_xor
summary: The exclusive or of each pair of bits, in two's complement.
inputs: [x, y]
reference: np.bitwise_xor(x, y)
dtypes: [int32, int64, bool]
tolerance: exact
cases:
  worked_example:
    inputs: {x: [12, -1], y: [10, 10]}
    dtypes: [int32, int64]
    expect: [6, -11]
  shapes_do_not_broadcast:
    inputs: {x: {shape: [2, 3]}, y: {shape: [2]}}
    raises: ValueError
