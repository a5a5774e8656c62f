op: logical_not
summary: True where x is false.
inputs: [x]
reference: np.logical_not(x)
dtypes: [bool]
tolerance: exact
cases:
  worked_example:
    inputs: {x: [true, false]}
    expect: [false, true]
