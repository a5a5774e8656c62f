op: median
summary: The middle element over some axes, or the mean of the two middles. NaN propagates.
inputs: [x]
attrs: {axis: null, keepdims: false}
reference: quantiles.py:median
grad: [x]
exact_nans: true
cases:
  rows:
    inputs: {x: {shape: [3, 6]}}
    attrs: {axis: -1}
  columns:
    inputs: {x: {shape: [5, 3]}}
    attrs: {axis: 0}
  everything:
    inputs: {x: {shape: [3, 4]}}
  axes:
    inputs: {x: {shape: [2, 3, 4]}}
    sweep: {axis: [null, 1, [2, 0], [-1, 1]], keepdims: [false, true]}
  worked_example:
    inputs: {x: [[4, 1, inf, 2], [1, inf, inf, 2], [1, 2, 3, nan]]}
    attrs: {axis: 1}
    expect: [3, inf, nan]
  empty_slice:
    inputs: {x: {shape: [2, 0]}}
    attrs: {axis: 1}
    raises: ValueError
  bad_axis:
    inputs: {x: {shape: [2, 3]}}
    sweep: {axis: [2, -3, [1, -1]]}
    raises: ValueError
