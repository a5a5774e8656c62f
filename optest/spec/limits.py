"""Limits on specs, set well above real use."""

MAX_ELEMENTS = 100_000_000
"""Elements in the inputs of one case. --max-elements raises it."""

MAX_FILE_BYTES = 2 * 2**20
"""Hundreds of times the largest bundled spec."""

MAX_NESTING = 48
"""Lists and mappings inside one another: room for a literal of MAX_RANK axes inside a case."""

MAX_ALIAS_EXPANSION = 500_000
"""Values that a file's aliases stand for, all together."""

MAX_CASES = 5_000
"""Declared cases in one spec, with each combination of a sweep counted."""

MAX_RANK = 32
"""Axes of one array. NumPy broadcasts no more."""
