op: var
summary: The sum of squared deviations from the mean over some axes, divided by n - correction.
inputs: [x]
attrs: {axis: null, keepdims: false, correction: 0}
reference: |
  axes = None if axis is None else tuple(np.ravel(axis))
  # Starting from one of the values makes the mean of equal ones exact.
  peak = x.max(axes, keepdims=True, initial=-np.inf)
  n = x.size // max(peak.size, 1)
  deviation = x - (peak + (x - peak).sum(axes, keepdims=True) / n)
  return (deviation**2).sum(axes, keepdims=keepdims) / max(n - correction, 0)
grad: [x]
undefined:
  reason: No degree of freedom is left, and libraries give NaN or inf as they please.
  where: |
    n = x.size if axis is None else np.take(x.shape, axis).prod()
    return n <= correction and not n == correction == 1  # one element gives 0 / 0 everywhere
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
    expect: 4
  unsorted_axes_kept:
    inputs: {x: {shape: [2, 3, 4]}}
    attrs: {axis: [1, 0], keepdims: true}
    generate: false
  bad_axis:
    inputs: {x: {shape: [2, 3]}}
    sweep: {axis: [2, -3, [1, -1]]}
    raises: ValueError
