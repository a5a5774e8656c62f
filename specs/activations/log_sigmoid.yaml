op: log_sigmoid
summary: log(sigmoid(x)).
inputs: [x]
reference: -np.logaddexp(0, -x)
grad: [x]
grad_floor:
  scale: "1"
  reason: The usual 1 - sigmoid(x) cancels for large x, as y * (1 - y) does for sigmoid.
exact_nans: true
cases:
  worked_example:
    inputs: {x: [0, -1024, inf]}
    expect: [-0.6931471805599453, -1024, -0.0]
