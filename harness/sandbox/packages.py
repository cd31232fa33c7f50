"""The installed distributions that a task declares, with their dependencies."""

import functools
import json
from collections.abc import Iterator, Mapping
from importlib import metadata
from pathlib import Path

from analysis.errors import InputError


@functools.cache
def versions(packages: tuple[str, ...]) -> Mapping[str, str]:
    """The installed version of each package and of all that it requires."""
    if not packages:
        return {}
    from packaging.requirements import InvalidRequirement, Requirement
    from packaging.utils import canonicalize_name

    try:
        pending = [Requirement(package) for package in packages]
    except InvalidRequirement as error:
        raise InputError(f"a task's packages must be names of distributions, not {list(packages)}") from error
    found: dict[str, str] = {}
    seen: set[Requirement] = set()
    while pending:
        wanted = pending.pop()
        if wanted in seen:
            continue
        seen.add(wanted)
        installed = _distribution(wanted.name)
        if str(wanted) in packages and not wanted.specifier.contains(installed.version, prereleases=True):
            raise InputError(f"a task needs {wanted}, but version {installed.version} is installed")
        found[canonicalize_name(wanted.name)] = installed.version
        for needed in map(Requirement, installed.requires or ()):
            if not needed.marker or any(needed.marker.evaluate({"extra": e}) for e in ("", *wanted.extras)):
                pending.append(needed)
    return dict(sorted(found.items()))


def files(packages: tuple[str, ...]) -> Iterator[tuple[str, Path]]:
    """Each importable file: its path below site-packages, and where it lies on this machine."""
    for name in versions(packages):
        for file in _distribution(name).files or ():
            if ".." not in file.parts and (source := Path(file.locate())).is_file():
                yield file.as_posix(), source


def _distribution(name: str) -> metadata.Distribution:
    try:
        found = metadata.distribution(name)
    except metadata.PackageNotFoundError:
        raise InputError(
            f"a task needs the package {name} in the harness's environment: run `pip install {name}` there, "
            f"or `pipx inject codebench-harness {name}`"
        ) from None
    if found.name.replace("_", "-") == "codebench-harness":
        raise InputError("a task cannot declare codebench-harness as a package: it holds the answers")
    origin = json.loads(found.read_text("direct_url.json") or "{}")
    if origin.get("dir_info", {}).get("editable") or found.read_text("RECORD") is None:
        raise InputError(f"the files of the package {name} are not listed: install it with pip, without -e")
    return found
