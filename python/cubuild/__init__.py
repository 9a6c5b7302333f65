"""cubuild, a build tool for CUDA. This package finds its program, which does the work."""

import os
import sys
from importlib import metadata
from pathlib import Path

__all__ = ["program"]


def program() -> Path:
    """Return the native program that was installed with this package, whatever is on PATH.

    Raises FileNotFoundError if the installation has none.
    """
    package = Path(__file__).parent
    # An editable installation has its record on the path, and not beside the package.
    found = metadata.distributions(name="cubuild", path=[str(package.parent), *sys.path])
    installed = next(iter(found), None)
    if installed is None:
        raise FileNotFoundError(f"{package} has no cubuild program, for it was not installed")
    recorded = [str(file) for file in installed.files or () if file.name == "cubuild"]
    # `pip install --target` moves the program into bin/ there, and leaves the record wrong.
    for name in ["bin/cubuild", *recorded]:
        # Installers write ".." without regard to links, so it is not resolved through them.
        path = Path(os.path.normpath(Path(str(installed.locate_file(name))).absolute()))
        if path.is_file():
            return path
    raise FileNotFoundError(f"the program of {package} is missing; install cubuild again")
