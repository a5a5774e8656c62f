"""The search: cases in which several conditions meet, chosen with no knowledge of any bug.

`forms` lists the shapes and attrs to start from, and `cost` predicts what each costs at any size. `sizes` and
`situations` draw a `pool` of candidates, and `factors` lists what else may vary. `conditions` says what kernels branch
on, and `combinations` draws a sample of those. `coverage` scores candidates by the ones that are still untried, and
`choose` takes the best that the effort pays for. It adds the `tour`, the `pairs` and the `replays`.
"""
