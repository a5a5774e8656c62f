"""The far side of process.py: a nursery, which has imported the harness, and the workers that it forks.

Importing the harness takes about a second. A fork takes a millisecond, so dozens of crashes cost little. The nursery
has one thread and has loaded no backend and no spec, which makes it safe to fork.
"""

import atexit
import faulthandler
import fcntl
import json
import os
import signal
import socket
import sys
import traceback
from collections.abc import Callable, Mapping
from multiprocessing.connection import Connection
from typing import NoReturn

from optest.runner.beacon import Beacon
from optest.runner.executor import Executor
from optest.runner.messages import Request, decode, encode

_DESCRIPTORS = 4


def nurse(control: int, variables: Mapping[str, str]) -> None:
    """For each set of descriptors that arrives: forks a worker, and sends its pid and later its exit status."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    os.environ.update(variables)
    # What a kernel prints is seen, but not among the results. What it reads is empty.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    with socket.socket(fileno=control) as parent:
        try:
            while descriptors := socket.recv_fds(parent, 1, _DESCRIPTORS)[1]:
                pid = os.fork()
                if not pid:
                    parent.close()
                    live(_serve, *descriptors)
                os.setpgid(pid, pid)
                for descriptor in descriptors:
                    os.close(descriptor)
                parent.sendall(b"%d\n" % pid)
                parent.sendall(b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
        except ConnectionError:
            pass


def live(function: Callable[..., None], *arguments: object) -> NoReturn:
    """The whole life of a forked process, which must never return into its parent's code."""
    status = 1
    try:
        function(*arguments)
        status = 0
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(status)


def _serve(channel: int, lifeline: int, beacon_file: int, fault_file: int) -> None:
    os.setpgid(0, 0)
    for descriptor in (channel, lifeline, beacon_file, fault_file):
        os.set_inheritable(descriptor, False)
    # When the parent dies, however it dies, the system sends SIGIO to this process group. That ends even a kernel
    # that hangs with the GIL held, and any process that it started.
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpid())
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
    faulthandler.enable(fault_file, all_threads=False)
    atexit._clear()
    connection, beacon = Connection(channel), Beacon(beacon_file)
    executor, folder = Executor(on_case=beacon.show), os.getcwd()
    try:
        while True:
            request = decode(connection.recv_bytes(), Request)
            beacon.clear()
            os.chdir(folder)  # A request's paths start here, wherever a backend has gone since.
            connection.send_bytes(encode(executor.ask(request)).encode())
    except (EOFError, ConnectionError):
        atexit._run_exitfuncs()


if __name__ == "__main__":
    descriptor, parent_path = json.loads(sys.argv.pop())
    sys.path += [folder for folder in parent_path if folder not in sys.path]
    nurse(descriptor, {})
