op: slice
summary: x[start:end:step] on each of `axes`, by Python's rules. Bounds may be negative or out of range, and steps negative.
inputs: [x]
attrs: {axes: required, starts: required, ends: required, steps: null}
reference: |
  index = [slice(None)] * x.ndim
  for axis, *bounds in zip(axes, starts, ends, steps or [1] * len(axes), strict=True):
      index[axis] = slice(*bounds)
  return x[tuple(index)]
dtypes: [float16, bfloat16, float32, float64, int32, int64, bool]
tolerance: exact
grad: [x]
cases:
  inner:
    inputs: {x: {shape: [3, 7]}}
    attrs: {axes: [-1], starts: [1], ends: [-1]}
  strided:
    inputs: {x: {shape: [7, 3]}}
    attrs: {axes: [0], starts: [0], ends: [1000000], steps: [2]}
  backwards:
    inputs: {x: {shape: [8]}}
    attrs: {axes: [0], starts: [-1], ends: [-1000000]}
    sweep: {steps: [[-3], [-1]]}
  unsorted_axes:
    inputs: {x: {shape: [5, 3, 7]}}
    attrs: {axes: [2, 0], starts: [-6, 9], ends: [6, 0], steps: [2, -2]}
  bounds:
    inputs: {x: {shape: [2, 5, 3]}}
    attrs: {axes: [1]}
    sweep: {starts: [[-9], [3]], ends: [[0], [2], [9]]}
  worked_example:
    inputs: {x: [0, 1, 2, 3, 4, 5]}
    attrs: {axes: [0], starts: [-2], ends: [0], steps: [-2]}
    dtypes: [float16, bfloat16, float32, float64, int32, int64]
    expect: [4, 2]
  zero_step:
    inputs: {x: {shape: [3]}}
    attrs: {axes: [0], starts: [0], ends: [2], steps: [0]}
    raises: ValueError
  bad_axes:
    inputs: {x: {shape: [2, 3]}}
    attrs: {starts: [0, 0], ends: [1, 1]}
    sweep: {axes: [[0, 2], [1, -1], [0]]}
    raises: ValueError
