"""Workers behind execnet gateways, which are written as xdist's --tx takes them.

The gateway's own process runs no kernel. It keeps a worker as this machine does, so a crash there loses no connection.
"""

import os
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from queue import SimpleQueue
from tempfile import TemporaryDirectory
from threading import Event
from typing import Any

import execnet

from optest.backend.discovery import is_file, split_source
from optest.errors import describe_exception
from optest.runner import machine
from optest.runner.messages import Load, Reply, Request, Stopped, Task, Worker, decode, encode
from optest.runner.options import Options
from optest.runner.process import LocalWorker

_POLL_SECONDS = 0.1
_CLOSE_SECONDS = 5.0
_BACKEND_SUFFIXES = (".py", ".yaml", ".yml")
_LOST = (EOFError, OSError, execnet.RemoteError)
_SERVE = """
from importlib.metadata import version
channel.send(version("optest"))
from optest.runner.remote import serve
serve(channel)
"""


@contextmanager
def connected(options: Options, specs: Iterable[Path], stop: Event, errors: list[str]) -> Iterator[list[Worker]]:
    """A worker for each gateway that answers, and a message in `errors` for each other one."""
    texts = [each for text in options.tx for each in _repeated(text)]
    setup = {"files": _files(specs, options.backends), "folder": os.getcwd(), "timeout": options.timeout}
    group, started = execnet.Group(), Counter[str]()
    workers: list[Worker] = []
    try:
        for text in texts:
            try:
                channel = group.makegateway(text).remote_exec(_SERVE)
                if (theirs := channel.receive()) != version("optest"):
                    errors.append(f"The worker {text} has optest {theirs}, and this is {version('optest')}.")
                    continue
                share = (started[text], texts.count(text), options.device)
                channel.send({**setup, "share": share})
            # execnet has no one exception for a bad gateway: it also asserts, and indexes past ends.
            except Exception as error:
                errors.append(f"The worker {text} cannot be started: {_last_line(error)}")
                continue
            started[text] += 1
            workers.append(_Remote(text, channel, stop))
        yield workers
    finally:
        for worker in workers:
            worker.close()
        group.terminate(_CLOSE_SECONDS)


def _repeated(text: str) -> list[str]:
    count, star, rest = text.partition("*")
    return [rest] * int(count) if star and count.isdecimal() else [text]


def _last_line(error: Exception) -> str:
    return describe_exception(error).splitlines()[-1]


def _files(specs: Iterable[Path], backends: Iterable[str]) -> dict[str, bytes]:
    """What a machine with no shared disk needs, by absolute path."""
    paths = set(specs)
    paths.update(*[folder.glob("*.py") for folder in {path.parent for path in paths}])
    for place, _ in map(split_source, backends):
        package = Path(place.partition(".")[0])
        if is_file(place):
            nearby = Path(place).parent.glob("*")
        elif os.path.isfile(f"{package}.py"):
            nearby = Path().glob("*")
        elif os.path.isdir(package) and package.name:
            nearby = package.rglob("*")
        else:
            continue
        paths.update(path for path in nearby if path.suffix in _BACKEND_SUFFIXES)
    return {os.path.abspath(path): path.read_bytes() for path in paths if path.is_file() and os.access(path, os.R_OK)}


class _Remote:
    position = ""

    def __init__(self, name: str, channel: execnet.Channel, stop: Event) -> None:
        self._name, self._channel, self._stop = name, channel, stop

    def ask(self, request: Request) -> Reply:
        try:
            if not self._stop.is_set():
                self._channel.send(encode(request))
            while not self._stop.is_set():
                with suppress(execnet.TimeoutError):
                    reply: Reply = decode(self._channel.receive(_POLL_SECONDS), Reply)
                    return reply
        except _LOST as error:
            raise Stopped(f"The worker {self._name} was lost: {_last_line(error)}") from None
        raise Stopped

    def close(self) -> None:
        with suppress(*_LOST):
            self._channel.send(None)
            self._channel.waitclose(_CLOSE_SECONDS)


def serve(channel: execnet.Channel) -> None:
    """Runs in the gateway. The shipped files lie under a temporary root, as they lay under the sender's."""
    setup: dict[str, Any] = channel.receive()
    requests, stop = SimpleQueue[str | None](), Event()

    def receive(text: str | None) -> None:
        if text is None:
            stop.set()
        requests.put(text)

    channel.setcallback(receive, endmarker=None)
    with TemporaryDirectory(prefix="optest-") as temporary:
        root = os.path.realpath(temporary)
        for name, content in setup["files"].items():
            Path(root + name).parent.mkdir(parents=True, exist_ok=True)
            Path(root + name).write_bytes(content)
        os.makedirs(root + setup["folder"], exist_ok=True)
        sys.path.append(os.getcwd())
        worker = LocalWorker(machine.variables(*setup["share"]), setup["timeout"], stop, folder=root + setup["folder"])
        with closing(worker):
            for text in iter(requests.get, None):
                request: Load | Task = decode(text, Request)
                if os.path.isabs(request.source):
                    request.source = root + request.source
                if isinstance(request, Task) and os.path.isabs(request.spec):
                    request.spec = root + request.spec
                try:
                    answer = encode(worker.ask(request))
                except Stopped:
                    return
                channel.send(answer.replace(encode(root)[1:-1], ""))
