failures:
  - cases: "scipy_special/softmax/{float32,float64}/output/*empty-axis*"
    kind: bug
    fails_with: exception
    reason: Along an empty axis, softmax raises while it looks for the maximum. The answer is an empty array.
