op: clip
summary: Limit each element to [min, max]. A bound of None is no bound.
inputs: [x]
attrs: {min: null, max: null}
reference: |
  clipped = np.clip(x, min, max)
  return np.where(clipped == x, x, clipped)  # at a bound of 0, np.clip keeps -0 only if both bounds are given
dtypes: [float16, bfloat16, float32, float64, int32, int64]
tolerance: exact
grad: [x]
cases:
  both_bounds:
    inputs: {x: {shape: [5, 7]}}
    attrs: {min: -1, max: 2}
  min_is_zero:
    inputs: {x: {shape: [5, 7]}}
    attrs: {min: 0}
  max_is_zero:
    inputs: {x: {shape: [5, 7]}}
    attrs: {max: 0}
  no_bounds:
    inputs: {x: {shape: [5, 7]}}
  negative_bounds:
    inputs: {x: {shape: [5, 7]}}
    attrs: {min: -3, max: -1}
  fractional_bounds:
    inputs: {x: {shape: [5, 7]}}
    attrs: {min: 0.1, max: 0.7}
    dtypes: [float16, bfloat16, float32, float64]
  infinite_bounds:
    inputs: {x: {shape: [5, 7]}}
    attrs: {min: -inf, max: inf}
    dtypes: [float16, bfloat16, float32, float64]
  equal_bounds:
    inputs: {x: {shape: [5, 7]}}
    attrs: {min: 1, max: 1}
    checks: [output]
  bounds_that_no_float_holds:
    inputs: {x: [-9007199254740995, 9007199254740992, 9007199254740995]}
    attrs: {min: -9007199254740993, max: 9007199254740993}
    dtypes: [int64]
    generate: false
    expect: [-9007199254740993, 9007199254740992, 9007199254740993]
  square:
    inputs: {x: {shape: [4, 4], uniform: [0, 1]}}
    attrs: {min: 0.1, max: 0.7}
    dtypes: [float16, bfloat16, float32, float64]
    generate: false
  three_axes_from_zero:
    inputs: {x: {shape: [8, 16, 8], uniform: [0, 1]}}
    attrs: {min: 0, max: 0.7}
    dtypes: [float16, bfloat16, float32, float64]
    generate: false
  nothing_clipped:
    inputs: {x: {shape: [8, 16], uniform: [0, 1]}}
    attrs: {min: 0, max: 1}
    dtypes: [float16, bfloat16, float32, float64]
    generate: false
  three_axes:
    inputs: {x: {shape: [4, 8, 16], uniform: [0, 1]}}
    attrs: {min: 0.2, max: 0.7}
    dtypes: [float16, bfloat16, float32, float64]
    generate: false
  worked_example:
    inputs: {x: [-1, 0.5, 2, nan]}
    attrs: {min: 0, max: 1}
    dtypes: [float16, bfloat16, float32, float64]
    expect: [0, 0.5, 1, nan]
