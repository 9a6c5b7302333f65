"""Builds a wheel's native files, and finds the modules of an editable installation.

Each editable wheel holds a copy of this file, which every start of Python then imports. So it
needs only the standard library, and imports most of that late.
"""

from __future__ import annotations

import os
import sys
from importlib.machinery import EXTENSION_SUFFIXES, ModuleSpec, PathFinder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from pathlib import Path
    from typing import IO, TypedDict

    class Placed(TypedDict):
        source: str
        destination: str

    class Built(Placed, total=False):
        module: str
        abi: str
        """The oldest version of the stable ABI, or "exact", in a file that uses Python's API."""

    class Rebuild(TypedDict):
        root: str
        build_dir: str
        options: list[str]
        variables: dict[str, str]
        destinations: list[str]


LIST, LIST_FORMAT = ".cubuild/wheel", 1
# Set for the build, whose generators may import the package that is being built.
BUILDING = "CUBUILD_BUILDING_WHEEL"


class FailedError(Exception):
    pass


def lock(build_dir: Path) -> IO[bytes]:
    """Waits for the build folder, which is ours until the result is closed."""
    import fcntl

    (build_dir / ".cubuild").mkdir(parents=True, exist_ok=True)
    file = (build_dir / ".cubuild/wheel.lock").open("ab")
    fcntl.flock(file, fcntl.LOCK_EX)
    return file


def build(
    program: Path,
    root: Path,
    build_dir: Path,
    options: Sequence[str],
    variables: Mapping[str, str],
    quiet: bool,
) -> list[Built]:
    """`variables` count where this process has none of their names."""
    import json
    import subprocess

    command = [str(program), "build", "-C", str(root), "-B", str(build_dir)]
    command += ["--python", sys.executable, *options, "wheel/files"]
    environment = {**variables, **os.environ, BUILDING: "1"}
    # The linker would make it the run path of a file that has none.
    environment.pop("LD_RUN_PATH", None)
    run = subprocess.run(
        command,
        cwd=root,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE if quiet else None,
        stderr=subprocess.STDOUT,
        check=False,
    )
    if run.returncode:
        said = ":\n" + run.stdout.decode(errors="replace") if quiet else "; its messages are above"
        raise FailedError(f"the build of {root} failed{said}")
    listing = json.loads((build_dir / LIST).read_bytes())
    if listing["format"] != LIST_FORMAT:
        raise FailedError(f"another version of cubuild has installed {root}; install it again")
    if "refusal" in listing:
        raise FailedError(listing["refusal"])
    files: list[Built] = listing["files"]
    return files


def _copy_if_changed(source: Path, destination: Path) -> None:
    """Replaces the file at once, since other processes may have it loaded or be loading it."""
    import shutil

    new, old = source.stat(), destination.stat()
    if (new.st_size, new.st_mtime_ns) != (old.st_size, old.st_mtime_ns):
        partial = destination.with_name(f".{destination.name}.new")
        shutil.copy2(source, partial)
        partial.replace(destination)


def _refresh(rebuild: Rebuild, site: str) -> None:
    from pathlib import Path

    try:
        import cubuild
    except ModuleNotFoundError:
        needed = "cubuild and the rest of build-system.requires"
        raise FailedError(f"editable.rebuild needs {needed}; install them here") from None

    root, build_dir = Path(rebuild["root"]), Path(rebuild["build_dir"])
    with lock(build_dir):
        options, variables = rebuild["options"], rebuild["variables"]
        built = build(cubuild.program(), root, build_dir, options, variables, True)
        if sorted(file["destination"] for file in built) != rebuild["destinations"]:
            raise FailedError(
                f"{root} now builds other files than were installed; install it again"
            )
        for file in built:
            _copy_if_changed(Path(file["source"]), Path(site, file["destination"]))


class Finder:
    """Takes Python's files from the project, and built files from beside this one."""

    def __init__(self, folders: dict[str, str | None], rebuild: Rebuild | None) -> None:
        self.folders = folders
        """For each top-level name, the folder of the project that holds it, if any does."""
        self.rebuild = None if BUILDING in os.environ else rebuild

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: object = None
    ) -> ModuleSpec | None:
        parts = name.split(".")
        if parts[0] not in self.folders:
            return None
        from pathlib import Path

        site = str(Path(__file__).parent)
        if self.rebuild:
            try:
                _refresh(self.rebuild, site)
            except (OSError, FailedError) as error:
                raise ImportError(f"cubuild: {error}", name=name) from None
            self.rebuild = None
        # A built module comes before any that an earlier tool has left among the sources.
        built = Path(site, *parts)
        if any(built.with_name(built.name + end).is_file() for end in EXTENSION_SUFFIXES):
            return PathFinder.find_spec(name, [str(built.parent)])
        home = self.folders[parts[0]] or site
        spec = PathFinder.find_spec(name, path or [home])
        if spec and spec.submodule_search_locations is not None:
            if not spec.loader:
                # A namespace package may have other parts, which Python finds by itself.
                spec = PathFinder.find_spec(name, path or sys.path) or spec
            folders = [*(spec.submodule_search_locations or ())]
            folders += [str(Path(home, *parts)), str(built)]
            spec.submodule_search_locations = [
                folder for folder in dict.fromkeys(folders) if Path(folder).is_dir()
            ]
        return spec


def install(folders: dict[str, str | None], rebuild: Rebuild | None) -> None:
    sys.meta_path.insert(0, Finder(folders, rebuild))
