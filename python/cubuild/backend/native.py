"""Runs cubuild, and reads the list of built files that rules/python/wheel.lua saves."""

from __future__ import annotations

import json
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from packaging import tags
from packaging.version import Version

import cubuild
from cubuild.backend import runtime
from cubuild.backend.errors import BuildError
from cubuild.backend.project import Project
from cubuild.backend.settings import Settings

if TYPE_CHECKING:
    from cubuild.backend.runtime import Built


def folder(project: Project, settings: Settings, purpose: str) -> Path:
    """By default it is in the project, where the paths of generated files are relative."""
    usual = f"build/{purpose}-{sys.implementation.cache_tag}"
    return project.root / (settings.build_dir or usual)


@contextmanager
def build(project: Project, settings: Settings, build_dir: Path) -> Iterator[list[Built]]:
    """No other build of this back end changes the files until the block ends."""
    options = ["--fresh", *settings.configuring, *settings.running]
    with ExitStack() as held:
        try:
            held.enter_context(runtime.lock(build_dir))
        except OSError as error:
            raise BuildError(f"{error}; name another folder in the setting 'build-dir'") from None
        try:
            built = runtime.build(cubuild.program(), project.root, build_dir, options, {}, False)
        except (OSError, runtime.FailedError) as error:
            raise BuildError(str(error)) from None
        if not built:
            raise BuildError(
                "cubuild.lua builds nothing for a wheel: it has no python_module to install, "
                'and no target with install = "FOLDER"'
            )
        yield built


def variables_read(build_dir: Path) -> list[str]:
    """The names that the description gave to os.getenv in the last build."""
    return list(json.loads((build_dir / runtime.LIST).read_bytes())["variables"])


def tag(built: list[Built]) -> tags.Tag:
    # Only auditwheel can vouch for a manylinux tag.
    platform = sysconfig.get_platform().replace("-", "_").replace(".", "_")
    levels = [file["abi"] for file in built if "abi" in file]
    if not levels:
        return tags.Tag("py3", "none", platform)
    if "exact" not in levels:
        newest = max(Version(level) for level in levels)
        return tags.Tag(f"cp{newest.major}{newest.minor}", "abi3", platform)
    own = next(iter(tags.sys_tags()))
    return tags.Tag(own.interpreter, own.abi, platform)
