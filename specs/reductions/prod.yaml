op: prod
summary: The product over some axes. Integers give int64, and wrap.
inputs:
  x:
    # A long product of ordinary values is 0 or inf, which shows nothing. So its factors are made odd, or pulled
    # towards 1 and -1 until no partial product can pass exp(64) or exp(-64).
    constrain: |
      axes = None if axis is None else tuple(np.ravel(axis))
      if x.dtype.kind == "i":
          return np.where((x % 2 == 0).sum(axes, keepdims=True) > 32, x | 1, x)
      logs = np.log(np.where(np.isfinite(x) & (x != 0), np.abs(x), 1))
      return np.sign(x) * np.abs(x) ** (64 / np.maximum(np.abs(logs).sum(axes, keepdims=True), 64))
attrs: {axis: null, keepdims: false}
reference: x.prod(None if axis is None else tuple(np.ravel(axis)), keepdims=keepdims)
dtypes: [float16, bfloat16, float32, float64, int32, int64]
grad: [x]
undefined:
  reason: The order of the factors decides whether a partial product leaves the accumulator's range.
  where: |
    over = dict(axis=None if axis is None else tuple(np.ravel(axis)), keepdims=keepdims)
    size, limits = np.abs(x), np.finfo("float64" if dtype == "float64" else "float32")
    highest = size.prod(where=(size > 1) & (size < np.inf), **over)
    lowest = size.prod(where=(size < 1) & (size > 0), **over)
    return ((highest > limits.max) | (lowest < limits.tiny)) & ~np.isnan(x).any(**over)
exact_nans: true
cases:
  rows:
    inputs: {x: {shape: [3, 7]}}
    attrs: {axis: -1}
  columns:
    inputs: {x: {shape: [5, 3]}}
    attrs: {axis: 0}
  everything:
    inputs: {x: {shape: [3, 5]}}
  axes:
    inputs: {x: {shape: [2, 3, 4]}}
    sweep: {axis: [null, 1, [2, 0]], keepdims: [false, true]}
  mixed_sign_axes:
    inputs: {x: {shape: [2, 3, 4, 5]}}
    attrs: {axis: [-1, 0, -3]}
  zeros:
    inputs: {x: [[4, 2, -3], [0, 2, 3], [0, 5, 0]]}
    attrs: {axis: 1}
    expect: [-24, 0, 0]
  empty_slice:
    inputs: {x: {shape: [2, 0]}}
    attrs: {axis: 1}
    expect: [1, 1]
  unsorted_axes_kept:
    inputs: {x: {shape: [2, 3, 4]}}
    attrs: {axis: [1, 0], keepdims: true}
    generate: false
  bad_axis:
    inputs: {x: {shape: [2, 3]}}
    sweep: {axis: [2, -3, [1, -1]]}
    raises: ValueError
