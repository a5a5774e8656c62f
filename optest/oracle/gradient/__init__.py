"""Judges a backward kernel against finite differences of the float64 reference."""
