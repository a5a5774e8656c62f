op: moe_route
summary: >-
  For each token, the k experts with the largest logits, in order, and their softmax weights. With renormalize, the k
  weights sum to 1. The first of ties comes first. A row with no softmax has NaN weights, for any k experts.
inputs:
  logits: {shape: [tokens, experts]}
attrs: {k: 2, renormalize: true}
reference: |
  if not 1 <= k <= logits.shape[1]:
      raise ValueError("k must lie between 1 and the number of experts")
  chosen = np.argsort(-logits, axis=1, stable=True)[:, :k]
  powers = np.exp(logits - logits.max(1, keepdims=True))
  weights = np.take_along_axis(powers, chosen, 1)
  return weights / (weights if renormalize else powers).sum(1, keepdims=True), chosen.astype(np.int32)
outputs: {weights: {}, chosen: {dtype: int32}}
grad: [logits]
conventions:
  Other experts whose weights are equal in float32 or NaN, or another order among them: |
    weights, first = expected
    chosen = got[1].clip(0, logits.shape[1] - 1)
    powers, info = np.exp(logits - logits.max(1, keepdims=True)), np.finfo(np.float32)
    mine, theirs = (np.take_along_axis(powers, each, 1) for each in (first, chosen))
    valid = np.isclose(theirs, mine, rtol=4 * info.eps, atol=info.tiny * logits.shape[1]).all(1, keepdims=True)
    valid |= np.isnan(weights).all(1, keepdims=True)
    valid &= np.diff(np.sort(chosen, 1), axis=1).all(1, keepdims=True)
    return weights, np.where(valid, chosen, first)
cases:
  top_two:
    sizes: {tokens: 5, experts: 8}
  weights_of_the_whole_softmax:
    sizes: {tokens: 3, experts: 7}
    attrs: {k: 3, renormalize: false}
  one_or_all:
    sizes: {tokens: 3, experts: 4}
    sweep: {k: [1, 4], renormalize: [true, false]}
    generate: false
  worked_example:
    inputs: {logits: [[0, 0, -inf, 0, 0], [-1000, 7, -1000, 7, -1000]]}
    attrs: {renormalize: false}
    expect: {weights: [[0.25, 0.25], [0.5, 0.5]], chosen: [[0, 1], [1, 3]]}
    checks: [output]
  k_out_of_range:
    sizes: {tokens: 2, experts: 3}
    sweep: {k: [0, 4]}
    raises: ValueError
