"""Runs Triton kernels on the CPU, in Triton's interpreter."""
