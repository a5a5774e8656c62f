"""The one way to run a kernel in another process. It knows nothing of checks.

    the caller (process.py) <-> a monitor (monitor.py) <-> a worker (worker.py), which runs the caller's service

The monitor runs no user's code. So it is safe to fork, it can end a worker in any state when the caller dies, and
multiprocessing can spawn workers from it without importing the caller's main module.
"""
