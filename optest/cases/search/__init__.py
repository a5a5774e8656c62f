"""The search: cases in which several conditions meet, chosen with no knowledge of any bug.

`forms` lists the shapes and attrs to start from, and `cost` predicts what each costs at any size. `sizes`,
`situations` and `factors` draw many candidates. `coverage` scores them by the pairs and triples of conditions that are
still untried, and `choose` takes the best ones that the effort pays for.
"""
