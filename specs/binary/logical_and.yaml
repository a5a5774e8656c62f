op: logical_and
summary: The and of two truth values.
inputs: [x, y]
reference: np.logical_and(x, y)
dtypes: [bool]
tolerance: exact
cases:
  worked_example:
    inputs: {x: [false, false, true, true], y: [false, true, false, true]}
    expect: [false, false, false, true]
  shapes_do_not_broadcast:
    inputs: {x: {shape: [2, 3]}, y: {shape: [2]}}
    raises: ValueError
