"""Judges a backward kernel against the float64 reference: its own gradient, and finite differences of it."""
