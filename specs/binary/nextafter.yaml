op: nextafter
summary: The next value of the dtype after x in the direction of y, or y if they are equal.
inputs: [x, y]
reference: np.where(x == y, y, np.nextafter(x.astype(dtype), y.astype(dtype)).astype(np.float64))
tolerance: exact
cases:
  worked_example:
    inputs: {x: [1024, 1024, 1024, inf], y: [inf, 0, 1024, 0]}
    dtypes: [float16]
    expect: [1025, 1023.5, 1024, 65504]
  shapes_do_not_broadcast:
    inputs: {x: {shape: [2, 3]}, y: {shape: [2]}}
    raises: ValueError
