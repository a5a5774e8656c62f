op: sample_categorical
summary: Draw one token for each row of logits, by finding a given uniform number in the cumulative probabilities.
inputs:
  logits: {shape: [batch, vocab]}
  uniform: {shape: [batch], dtype: float32, domain: [0, 1]}
attrs: {temperature: 0.8}
reference: |
  cumulative = np.cumsum(special.softmax(logits / temperature, axis=-1), axis=-1)
  return np.minimum(np.sum(cumulative < uniform[:, None], axis=-1), logits.shape[-1] - 1)
