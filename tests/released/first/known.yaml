format: 1
failures:
  # the kernel raised ValueError: the weights do not fit the rows, or the rows are empty
  - cases: "mine/scaled_sum/float32/output/{empty-d,drawn[,]scale=0.5+empty-d}"
    kind: bug
    fails_with: exception
    reason: The kernel has this bug on purpose.
  # 1 of 2 elements are outside the budget worst at [1]: got -173.15688, expected nan (derived)
  - cases: "mine/scaled_sum/float32/output/nan-last-d-4099"
    kind: bug
    fails_with: nan
    reason: The kernel has this bug on purpose.
