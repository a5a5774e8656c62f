"""Turns a reference function and one example into a spec, and a kernel into a backend."""
