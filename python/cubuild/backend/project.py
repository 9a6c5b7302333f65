"""A project's pyproject.toml."""

import ast
import os
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from packaging.version import Version
from pyproject_metadata import ConfigurationError, StandardMetadata, extras_build_system

from cubuild.backend.errors import BuildError, suggest

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

TOOL_KEYS = ("packages", "include", "exclude", "version-file")


def wrong(key: str, problem: str) -> BuildError:
    return BuildError(f'pyproject.toml: "{key}" {problem}')


def refused(error: ConfigurationError) -> BuildError:
    """Not every message of pyproject-metadata has its key."""
    key = f'"{error.key}": ' if error.key and error.key not in str(error) else ""
    return BuildError(f"pyproject.toml: {key}{error}")


def _load(root: Path) -> dict[str, Any]:
    try:
        return tomllib.loads((root / "pyproject.toml").read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        raise BuildError(f"pyproject.toml must be saved as UTF-8: {error}") from None
    except (OSError, tomllib.TOMLDecodeError) as error:
        raise BuildError(f"pyproject.toml: {error}") from None


def _tool_table(document: dict[str, Any]) -> dict[str, Any]:
    tools = document.get("tool", {})
    table = tools.get("cubuild", {}) if isinstance(tools, dict) else None
    if not isinstance(table, dict):
        raise wrong("tool.cubuild", "must be a table")
    for key in table:
        if key not in TOOL_KEYS:
            raise wrong(f"tool.cubuild.{key}", f"is unknown{suggest(key, TOOL_KEYS)}")
    return table


def _inside(key: str, name: object) -> Path:
    path = Path(os.path.normpath(name)) if isinstance(name, str) else Path()
    if not path.parts or path.is_absolute() or ".." in path.parts:
        raise wrong(f"tool.cubuild.{key}", f"takes paths inside the project, not {name!r}")
    return path


def _paths(table: dict[str, Any], key: str) -> list[Path]:
    names = table.get(key, [])
    if not isinstance(names, list):
        raise wrong(f"tool.cubuild.{key}", f'must be a list, as in ["src/name"], not {names!r}')
    return [_inside(key, name) for name in names]


def usual_place(root: Path, name: str) -> Path | None:
    """The package or module of that name, under src/ or at the root."""
    places = (Path(folder, name + end) for folder in ("src", ".") for end in ("", ".py"))
    return next((place for place in places if (root / place).exists()), None)


def _packages(root: Path, table: dict[str, Any], project_name: str) -> dict[str, Path]:
    if "packages" not in table:
        name = project_name.replace("-", "_").replace(".", "_")
        found = usual_place(root, name) or usual_place(root, name.lower())
        return {found.name.removesuffix(".py"): found} if found else {}
    key = "tool.cubuild.packages"
    packages: dict[str, Path] = {}
    for path in _paths(table, "packages"):
        name = path.name.removesuffix(".py")
        if not (root / path).exists():
            raise wrong(key, f"names '{path}', which does not exist")
        if not name.isidentifier():
            raise wrong(key, f"names '{path}', but Python cannot import '{name}'")
        if packages.setdefault(name, path) != path:
            raise wrong(key, f"has two packages named '{name}'")
    return packages


def _version_in(root: Path, name: object) -> Version:
    key, path = "tool.cubuild.version-file", _inside("version-file", name)
    try:
        for statement in ast.parse((root / path).read_bytes(), path.name).body:
            match statement:
                case (
                    ast.Assign(targets=[ast.Name("__version__"), *_], value=ast.Constant(str(text)))
                    | ast.AnnAssign(target=ast.Name("__version__"), value=ast.Constant(str(text)))
                ):
                    return Version(text)
    except (OSError, SyntaxError, ValueError) as error:
        raise wrong(key, f"names '{path}': {error}") from None
    raise wrong(key, f"names '{path}', which has no line such as __version__ = \"1.0\"")


def _metadata(root: Path, document: dict[str, Any], table: dict[str, Any]) -> StandardMetadata:
    try:
        metadata = StandardMetadata.from_pyproject(document, root, allow_extra_keys=False)
    except ConfigurationError as error:
        raise refused(error) from None
    except UnicodeDecodeError as error:
        raise wrong("project.readme", f'and "project.license" need UTF-8 files: {error}') from None
    for field in metadata.dynamic:
        if field != "version":
            raise wrong("project.dynamic", f"has '{field}'; only the version can be dynamic")
    if bool(metadata.dynamic) != ("version-file" in table):
        raise wrong("tool.cubuild.version-file", 'goes with "version" in "project.dynamic"')
    if metadata.dynamic:
        metadata.version, metadata.dynamic = _version_in(root, table["version-file"]), []
    if metadata.version is None:
        raise wrong("project.version", "is empty")
    for group in ("console_scripts", "gui_scripts"):
        if group in metadata.entrypoints:
            raise wrong(f"project.entry-points.{group}", 'belongs in "scripts" or "gui-scripts"')
    # The standard for sdists asks for 2.2 or later.
    if metadata.auto_metadata_version == "2.1":
        metadata.metadata_version = "2.2"
    return metadata


@dataclass
class Project:
    """Every path but `root` is relative to that."""

    root: Path
    metadata: StandardMetadata
    packages: dict[str, Path]
    """Each folder or single module, by the name that imports it."""
    chose_packages: bool
    include: list[Path]
    exclude: list[Path]
    version_file: Path | None
    build_requires: list[str]

    @classmethod
    def read(cls, root: Path) -> "Project":
        document = _load(root)
        table = _tool_table(document)
        metadata = _metadata(root, document, table)
        for key in sorted(extras_build_system(document)):
            raise wrong(f"build-system.{key}", "is unknown")
        return cls(
            root,
            metadata,
            _packages(root, table, metadata.name),
            "packages" in table,
            _paths(table, "include"),
            _paths(table, "exclude"),
            Path(table["version-file"]) if "version-file" in table else None,
            document.get("build-system", {}).get("requires", []),
        )

    @property
    def name(self) -> str:
        """As the names of files have it."""
        return self.metadata.canonical_name.replace("-", "_")

    @property
    def stem(self) -> str:
        return f"{self.name}-{self.metadata.version}"
