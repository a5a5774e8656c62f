"""`optest repro`: reruns one case, shrinks it, and writes it as a script."""
