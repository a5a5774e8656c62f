"""The Python entry points, which `optest` exports."""
