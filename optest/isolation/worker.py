"""The process that runs the service, and with it the user's code."""

import atexit
import faulthandler
import os
import pickle
import sys
from pkgutil import resolve_name

from optest.isolation import system
from optest.isolation.current_case import CurrentCase
from optest.isolation.messages import Service, Setup
from optest.isolation.system import Connection


def serve(monitor: Connection, setup: Setup, case_file: str, stack_file: str) -> None:
    """Answers requests until the monitor closes the connection."""
    system.start_group()
    # What a kernel prints is seen, but not among the results.
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    faulthandler.enable(os.open(stack_file, os.O_WRONLY), all_threads=False)
    if setup.start_method == "fork":
        atexit._clear()  # These belong to the process that registered them.
    service: Service = resolve_name(setup.service)
    current = CurrentCase(case_file)
    answer = service(current.set)
    while request := _receive(monitor):
        current.clear()
        os.chdir(setup.folder)  # A request's paths start here, wherever a backend has gone since.
        reply, healthy = answer(pickle.loads(request))
        monitor.send((pickle.dumps(reply), healthy))
    atexit._run_exitfuncs()  # Not every version of multiprocessing runs them in a forked process.


def _receive(monitor: Connection) -> bytes:
    try:
        return monitor.recv_bytes()
    except (EOFError, OSError):
        return b""
