op: paged_attention
summary: >-
  Attention for one new token of each sequence. Token t of sequence i lies in the caches at page page_table[i, t //
  page_size], row t % page_size, for t < lengths[i]; nothing else in them may affect the result. scale defaults to d **
  -0.5. Neighbouring heads share a key head. A sequence of length 0 gives zeros.
inputs:
  query: {shape: [b, key_heads * sharing, d]}
  key_cache: {shape: [pages, page_size, key_heads, d]}
  value_cache: {shape: [pages, page_size, key_heads, d]}
  page_table: {shape: [b, table_width], dtype: int32, domain: [0, "key_cache.shape[0] - 1"]}
  lengths: {shape: [b], dtype: int32, domain: [0, "page_table.shape[1] * key_cache.shape[1]"]}
attrs: {scale: null}
reference: paging.py:attention
cases:
  grouped_heads:
    sizes: {b: 3, key_heads: 2, sharing: 2, d: 4, pages: 5, page_size: 4, table_width: 3}
  scaled:
    sizes: {b: 2, key_heads: 1, sharing: 1, d: 3, pages: 4, page_size: 2, table_width: 2}
    attrs: {scale: 0.3}
  lengths_around_a_page:
    inputs: {lengths: [0, 1, 3, 4, 5, 8]}
    sizes: {b: 6, key_heads: 1, sharing: 2, d: 2, pages: 7, page_size: 4, table_width: 2}
    generate: false
  unused_slots_hold_nan:
    inputs:
      query: [[[0]]]
      key_cache: [[[[nan]], [[nan]]], [[[3]], [[nan]]], [[[1]], [[2]]]]
      value_cache: [[[[nan]], [[nan]]], [[[60]], [[nan]]], [[[10]], [[20]]]]
      page_table: [[2, 1, 0]]
      lengths: [3]
    expect: [[[30]]]
  page_out_of_range:
    inputs: {page_table: [[0, 2]], lengths: [4]}
    sizes: {b: 1, key_heads: 1, sharing: 1, d: 2, pages: 2, page_size: 2, table_width: 2}
    raises: ValueError
  length_past_the_table:
    inputs: {page_table: [[0, 1]], lengths: [5]}
    sizes: {b: 1, key_heads: 1, sharing: 1, d: 2, pages: 2, page_size: 2, table_width: 2}
    raises: ValueError
