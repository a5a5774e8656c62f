op: softcap
summary: Squeeze logits smoothly into (-cap, cap).
inputs: [x]
attrs: {cap: 30.0}
reference: cap * np.tanh(x / cap)
grad: [x]
