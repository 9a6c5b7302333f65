"""Wheels and sdists whose bytes depend only on their files' names, content and executable bits."""

import base64
import csv
import gzip
import hashlib
import io
import os
import stat
import tarfile
import tempfile
import time
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from packaging.tags import Tag

from cubuild.backend import dist_info
from cubuild.backend.errors import BuildError
from cubuild.backend.project import Project

Files = dict[str, Path | bytes]

# The first and the last time that a zip file can hold.
YEAR_1980, YEAR_2107 = 315532800, 4354819198


def _timestamp() -> int:
    text = os.environ.get("SOURCE_DATE_EPOCH") or str(YEAR_1980)
    if not text.isdecimal():
        raise BuildError(f"SOURCE_DATE_EPOCH is '{text}', not a number of seconds")
    return int(text)


def _open(content: Path | bytes) -> tuple[IO[bytes], int, int]:
    """A stream, its size, and the mode to store."""
    if isinstance(content, bytes):
        return io.BytesIO(content), len(content), 0o644
    status = content.stat()
    return content.open("rb"), status.st_size, 0o755 if status.st_mode & stat.S_IXUSR else 0o644


@contextmanager
def _created(path: Path) -> Iterator[IO[bytes]]:
    """The file appears only when it is whole."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".", dir=path.parent) as scratch:
            partial = Path(scratch, path.name)
            with partial.open("wb") as file:
                yield file
            partial.replace(path)
    except (OSError, UnicodeEncodeError) as error:
        raise BuildError(f"cannot write {path}: {error}") from None


def _add(wheel: zipfile.ZipFile, name: str, content: Path | bytes) -> tuple[str, str, int]:
    """Returns the file's row of RECORD."""
    entry = zipfile.ZipInfo(name, time.gmtime(min(max(_timestamp(), YEAR_1980), YEAR_2107))[:6])
    source, size, mode = _open(content)
    entry.file_size, entry.external_attr = size, (stat.S_IFREG | mode) << 16
    entry.compress_type = zipfile.ZIP_DEFLATED
    digest = hashlib.sha256()
    with source, wheel.open(entry, "w") as sink:
        while block := source.read(1 << 20):
            digest.update(block)
            sink.write(block)
    return name, "sha256=" + base64.urlsafe_b64encode(digest.digest()).decode().rstrip("="), size


def write_wheel(folder: Path, project: Project, tag: Tag, files: Files) -> str:
    name, info = f"{project.stem}-{tag}.whl", dist_info.name(project)
    header = f"Wheel-Version: 1.0\nGenerator: cubuild\nRoot-Is-Purelib: false\nTag: {tag}\n"
    metadata = dist_info.files(project) | {"WHEEL": header.encode()}
    with _created(folder / name) as file, zipfile.ZipFile(file, "w") as wheel:
        rows = [_add(wheel, inner, files[inner]) for inner in sorted(files)]
        rows += [_add(wheel, f"{info}/{inner}", metadata[inner]) for inner in sorted(metadata)]
        record = io.StringIO()
        csv.writer(record, lineterminator="\n").writerows([*rows, (f"{info}/RECORD", "", "")])
        _add(wheel, f"{info}/RECORD", record.getvalue().encode())
    return name


def write_sdist(folder: Path, project: Project, sources: Iterable[Path]) -> str:
    name, moment = f"{project.stem}.tar.gz", _timestamp()
    files: Files = {str(source): project.root / source for source in sources}
    files["PKG-INFO"] = dist_info.core(project)
    with (
        _created(folder / name) as file,
        gzip.GzipFile("", "wb", fileobj=file, mtime=0) as packed,
        tarfile.open(fileobj=packed, mode="w", format=tarfile.PAX_FORMAT) as archive,
    ):
        for inner in sorted(files):
            entry = tarfile.TarInfo(f"{project.stem}/{inner}")
            source, entry.size, entry.mode = _open(files[inner])
            entry.mtime = moment
            with source:
                archive.addfile(entry, source)
    return name
