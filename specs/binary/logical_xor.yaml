op: logical_xor
summary: The exclusive or of two truth values.
inputs: [x, y]
reference: np.logical_xor(x, y)
dtypes: [bool]
tolerance: exact
cases:
  worked_example:
    inputs: {x: [false, false, true, true], y: [false, true, false, true]}
    expect: [false, true, true, false]
  shapes_do_not_broadcast:
    inputs: {x: {shape: [2, 3]}, y: {shape: [2]}}
    raises: ValueError
