"""Seeded inputs: the cases that a spec declares, and those generated from it."""
