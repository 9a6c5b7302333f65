"""Hatchling's hook for cubuild's own wheel: it compiles the program and adds it as a script.

CUBUILD_WHEEL_PROGRAM names a program that is already built, to be taken instead.
CUBUILD_WHEEL_NOTICES names a folder with the notices of the libraries that are linked into it.
"""

import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


def compile_program(source: Path, folder: Path) -> Path:
    """Build in a copy, since make cannot name every folder, and would reuse a build left there."""
    if not shutil.which("make"):
        sys.exit("cubuild: compiling cubuild needs GNU Make, and there is no make on PATH")
    for name in ("configure", "Makefile.in"):
        shutil.copy(source / name, folder)
    for name in ("gen", "lua", "rules"):
        shutil.copytree(source / name, folder / name)
    environment = {"CFLAGS": "-O2", **os.environ}
    jobs = len(os.sched_getaffinity(0))
    for command in (["sh", "configure"], ["make", f"-j{jobs}", "cubuild"]):
        if subprocess.run(command, cwd=folder, env=environment, check=False).returncode:
            sys.exit(
                f"cubuild: '{' '.join(command)}' failed, for the reason above. "
                "A manylinux wheel of cubuild needs no compiler and no libraries."
            )
    return folder / "cubuild"


class ProgramHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self.scratch = tempfile.TemporaryDirectory(prefix="cubuild-wheel-")
        if given := os.environ.get("CUBUILD_WHEEL_PROGRAM"):
            program = Path(given)
            if not program.is_file():
                sys.exit(f"cubuild: CUBUILD_WHEEL_PROGRAM: there is no file {program}")
        else:
            program = compile_program(Path(self.root), Path(self.scratch.name))
        build_data["shared_scripts"][str(program)] = "cubuild"
        if notices := os.environ.get("CUBUILD_WHEEL_NOTICES"):
            if not Path(notices).is_dir():
                sys.exit(f"cubuild: CUBUILD_WHEEL_NOTICES: there is no folder {notices}")
            build_data["extra_metadata"][notices] = "notices"
        # Only auditwheel may promise that the program runs on another machine.
        build_data["tag"] = "py3-none-" + sysconfig.get_platform().replace("-", "_")
        build_data["pure_python"] = False

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()
