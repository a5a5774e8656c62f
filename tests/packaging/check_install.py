"""Checks optest as its users get it: built through the sdist, and installed outside the checkout.

    python tests/packaging/check_install.py

It takes the committed tree, and needs a package index for the dependencies. pytest does not collect it.
"""

import json
import os
import re
import subprocess
import sys
import tomllib
import venv
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

CHECKOUT = Path(__file__).resolve().parents[2]
UNRELATED = {
    "test_other.py": 'import sys\n\ndef test_other():\n    assert "numpy" not in sys.modules\n',
    "compose.yaml": "services: {web: {image: web}}\n",
    "specs/openapi.yaml": "openapi: 3.1.0\npaths: {}\n",
}


def run(*command, cwd):
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(list(map(str, command)), cwd=cwd, env=variables, capture_output=True, text=True)
    require(done.returncode == 0, f"{' '.join(done.args)} exited with {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout


def require(condition, message):
    if not condition:
        sys.exit(f"FAILED: {message}")


def build_wheel(scratch):
    """From a clone, since setuptools would take a stale file list from the checkout's egg-info."""
    clone = scratch / "clone"
    run("git", "clone", "--quiet", CHECKOUT, clone, cwd=scratch)
    run(sys.executable, "-m", "build", "--outdir", scratch / "dist", clone, cwd=scratch)
    (wheel,) = (scratch / "dist").glob("*.whl")
    folders = tomllib.loads((clone / "pyproject.toml").read_text())["tool"]["setuptools"]["package-dir"]
    tracked = {
        package + name.removeprefix(folder)
        for package, folder in folders.items()
        for name in run("git", "ls-files", folder, cwd=clone).splitlines()
    }
    with ZipFile(wheel) as archive:
        shipped = {name for name in archive.namelist() if ".dist-info/" not in name}
    require(shipped == tracked, f"the wheel lacks {sorted(tracked - shipped)}, and adds {sorted(shipped - tracked)}")
    print(f"ok: the wheel holds the {len(tracked)} tracked files of its packages", flush=True)
    return wheel


def check_installed(requirement, folder):
    venv.create(folder / "venv")
    programs = folder / "venv/bin"
    run(
        sys.executable, "-m", "pip", "--python", programs / "python", "install", "--no-compile", requirement, cwd=folder
    )

    empty = folder / "empty folder"
    empty.mkdir()
    run(programs / "optest", "run", "clip", cwd=empty)
    statuses = {record["status"] for record in json.loads((empty / "reports/results.json").read_text())["results"]}
    require(statuses == {"passed"}, f"clip's statuses are {statuses}")
    require("clip" in (empty / "reports/index.html").read_text(), "the page does not name clip")

    lacking = [programs / "optest", "run", "clip", "--backend", "torch"]
    refusal = subprocess.run(lacking, cwd=empty, capture_output=True, text=True)
    said = refusal.stdout + refusal.stderr
    require(refusal.returncode == 2 and "optest[torch]" in said and "Traceback" not in said, f"without torch: {said}")

    other = folder / "unrelated"
    for name, text in UNRELATED.items():
        (other / name).parent.mkdir(parents=True, exist_ok=True)
        (other / name).write_text(text)
    outputs = {
        re.sub(r" in [\d.]+s", "", run(programs / "pytest", "-q", *more, cwd=other))
        for more in ([], ["-p", "no:optest"])
    }
    require(len(outputs) == 1 and not (other / "reports").exists(), f"an unrelated pytest run changed: {outputs}")
    print(f"ok: installed from {requirement}", flush=True)


def main():
    with TemporaryDirectory(prefix="optest-install-") as temporary:
        scratch = Path(temporary)
        check_installed(build_wheel(scratch), scratch / "wheel")
        check_installed(f"git+{CHECKOUT.as_uri()}", scratch / "git")


if __name__ == "__main__":
    main()
