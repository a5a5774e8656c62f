op: broadcast_to
summary: x repeated along new leading axes and its axes of size 1. In `shape`, -1 keeps the size that x has.
inputs: [x]
attrs: {shape: required}
reference: |
  old = [-1] * (len(shape) - x.ndim) + list(x.shape)
  return np.broadcast_to(x, [kept if size == -1 else size for size, kept in zip(shape, old, strict=True)])
dtypes: [float16, bfloat16, float32, float64, int32, int64, bool]
tolerance: exact
grad: [x]
cases:
  new_axis:
    inputs: {x: {shape: [5]}}
    attrs: {shape: [3, -1]}
  column:
    inputs: {x: {shape: [3, 1]}}
    attrs: {shape: [-1, 4]}
  shapes:
    inputs: {x: {shape: [3, 1, 4]}}
    sweep: {shape: [[2, -1, 5, -1], [3, 2, 4], [3, 1, 4], [3, 0, 4]]}
  scalar:
    inputs: {x: {shape: []}}
    attrs: {shape: [2, 3]}
  many_copies:
    inputs: {x: {shape: [1, 3]}}
    attrs: {shape: [4099, 3]}
    generate: false
  worked_example:
    inputs: {x: [[1], [2]]}
    attrs: {shape: [-1, 3]}
    dtypes: [float16, bfloat16, float32, float64, int32, int64]
    expect: [[1, 1, 1], [2, 2, 2]]
  does_not_broadcast:
    inputs: {x: {shape: [2, 3]}}
    sweep: {shape: [[2, 4], [3], [-1, 2, 3]]}
    raises: ValueError
