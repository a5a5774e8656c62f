"""A worker process: answers requests until its parent hangs up. process.py starts it."""

import faulthandler
import fcntl
import json
import os
import sys
from multiprocessing.connection import Connection


def main(channel: int, lifeline: int, beacon_file: int, fault_file: int, parent_path: list[str]) -> None:
    for descriptor in (channel, lifeline, beacon_file, fault_file):
        os.set_inheritable(descriptor, False)
    # When the parent dies, however it dies, the system sends SIGIO to this process group. That ends even a kernel
    # that hangs with the GIL held, and any process that it started.
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpgrp())
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
    faulthandler.enable(fault_file, all_threads=False)
    sys.path += [folder for folder in parent_path if folder not in sys.path]

    from optest.runner.beacon import Beacon
    from optest.runner.executor import Executor
    from optest.runner.messages import Request, decode, encode

    connection, beacon = Connection(channel), Beacon(beacon_file)
    executor = Executor(on_case=beacon.show)
    while True:
        try:
            request = decode(connection.recv_bytes(), Request)
        except (EOFError, OSError):
            return
        beacon.clear()
        connection.send_bytes(encode(executor.ask(request)).encode())


if __name__ == "__main__":
    main(*json.loads(sys.argv.pop()))
