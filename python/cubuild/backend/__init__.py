"""The build back end for projects that cubuild describes: the hooks of PEP 517 and PEP 660."""

from pathlib import Path

from cubuild.backend import archives, contents, dist_info, editable, native, sources
from cubuild.backend.project import Project
from cubuild.backend.settings import ConfigSettings, Settings

__all__ = [
    "build_editable",
    "build_sdist",
    "build_wheel",
    "get_requires_for_build_editable",
    "get_requires_for_build_sdist",
    "get_requires_for_build_wheel",
    "prepare_metadata_for_build_editable",
    "prepare_metadata_for_build_wheel",
]


def get_requires_for_build_wheel(config_settings: ConfigSettings = None) -> list[str]:
    """A build needs nothing beyond build-system.requires."""
    return []


get_requires_for_build_sdist = get_requires_for_build_editable = get_requires_for_build_wheel


def prepare_metadata_for_build_wheel(
    metadata_directory: str, config_settings: ConfigSettings = None
) -> str:
    Settings.read(config_settings)
    return dist_info.write(Project.read(Path.cwd()), Path(metadata_directory))


def prepare_metadata_for_build_editable(
    metadata_directory: str, config_settings: ConfigSettings = None
) -> str:
    project = editable.read_project(Path.cwd(), Settings.read(config_settings))
    return dist_info.write(project, Path(metadata_directory))


def build_wheel(
    wheel_directory: str,
    config_settings: ConfigSettings = None,
    metadata_directory: str | None = None,
) -> str:
    project, settings = Project.read(Path.cwd()), Settings.read(config_settings)
    with native.build(project, settings, native.folder(project, settings, "wheel")) as built:
        files = contents.of_wheel(project, built)
        return archives.write_wheel(Path(wheel_directory), project, native.tag(built), files)


def build_editable(
    wheel_directory: str,
    config_settings: ConfigSettings = None,
    metadata_directory: str | None = None,
) -> str:
    settings = Settings.read(config_settings)
    project = editable.read_project(Path.cwd(), settings)
    folder = native.folder(project, settings, editable.folder_name(settings))
    with native.build(project, settings, folder) as built:
        files = editable.files(project, settings, folder, built)
        return archives.write_wheel(Path(wheel_directory), project, native.tag(built), files)


def build_sdist(sdist_directory: str, config_settings: ConfigSettings = None) -> str:
    Settings.read(config_settings)
    project, output = Project.read(Path.cwd()), Path(sdist_directory)
    return archives.write_sdist(output, project, sources.for_sdist(project, output))
