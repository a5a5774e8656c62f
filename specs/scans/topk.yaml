op: topk
summary: The k largest or smallest elements along an axis, in order, and their indices. The first of ties comes first. NaN is the largest.
inputs: [x]
attrs: {k: 1, axis: -1, largest: true}
reference: |
  n = x.shape[axis]
  if not 0 <= k <= n:
      raise ValueError("k is outside the axis")
  if largest:
      # Reversing before and after keeps ties in order. Negating would misplace NaN and the lowest integer.
      order = n - 1 - np.flip(np.flip(x, axis).argsort(axis, stable=True), axis)
  else:
      order = x.argsort(axis, stable=True)
  indices = order.take(np.arange(k), axis)
  return np.take_along_axis(x, indices, axis), indices
outputs: {values: {}, indices: {dtype: int64}}
dtypes: [float16, bfloat16, float32, float64, int32, int64]
tolerance: exact
grad: [x]
conventions:
  Other elements among equal ones, or another order, which PyTorch leaves open: |
    values, first = expected
    indices = got[1].clip(0, x.shape[axis] - 1)
    picked = np.take_along_axis(x, indices, axis)
    valid = ((picked == values) | (picked != picked) & (values != values)).all(axis, keepdims=True)
    valid &= np.diff(np.sort(indices, axis), axis=axis).all(axis, keepdims=True)
    return values, np.where(valid, indices, first)
cases:
  rows:
    inputs: {x: {shape: [4, 7]}}
    attrs: {k: 3}
  columns:
    inputs: {x: {shape: [5, 3]}}
    attrs: {k: 2, axis: 0, largest: false}
  vector:
    inputs: {x: {shape: [9]}}
  none_or_all:
    inputs: {x: {shape: [2, 5, 3]}}
    attrs: {axis: -2}
    sweep: {k: [0, 5], largest: [true, false]}
  ties:
    inputs: {x: {shape: [2, 70], integers: [-2, 2]}}
    attrs: {k: 33}
    sweep: {largest: [true, false]}
  worked_example:
    inputs: {x: [2, nan, -1, inf, 2]}
    attrs: {k: 3}
    dtypes: [float16, bfloat16, float32, float64]
    expect: {values: [nan, inf, 2], indices: [1, 3, 0]}
  k_out_of_range:
    inputs: {x: {shape: [2, 3]}}
    sweep: {k: [4, -1]}
    raises: ValueError
  axis_out_of_range:
    inputs: {x: {shape: [2, 3]}}
    sweep: {axis: [2, -3]}
    raises: ValueError
