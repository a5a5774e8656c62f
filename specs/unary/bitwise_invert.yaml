op: bitwise_invert
summary: Flip every bit. For bool, that is logical not.
inputs: [x]
reference: np.invert(x)
dtypes: [int32, int64, bool]
tolerance: exact
cases:
  worked_example:
    inputs: {x: [0, 5, -1]}
    dtypes: [int32, int64]
    expect: [-1, -6, 0]
