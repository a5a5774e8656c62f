"""Where a known failure holds: on which devices, CPUs and versions."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from importlib.metadata import PackageNotFoundError, version

from numpy._core._multiarray_umath import __cpu_features__  # type: ignore[import-not-found,unused-ignore]

from optest.known.entries import Entry
from optest.report.text import counted, listed

NOT = "not "
CPU_FEATURES: Mapping[str, bool] = __cpu_features__
"""Each feature that NumPy knows, of any architecture, and whether this CPU has it. `np.show_runtime` reads the same."""


@dataclass(frozen=True)
class Applicable:
    entries: list[Entry]
    out_of_range: int
    """How many more would hold but for their `versions`."""
    packages: list[str]
    """The packages that put them out of range, each with its version."""

    def warning(self, backend: str) -> str:
        ignored = counted(self.out_of_range, "known failure")
        return f"{backend}: ignored {ignored} whose `versions` leave out {listed(self.packages)}."


def applicable(entries: Iterable[Entry], versions: Mapping[str, str], device: str, strict: bool) -> Applicable:
    """The entries that hold for a backend with these `versions`, beside the packages installed here."""
    here = [
        entry
        for entry in entries
        if (strict or entry.fails_with != ("convention",)) and _on_device(entry, device) and _on_cpu(entry)
    ]
    outside = {entry: _outside_range(entry, versions) if entry.versions else [] for entry in here}
    held = [entry for entry in here if not outside[entry]]
    packages = sorted({package for each in outside.values() for package in each})
    return Applicable(held, len(here) - len(held), packages)


def _on_device(entry: Entry, device: str) -> bool:
    def named(glob: str) -> bool:
        return any(fnmatchcase(name, glob.removeprefix(NOT)) for name in (device, device.partition(":")[0]))

    device = device.lower()
    wanted = [glob for glob in entry.device if not glob.startswith(NOT)]
    unwanted = [glob for glob in entry.device if glob.startswith(NOT)]
    return (not wanted or any(map(named, wanted))) and not any(map(named, unwanted))


def _on_cpu(entry: Entry) -> bool:
    return all(CPU_FEATURES.get(each.removeprefix(NOT), False) != each.startswith(NOT) for each in entry.cpu)


def _outside_range(entry: Entry, versions: Mapping[str, str]) -> list[str]:
    # Imported on use: it costs more than all the rest of this module, and few entries need it.
    from packaging.utils import canonicalize_name

    stated = {str(canonicalize_name(name)): str(number) for name, number in versions.items()}
    found = {package: stated.get(canonicalize_name(package)) or _installed(package) for package, _ in entry.versions}
    return [
        f"{package} {found[package] or '(not installed)'}"
        for package, specifier in entry.versions
        if not _in_range(found[package], specifier)
    ]


def _installed(package: str) -> str:
    try:
        return version(package)
    except PackageNotFoundError:
        return ""


def _in_range(number: str, specifier: str) -> bool:
    from packaging.specifiers import SpecifierSet
    from packaging.version import InvalidVersion, Version

    try:
        return SpecifierSet(specifier).contains(Version(number), prereleases=True)
    except InvalidVersion:
        return False
