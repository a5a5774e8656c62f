op: snake
inputs: {x: {domain: [-100, 100]}}
attrs: {alpha: 2.0}
reference: x + np.sin(alpha * x) ** 2 / alpha
grad: [x]
