"""Limits on specs, set well above real use."""

MAX_ELEMENTS = 50_000_000
"""Elements in the inputs of one case. --max-elements raises it."""
