op: attention
summary: >-
  softmax(scale * query @ key.T) @ value for each head, over the keys that mask (true: attend) and causal (key j <=
  query i) allow. scale defaults to d ** -0.5. Neighbouring heads share a key head. With no key allowed, a row is zeros.
inputs:
  query: {shape: [b, key_heads * sharing, queries, d]}
  key: {shape: [b, key_heads, keys, d]}
  value: {shape: [b, key_heads, keys, dv]}
  mask: {shape: [b, 1, queries, keys], dtype: bool, optional: true}
attrs: {causal: false, scale: null}
reference: attention.py:attention
undefined:
  where: attention.py:undefined
  reason: >-
    Infinite scores have no softmax. What is not finite, and is masked or has a weight of 0, gives NaN in kernels that
    add or multiply it and nothing in kernels that skip it.
grad: [query, key, value]
exact_nans: true
cases:
  plain:
    inputs: {mask: null}
    sizes: {b: 2, key_heads: 2, sharing: 1, queries: 3, keys: 5, d: 4, dv: 4}
  causal_with_grouped_heads:
    inputs: {mask: null}
    sizes: {b: 1, key_heads: 2, sharing: 3, queries: 4, keys: 5, d: 3, dv: 2}
    attrs: {causal: true}
  masked:
    sizes: {b: 2, key_heads: 1, sharing: 2, queries: 3, keys: 5, d: 4, dv: 3}
    attrs: {scale: 0.3}
  causal_and_masked:
    sizes: {b: 2, key_heads: 1, sharing: 1, queries: 5, d: 4, dv: 4}
    attrs: {causal: true}
    sweep: {keys: [5, 3]}
  mask_shared_by_the_batch:
    inputs: {mask: {shape: [3, 5]}}
    sizes: {b: 2, key_heads: 2, sharing: 1, queries: 3, keys: 5, d: 2, dv: 2}
  mask_of_keys_for_each_head:
    inputs: {mask: {shape: [1, 4, 1, 5]}}
    sizes: {b: 2, key_heads: 2, sharing: 2, queries: 3, keys: 5, d: 2, dv: 2}
  scales:
    inputs: {mask: null}
    sizes: {b: 1, key_heads: 1, sharing: 1, queries: 2, keys: 5, d: 3, dv: 3}
    sweep: {scale: [0.0, 2.0]}
  worked_example:
    inputs:
      query: [[[[1], [0], [1]]]]
      key: [[[[1], [2]]]]
      value: [[[[10], [20]]]]
      mask: [[false, true], [true, true], [false, false]]
    expect: [[[[20], [15], [0]]]]
  heads_are_no_multiple_of_key_heads:
    inputs: {query: {shape: [1, 3, 2, 4]}, key: {shape: [1, 2, 5, 4]}, value: {shape: [1, 2, 5, 4]}, mask: null}
    raises: ValueError
  widths_differ:
    inputs: {query: {shape: [1, 1, 2, 3]}, key: {shape: [1, 1, 5, 4]}, value: {shape: [1, 1, 5, 4]}, mask: null}
    raises: ValueError
