"""The files of a wheel, apart from its metadata."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from cubuild.backend import sources
from cubuild.backend.archives import Files
from cubuild.backend.project import Project, usual_place, wrong

if TYPE_CHECKING:
    from cubuild.backend.runtime import Built


def check_packages(project: Project, built: list[Built]) -> None:
    """Refuses to leave out a module's package only because the project has another name."""
    for file in built:
        top, *rest = Path(file["destination"]).parts
        place = rest and top not in project.packages and usual_place(project.root, top)
        if place and not project.chose_packages and any((project.root / place).glob("*.py")):
            problem = f"is needed, since the package '{top}' has not the project's name"
            raise wrong("tool.cubuild.packages", f'{problem}; set it to ["{place}"]')


def of_wheel(project: Project, built: list[Built]) -> Files:
    check_packages(project, built)
    modules = {file["module"].replace(".", "/") for file in built if "module" in file}
    listed = sources.of(project)
    files: Files = {}
    for package in project.packages.values():
        own = [file for file in listed if file.is_relative_to(package)]
        if not own and (project.chose_packages or any((project.root / package).glob("*.py"))):
            problem = f"has '{package}', where no file is a source; track or include its files"
            raise wrong("tool.cubuild.packages", problem)
        for file in own:
            name = file.relative_to(package.parent)
            # Python might prefer a module that an earlier tool has left among the sources.
            if name.suffix != ".so" or str(name.parent / name.name.split(".")[0]) not in modules:
                files[str(name)] = project.root / file
    return files | {file["destination"]: Path(file["source"]) for file in built}
