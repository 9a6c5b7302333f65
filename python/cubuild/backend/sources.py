"""Which of a project's files are its sources. Paths are relative to its root."""

import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

from pyproject_metadata import License

from cubuild.backend.errors import BuildError, warn
from cubuild.backend.project import Project, wrong

LITTER = ("__pycache__", "*.pyc", "*.egg-info", ".git", ".hg", ".svn", ".DS_Store")
OUTPUT_FOLDERS = ("build", "dist", "wheelhouse")
# Build folders, environments and the caches of tools have one of these.
MARKS = (".cubuild", "pyvenv.cfg", "conda-meta", "CACHEDIR.TAG")


def _is_litter(path: Path) -> bool:
    return any(path.match(pattern) for pattern in LITTER)


def _is_generated(root: Path, folder: Path) -> bool:
    if not (root / folder).is_dir():
        return False
    return str(folder) in OUTPUT_FOLDERS or any((root / folder / mark).exists() for mark in MARKS)


def _is_hidden(path: Path) -> bool:
    """Such files are settings of this checkout, and may be secrets."""
    return any(part.startswith(".") for part in path.parts)


def _walk(root: Path, path: Path) -> Iterator[Path]:
    """Follows links, but none that leads to a folder above itself."""
    whole = root / path
    if whole.is_file():
        yield path
    elif whole.is_dir() and not any(whole.samefile(root / above) for above in path.parents):
        for entry in whole.iterdir():
            inner = path / entry.name
            if not (_is_litter(inner) or _is_generated(root, inner)):
                yield from _walk(root, inner)


def _ask_git(folder: Path, *options: str) -> set[Path]:
    command = ["git", "-C", str(folder), "ls-files", "-z", *options]
    listing = subprocess.run(command, capture_output=True, check=True).stdout
    return {Path(os.fsdecode(name)) for name in listing.split(b"\0") if name}


def _is_wanted_untracked(root: Path, path: Path) -> bool:
    above = [path, *path.parents][:-1]
    if _is_hidden(path) or any(_is_litter(p) or _is_generated(root, p) for p in above):
        return False
    if not Path(os.path.realpath(root / path)).is_relative_to(root.resolve()):
        warn(f"{path} is left out: it links to outside the project, and git does not track it")
        return False
    return True


def _in_git(root: Path, folder: Path) -> Iterator[Path]:
    tracked = _ask_git(root / folder, "--cached")
    for name in tracked | _ask_git(root / folder, "--others", "--exclude-standard"):
        path = folder / name
        if name not in tracked and not _is_wanted_untracked(root, path):
            continue
        is_submodule = (root / path / ".git").exists() and not (root / path).is_symlink()
        if is_submodule:
            yield from _in_git(root, path)
        else:
            files = _walk(root, path)
            yield from (file for file in files if name in tracked or not _is_hidden(file))


def _is_checkout(folder: Path) -> bool:
    """An empty .git folder is no repository."""
    return (folder / ".git").is_file() or (folder / ".git" / "HEAD").exists()


def _listed(root: Path, must_ignore: bool) -> set[Path]:
    # An sdist may have been unpacked in some other project's checkout.
    is_sdist = (root / "PKG-INFO").exists() and not (root / ".git").exists()
    try:
        if not is_sdist:
            files = set(_in_git(root, Path()))
            if Path("pyproject.toml") in files:
                return files
    except (OSError, subprocess.CalledProcessError) as error:
        if (root / ".git").exists() or any(map(_is_checkout, root.parents)):
            reason = os.fsdecode(getattr(error, "stderr", b"")).strip() or error
            if must_ignore:
                problem = "an sdist would hold ignored files, since git cannot list the others"
                raise BuildError(f"{problem}: {reason}") from None
            warn(f".gitignore does not apply, since git cannot list the files: {reason}")
    shown = [Path(entry.name) for entry in root.iterdir() if not entry.name.startswith(".")]
    kept = [path for path in shown if not (_is_litter(path) or _is_generated(root, path))]
    return {file for path in kept for file in _walk(root, path) if is_sdist or not _is_hidden(file)}


def _matching(project: Project, key: str, pattern: Path) -> set[Path]:
    root = project.root
    try:
        found = [match.relative_to(root) for match in root.glob(str(pattern))]
    except ValueError as error:
        raise wrong(f"tool.cubuild.{key}", f"has '{pattern}': {error}") from None
    return {file for match in found for file in _walk(root, match)}


def of(project: Project, must_ignore: bool = False) -> set[Path]:
    """With `must_ignore`, a checkout that git cannot read is an error."""
    files = _listed(project.root, must_ignore)
    for pattern in project.include:
        matches = _matching(project, "include", pattern)
        if not matches:
            raise wrong("tool.cubuild.include", f"has '{pattern}', which matches no file")
        files |= matches
    for pattern in project.exclude:
        files -= _matching(project, "exclude", pattern)
    return files


def for_sdist(project: Project, output: Path) -> set[Path]:
    """With the files that the metadata is read from, and without earlier archives in `output`."""
    root, metadata = project.root, project.metadata
    named: dict[str, list[Path | None]] = {
        "build-system": [Path("pyproject.toml")],
        "tool.cubuild.version-file": [project.version_file],
        "project.readme": [metadata.readme.file] if metadata.readme else [],
        "project.license": [metadata.license.file] if isinstance(metadata.license, License) else [],
        "project.license-files": list(metadata.license_files or []),
    }
    files = {
        file
        for file in of(project, must_ignore=True)
        if not (
            file.name.endswith((".tar.gz", ".whl")) and (root / file).parent == output.resolve()
        )
    }
    for key, paths in named.items():
        for path in filter(None, paths):
            whole = Path(os.path.normpath(root / path))
            if not whole.is_relative_to(root):
                raise wrong(key, f"names '{whole}', which an sdist cannot hold, as it lies outside")
            files.add(whole.relative_to(root))
    return files
