op: std
summary: The standard deviation over some axes, which is the square root of var.
inputs: [x]
attrs: {axis: null, keepdims: false, correction: 0}
reference: |
  axes = None if axis is None else tuple(np.ravel(axis))
  total = x.sum(axes, keepdims=True)
  n = x.size // max(total.size, 1)
  deviation = x - total / n
  return np.sqrt((deviation**2).sum(axes, keepdims=keepdims) / max(n - correction, 0))
grad: [x]
grad_undefined:
  reason: Equal elements are a kink, and the rounding of their mean decides from which side a kernel sees it.
  where: |
    over = dict(axis=None if axis is None else tuple(np.ravel(axis)), keepdims=keepdims)
    peak = x.max(initial=-np.inf, **over)
    return (peak == x.min(initial=np.inf, **over)) & (peak != 0)
undefined:
  reason: No degree of freedom is left, and libraries give NaN or inf as they please.
  where: (x.size if axis is None else np.take(x.shape, axis).prod()) <= correction
exact_nans: true
cases:
  rows:
    inputs: {x: {shape: [3, 7]}}
    attrs: {axis: -1}
  columns:
    inputs: {x: {shape: [5, 3]}}
    attrs: {axis: 0, correction: 1}
  everything:
    inputs: {x: {shape: [3, 5]}}
  axes:
    inputs: {x: {shape: [2, 3, 4]}}
    attrs: {correction: 1}
    sweep: {axis: [null, 1, [2, 0]], keepdims: [false, true]}
  corrections:
    inputs: {x: {shape: [2, 3, 4, 5]}}
    attrs: {axis: [-1, 0, -3]}
    sweep: {correction: [0, 1.5, 2]}
  worked_example:
    inputs: {x: [1, 3, 5]}
    attrs: {correction: 1}
    expect: 2
  unsorted_axes_kept:
    inputs: {x: {shape: [2, 3, 4]}}
    attrs: {axis: [1, 0], keepdims: true}
    generate: false
  bad_axis:
    inputs: {x: {shape: [2, 3]}}
    sweep: {axis: [2, -3, [1, -1]]}
    raises: ValueError
