op: matmul
summary: The matrix product over the last two axes. Batch axes broadcast; a vector is a row in x and a column in y.
inputs:
  x: {shape: [..., m, k]}
  y: {shape: [..., k, n]}
reference: x @ y
dtypes: [float16, bfloat16, float32, float64, int32, int64]
grad: [x, y]
exact_nans: true
cases:
  matrices:
    sizes: {...: [], m: 3, k: 5, n: 4}
  batches:
    sizes: {...: [2], m: 3, k: 4, n: 5}
  batch_by_matrix:
    inputs: {x: {shape: [2, 3, 4]}, y: {shape: [4, 5]}}
  matrix_by_batch:
    inputs: {x: {shape: [3, 4]}, y: {shape: [2, 4, 5]}}
  broadcast_batches:
    inputs: {x: {shape: [2, 1, 4, 5]}, y: {shape: [3, 5, 2]}}
  batch_of_one:
    inputs: {x: {shape: [3, 2, 4]}, y: {shape: [1, 4, 5]}}
  square:
    sizes: {...: [], m: 4, k: 4, n: 4}
  vectors:
    inputs: {x: {shape: [5]}, y: {shape: [5]}}
  matrix_by_vector:
    inputs: {x: {shape: [3, 5]}, y: {shape: [5]}}
  vector_by_matrix:
    inputs: {x: {shape: [5]}, y: {shape: [5, 3]}}
  batch_by_vector:
    inputs: {x: {shape: [2, 3, 4]}, y: {shape: [4]}}
  vector_by_batch:
    inputs: {x: {shape: [4]}, y: {shape: [2, 4, 3]}}
  worked_example:
    inputs: {x: [[1, 2], [3, 4]], y: [10, 1]}
    expect: [12, 34]
  inner_sizes_differ:
    inputs: {x: {shape: [2, 3]}, y: {shape: [4, 2]}}
    raises: ValueError
  batches_do_not_broadcast:
    inputs: {x: {shape: [2, 3, 4]}, y: {shape: [3, 4, 2]}}
    raises: ValueError
  scalar:
    inputs: {x: {shape: []}, y: {shape: [3]}}
    raises: ValueError
