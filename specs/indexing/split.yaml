op: split
summary: A list of x's parts along an axis. `sections` is a number of equal parts, or their sizes, with at most one -1 for the rest.
inputs: [x]
attrs: {sections: required, axis: 0}
reference: |
  if isinstance(sections, int):
      return np.split(x, sections, axis)
  rest = x.shape[axis] - sum(size for size in sections if size != -1)
  sizes = [rest if size == -1 else size for size in sections]
  if min(sizes) < 0 or sum(sizes) != x.shape[axis]:
      raise ValueError("the sizes do not add up to the axis")
  return np.split(x, np.cumsum(sizes[:-1], dtype=int), axis)
dtypes: [float16, bfloat16, float32, float64, int32, int64, bool]
tolerance: exact
grad: [x]
cases:
  rows:
    inputs: {x: {shape: [7, 3]}}
    attrs: {sections: [2, -1, 1]}
  columns:
    inputs: {x: {shape: [3, 5]}}
    attrs: {sections: [-1, 1], axis: -1}
  sections:
    inputs: {x: {shape: [4, 6, 5]}}
    sweep: {sections: [2, 3, 1, [4, 0, 2]], axis: [1, -2]}
  worked_example:
    inputs: {x: [1, 2, 3, 4, 5]}
    attrs: {sections: [2, -1]}
    dtypes: [float16, bfloat16, float32, float64, int32, int64]
    expect: [{values: [1, 2]}, {values: [3, 4, 5]}]
  does_not_divide:
    inputs: {x: {shape: [5]}}
    sweep: {sections: [2, 0, [2, 2], [6, -1], [-1, -1]]}
    raises: ValueError
  axis_out_of_range:
    inputs: {x: {shape: [4]}}
    attrs: {sections: 2, axis: 1}
    raises: ValueError
