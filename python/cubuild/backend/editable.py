"""The files of an editable wheel: the built ones, and a finder for the project's own."""

from __future__ import annotations

import hashlib
import os
from pathlib import Path
from typing import TYPE_CHECKING

from packaging.requirements import Requirement

from cubuild.backend import contents, native, runtime
from cubuild.backend.archives import Files
from cubuild.backend.project import Project
from cubuild.backend.settings import Settings

if TYPE_CHECKING:
    from cubuild.backend.runtime import Built, Rebuild

# A rebuild keeps these and the description's, unless the process that imports has its own values.
VARIABLES = (
    *("TORCH_CUDA_ARCH_LIST", "CUDAARCHS", "CUDA_HOME", "CUDA_PATH", "CUDACXX", "CUDAHOSTCXX"),
    *("CC", "CXX", "CUDAFLAGS", "CFLAGS", "CXXFLAGS", "LDFLAGS"),
    *("NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN", "CUDAToolkit_ROOT", "AR"),
)


def read_project(root: Path, settings: Settings) -> Project:
    """To rebuild later, the installation needs what the build needs. pip installs that."""
    project = Project.read(root)
    if settings.rebuild:
        project.metadata.dependencies += map(Requirement, project.build_requires)
    return project


def folder_name(settings: Settings) -> str:
    """A build folder remembers options, so installations with different ones do not share it."""
    options = os.fsencode("\0".join(settings.configuring))
    return f"editable-{hashlib.sha256(options).hexdigest()[:8]}"


def files(project: Project, settings: Settings, build_dir: Path, built: list[Built]) -> Files:
    contents.check_packages(project, built)
    made: Files = {file["destination"]: Path(file["source"]) for file in built}
    # Other builds may leave their options in a folder that the user has named.
    fresh = ["--fresh"] if settings.build_dir else []
    kept = (*VARIABLES, *native.variables_read(build_dir))
    rebuild: Rebuild = {
        "root": str(project.root),
        "build_dir": str(build_dir),
        "options": fresh + settings.configuring + settings.running,
        "variables": {name: os.environ[name] for name in kept if name in os.environ},
        "destinations": sorted(made),
    }
    folders: dict[str, str | None] = {
        file["module"].split(".")[0]: None for file in built if "module" in file
    }
    folders |= {name: str(project.root / path.parent) for name, path in project.packages.items()}
    call = f"\n\ninstall({folders!a}, {rebuild if settings.rebuild else None!a})\n"
    finder = f"_{project.name}_editable"
    made[f"{finder}.py"] = Path(runtime.__file__).read_bytes() + call.encode()
    # Editors and type checkers read only the folders. The root would show them its other files too.
    shown = sorted(set(filter(None, folders.values())) - {str(project.root)})
    lines = [f"import {finder}", *(line for line in shown if line.isascii() and line.isprintable())]
    made[f"{finder}.pth"] = "".join(f"{line}\n" for line in lines).encode()
    return made
