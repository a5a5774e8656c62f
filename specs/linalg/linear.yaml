op: linear
summary: x @ weight.T + bias, over the last axis of x.
inputs:
  x: {shape: [..., k]}
  weight: {shape: [n, k]}
  bias: {shape: [n], optional: true}
reference: x @ weight.T if bias is None else x @ weight.T + bias
grad: [x, weight, bias]
exact_nans: true
cases:
  rows:
    sizes: {...: [3], k: 5, n: 4}
  batches_without_bias:
    inputs: {bias: null}
    sizes: {...: [2, 3], k: 4, n: 5}
  vector:
    sizes: {...: [], k: 5, n: 3}
  square_batches:
    sizes: {...: [2, 3], k: 4, n: 4}
  worked_example:
    inputs: {x: [10, 1], weight: [[1, 2], [3, 4]], bias: [0.5, 0]}
    expect: [12.5, 34]
  inner_sizes_differ:
    inputs: {x: {shape: [2, 3]}, weight: {shape: [3, 4]}, bias: null}
    raises: ValueError
  bias_of_another_length:
    inputs: {x: {shape: [2, 3]}, weight: {shape: [4, 3]}, bias: {shape: [3]}}
    raises: ValueError
