"""A user's project in a temporary folder, and the commands that they would run in it."""

import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path
from textwrap import dedent

SPEC = """\
op: {op}
inputs: [x]
reference: 2 * x
dtypes: [{dtypes}]
grad: [x]
skip_generated: {{"*": declared cases are enough to test a run}}
cases:
  first: {{inputs: {{x: {{shape: [2]}}}}}}
  second: {{inputs: {{x: {{shape: [3]}}}}}}
  third: {{inputs: {{x: {{shape: [4]}}}}}}
"""

PREAMBLE = """\
import ctypes, os, signal, subprocess, sys, time
from pathlib import Path
import numpy as np
from optest import Backend, Unsupported

def segfault():
    import resource
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    ctypes.string_at(0)

def hang():
    Path("hanging.part").write_text(str(os.getpid()))
    os.rename("hanging.part", "hanging")
    ctypes.PyDLL(None).sleep(600)  # In C, with the GIL held.

backend = Backend({name!r}{arguments})
"""

WITHOUT_FORK = """\
import os, sys
sys.modules["fcntl"] = None
vars(os).pop("fork", None)
"""

PATIENCE_SECONDS = 120
_OWN_VARIABLES = ("PYTEST_", "OPTEST_")


@dataclass
class Ran:
    status: int
    output: str
    results: dict

    @property
    def records(self):
        return {
            "/".join(each[key] for key in ("backend", "op", "dtype", "check")): each for each in self.results["results"]
        }

    @property
    def statuses(self):
        return {name: record["status"] for name, record in self.records.items()}


@dataclass
class Project:
    folder: Path
    variables: dict = field(default_factory=dict)

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(dedent(text))
        return path

    def spec(self, op, dtypes="float32"):
        return self.write(f"specs/{op}.yaml", SPEC.format(op=op, dtypes=dtypes))

    def backend(self, name="mine", arguments="", extra="", file=None, **in_second_case):
        """A backend that is right for each op named, but for the statement that it runs in the case `second`."""
        parts = [PREAMBLE.format(name=name, arguments=arguments and f", {arguments}"), dedent(extra)]
        for op, statement in in_second_case.items():
            parts.append(
                f"@backend.kernel({op!r})\ndef {op}(x):\n    if x.size == 3:\n        {statement}\n    return 2 * x\n"
            )
        return self.write(file or f"{name}.py", "\n".join(parts))

    def start(self, module, *arguments, **variables):
        environment = {name: value for name, value in os.environ.items() if not name.startswith(_OWN_VARIABLES)}
        environment = {**environment, **self.variables, **variables}
        environment = {name: value for name, value in environment.items() if value is not None}
        (self.folder / "reports/results.json").unlink(missing_ok=True)
        return subprocess.Popen(
            [sys.executable, "-P", "-m", module, *arguments],
            cwd=self.folder,
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def finish(self, process):
        with process:
            try:
                output, _ = process.communicate(timeout=PATIENCE_SECONDS)
            finally:
                process.kill()
        file = self.folder / "reports/results.json"
        return Ran(process.returncode, output, json.loads(file.read_text()) if file.exists() else {})

    def run(self, *arguments, **variables):
        return self.finish(self.start("optest", "run", *arguments, **variables))

    def pytest(self, *arguments, **variables):
        return self.finish(
            self.start("pytest", "-p", "no:cacheprovider", "-p", "no:hypothesispytest", *arguments, **variables)
        )

    def hanging_pid(self):
        wait_until((self.folder / "hanging").exists)
        return int((self.folder / "hanging").read_text())


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_gone(pid):
    """A zombie counts: in a container nobody may be there to reap it."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    except (FileNotFoundError, ProcessLookupError):
        return True
