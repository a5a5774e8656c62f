op: kv_cache_write
summary: >-
  Writes each token's key and value into the caches, in place, at page slot // page_size and row slot % page_size. A
  token whose slot is -1 is padding, and is not written. No two tokens have one slot.
inputs:
  key_cache: {shape: [pages, page_size, heads, d]}
  value_cache: {shape: [pages, page_size, heads, d]}
  key: {shape: [tokens, heads, d]}
  value: {shape: [tokens, heads, d]}
  slots:
    shape: [tokens]
    dtype: int64
    domain: [-1, "key_cache.shape[0] * key_cache.shape[1] - 1"]
    constrain: np.where(np.isin(np.arange(len(slots)), np.unique(slots, return_index=True)[1]), slots, -1)
updates: [key_cache, value_cache]
reference: paging.py:write
tolerance: exact
cases:
  plain:
    sizes: {pages: 4, page_size: 3, heads: 2, d: 5, tokens: 6}
  worked_example:
    inputs:
      key_cache: [[[[1]], [[2]]], [[[3]], [[4]]]]
      value_cache: [[[[5]], [[6]]], [[[7]], [[8]]]]
      key: [[[10]], [[20]], [[30]]]
      value: [[[40]], [[50]], [[60]]]
      slots: [2, -1, 0]
    expect:
      key_cache: [[[[30]], [[2]]], [[[10]], [[4]]]]
      value_cache: [[[[60]], [[6]]], [[[40]], [[8]]]]
  slot_out_of_range:
    inputs: {slots: [0, 4]}
    sizes: {pages: 2, page_size: 2, heads: 1, d: 2, tokens: 2}
    raises: ValueError
