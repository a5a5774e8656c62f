"""Writes a failing case as a script that needs only NumPy and the kernel."""
