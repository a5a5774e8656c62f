"""Checks a solution to a problem in KernelBench's file format."""
