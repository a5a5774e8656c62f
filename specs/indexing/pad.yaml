op: pad
summary: x widened by a [before, after] on each axis, with `value`, its mirror image, its edge or its other end.
inputs: [x]
attrs: {pad_width: required, mode: constant, value: 0}
reference: |
  for size, widths in zip(x.shape, pad_width, strict=True):
      if max(widths) > {"reflect": size - 1, "wrap": size}.get(mode, np.inf):
          raise ValueError("the padding is wider than its source")
  return np.pad(x, pad_width, constant_values=value) if mode == "constant" else np.pad(x, pad_width, mode)
dtypes: [float16, bfloat16, float32, float64, int32, int64, bool]
tolerance: exact
grad: [x]
cases:
  matrix:
    inputs: {x: {shape: [3, 5]}}
    attrs: {pad_width: [[1, 0], [2, 3]]}
    sweep: {mode: [constant, reflect, edge, wrap]}
  image:
    inputs: {x: {shape: [2, 3, 4, 5]}}
    attrs: {pad_width: [[0, 0], [0, 0], [3, 1], [0, 4]]}
    sweep: {mode: [reflect, edge, wrap]}
  widest:
    inputs: {x: {shape: [3]}}
    attrs: {pad_width: [[3, 3]]}
    sweep: {mode: [edge, wrap]}
  many_copies:
    inputs: {x: {shape: [1, 1, 2]}}
    attrs: {pad_width: [[0, 0], [0, 0], [1, 4099]], mode: edge}
    generate: false
  value:
    inputs: {x: {shape: [2, 3]}}
    attrs: {pad_width: [[0, 4], [1, 0]], value: 1}
  float_values:
    inputs: {x: {shape: [4]}}
    attrs: {pad_width: [[1, 2]]}
    sweep: {value: [-2.5, -inf]}
    dtypes: [float16, bfloat16, float32, float64]
  value_that_no_float_holds:
    inputs: {x: {shape: [2]}}
    attrs: {pad_width: [[1, 1]], value: -9007199254740995}
    dtypes: [int64]
    generate: false
  worked_example:
    inputs: {x: [1, 2, 3]}
    attrs: {pad_width: [[2, 1]], mode: reflect}
    dtypes: [float16, bfloat16, float32, float64, int32, int64]
    expect: [3, 2, 1, 2, 3, 2]
  too_wide:
    inputs: {x: {shape: [3]}}
    attrs: {pad_width: [[4, 0]]}
    sweep: {mode: [reflect, wrap]}
    raises: ValueError
  negative_width:
    inputs: {x: {shape: [3]}}
    attrs: {pad_width: [[-1, 0]]}
    raises: ValueError
  unknown_mode:
    inputs: {x: {shape: [3]}}
    attrs: {pad_width: [[1, 1]], mode: mirror}
    raises: ValueError
