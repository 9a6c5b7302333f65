"""The metadata that does not depend on the build."""

from pathlib import Path

from pyproject_metadata import ConfigurationError

from cubuild.backend.project import Project, refused

USUAL_LICENCES = ("LICEN[CS]E*", "COPYING*", "NOTICE*", "AUTHORS*")


def name(project: Project) -> str:
    return f"{project.stem}.dist-info"


def core(project: Project) -> bytes:
    """A wheel's METADATA, and an sdist's PKG-INFO."""
    try:
        return bytes(project.metadata.as_rfc822())
    except ConfigurationError as error:
        raise refused(error) from None


def _entry_points(project: Project) -> str:
    metadata = project.metadata
    groups = {"console_scripts": metadata.scripts, "gui_scripts": metadata.gui_scripts}
    return "\n".join(
        f"[{group}]\n" + "".join(f"{key} = {value}\n" for key, value in entries.items())
        for group, entries in (groups | metadata.entrypoints).items()
        if entries
    )


def _licences(project: Project) -> list[Path]:
    if project.metadata.license_files is not None:
        return project.metadata.license_files
    found = [file for pattern in USUAL_LICENCES for file in project.root.glob(pattern)]
    return [Path(file.name) for file in found if file.is_file()]


def files(project: Project) -> dict[str, bytes]:
    """By their names within the .dist-info folder."""
    made = {"METADATA": core(project)}
    if entry_points := _entry_points(project):
        made["entry_points.txt"] = entry_points.encode()
    for licence in _licences(project):
        made[f"licenses/{licence}"] = (project.root / licence).read_bytes()
    return made


def write(project: Project, folder: Path) -> str:
    for inner, content in files(project).items():
        path = folder / name(project) / inner
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    return name(project)
