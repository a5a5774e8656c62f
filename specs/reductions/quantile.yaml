op: quantile
summary: Quantiles over some axes, interpolated linearly. A list q adds a leading axis, in its order. NaN propagates.
inputs: [x]
attrs: {q: required, axis: null, keepdims: false}
reference: quantiles.py:quantile
grad: [x]
undefined:
  reason: The position is within rounding of an element beside an infinity, so the rounding of q decides.
  where: quantiles.py:beside_infinity
exact_nans: true
cases:
  rows:
    inputs: {x: {shape: [3, 7]}}
    attrs: {q: 0.35, axis: -1}
  columns:
    inputs: {x: {shape: [5, 3]}}
    attrs: {q: 0.5, axis: 0}
  everything:
    inputs: {x: {shape: [3, 5]}}
    attrs: {q: [0.75, 0, 1, 0.1]}
  axes:
    inputs: {x: {shape: [2, 3, 4]}}
    attrs: {keepdims: true}
    sweep: {q: [1, [0.6]], axis: [null, [2, 0]]}
  repeated_q:
    inputs: {x: {shape: [2, 3, 4]}}
    attrs: {q: [0.9, 0.25, 0.9], axis: [-1, 1]}
  ends_with_nan:
    inputs: {x: [[1, nan, 3], [4, 2, 6]]}
    attrs: {axis: 1}
    sweep: {q: [0, 1]}
    generate: false
  infinities:
    inputs: {x: [[1, 2, inf], [-inf, 1, 3], [-inf, inf, inf]]}
    attrs: {q: [0.5, 0.25, 0.75], axis: 1}
    expect: [[2, 1, inf], [1.5, -inf, nan], [inf, 2, inf]]

  # The founding cases, from PaddlePaddle's test of quantile.
  single_q:
    <<: &founding {dtypes: [float32, float64], generate: false}
    inputs: {x: {shape: [6, 7, 8, 9, 10], uniform: [0, 1]}}
    attrs: {q: 0.5, axis: 2}
  no_axis:
    <<: *founding
    inputs: {x: {shape: [6, 7, 8, 9, 10], uniform: [0, 1]}}
    attrs: {q: 0.35}
  several_axes:
    <<: *founding
    inputs: {x: {shape: [6, 7, 8, 9, 10], uniform: [0, 1]}}
    attrs: {q: 0.75, axis: [0, 2, 3]}
  keepdims:
    <<: *founding
    inputs: {x: {shape: [6, 7, 8, 9, 10], uniform: [0, 1]}}
    attrs: {q: 0.35, axis: 4, keepdims: true}
  several_axes_keepdims:
    <<: *founding
    inputs: {x: {shape: [6, 7, 8, 9, 10], uniform: [0, 1]}}
    attrs: {q: 0.1, axis: [1, 4], keepdims: true}
  q_zero:
    <<: *founding
    inputs: {x: {shape: [6, 7, 8, 9, 10], uniform: [0, 1]}}
    attrs: {q: 0, axis: 3}
  several_q:
    <<: *founding
    inputs: {x: {shape: [10, 3, 4, 5, 4], uniform: [0, 1]}}
    attrs: {q: [0.3, 0.44], axis: -2}
  several_q_and_axes:
    <<: *founding
    inputs: {x: {shape: [10, 3, 4, 5, 4], uniform: [0, 1]}}
    attrs: {q: [0.2, 0.67], axis: [1, -1]}
  several_q_keepdims:
    <<: *founding
    inputs: {x: {shape: [10, 3, 4, 5, 4], uniform: [0, 1]}}
    attrs: {q: [0.1, 0.2, 0.3], axis: [1, 2], keepdims: true}
  with_nan:
    <<: *founding
    inputs: {x: {shape: [2, 3, 4], normal: [0, 1], put: [{at: [0, 1, 1], value: nan}]}}
    attrs: {q: 0.35, axis: 0}
  q_above_one:
    inputs: {x: {shape: [2, 3, 4]}}
    attrs: {q: 1.5}
    raises: ValueError
  q_below_zero:
    inputs: {x: {shape: [2, 3, 4]}}
    attrs: {q: [0.2, -0.3]}
    raises: ValueError
  q_empty:
    inputs: {x: {shape: [2, 3, 4]}}
    attrs: {q: []}
    raises: ValueError
  axis_not_an_integer:
    inputs: {x: {shape: [2, 3, 4]}}
    attrs: {q: 0.4, axis: 0.4}
    raises: ValueError
  axes_not_integers:
    inputs: {x: {shape: [2, 3, 4]}}
    attrs: {q: 0.4, axis: [1, 0.4]}
    raises: ValueError
  axis_out_of_range:
    inputs: {x: {shape: [2, 3, 4]}}
    attrs: {q: 0.4, axis: 10}
    raises: ValueError
  axes_out_of_range:
    inputs: {x: {shape: [2, 3, 4]}}
    attrs: {q: 0.4, axis: [1, -10]}
    raises: ValueError
  axes_empty:
    inputs: {x: {shape: [2, 3, 4]}}
    attrs: {q: 0.4, axis: []}
    raises: ValueError
  not_an_array:
    inputs: {x: {raw: [1, 3, 4]}}
    attrs: {q: 0.9}
    raises: TypeError
