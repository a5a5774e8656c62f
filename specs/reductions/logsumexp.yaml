op: logsumexp
summary: log(sum(exp(x))) over some axes, without overflow. That of nothing is -inf.
inputs: [x]
attrs: {axis: null, keepdims: false}
reference: |
  axes = None if axis is None else tuple(np.ravel(axis))
  peak = x.max(axes, keepdims=True, initial=-np.inf)
  shift = np.where(np.isfinite(peak), peak, 0)
  result = np.log(np.exp(x - shift).sum(axes, keepdims=True)) + shift
  return result if keepdims else result.squeeze(axes)
grad: [x]
# The gradients add up to 1 however large the inputs are. In float32, rounding excuses at most a tenth of that.
grad_tolerance:
  float32: {max_condition: 1e5}
grad_floor:
  scale: |
    over = dict(axis=None if axis is None else tuple(np.ravel(axis)), keepdims=keepdims)
    shifted = x - x.max(over["axis"], keepdims=True, initial=-np.inf)
    peak = np.abs(x.max(**over, initial=-np.inf))
    return np.minimum(peak, 1e5 if dtype == "float32" else np.inf) / np.exp(shifted).sum(**over)
  reason: The usual exp(x - result) keeps the result's rounding, in proportion to the largest share.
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
  infinities:
    inputs: {x: [[-inf, -inf], [-inf, 1000], [inf, inf], [inf, -inf], [inf, nan]]}
    attrs: {axis: 1}
    expect: [-inf, 1000, inf, inf, nan]
  empty_slice:
    inputs: {x: {shape: [2, 0]}}
    attrs: {axis: 1}
    expect: [-inf, -inf]
  unsorted_axes_kept:
    inputs: {x: {shape: [2, 3, 4]}}
    attrs: {axis: [1, 0], keepdims: true}
    generate: false
  bad_axis:
    inputs: {x: {shape: [2, 3]}}
    sweep: {axis: [2, -3, [1, -1]]}
    raises: ValueError
