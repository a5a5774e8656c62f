"""`optest audit`: finds the wrong kernels that a spec would pass."""
