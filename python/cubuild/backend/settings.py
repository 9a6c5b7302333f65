"""Config settings, as in `pip install -C arch=sm_90`."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field

from cubuild.backend.errors import BuildError, suggest

ConfigSettings = Mapping[str, str | list[str]] | None

CONFIGURING = ("arch", "profile", "toolkit", "cxx")
RUNNING = ("jobs", "max-memory")
SWITCHES = ("verbose", "explain")
KNOWN = (*CONFIGURING, *RUNNING, *SWITCHES, "build-dir", "define.NAME", "editable.rebuild")


def _boolean(key: str, value: str) -> bool:
    if value.lower() not in ("", "true", "on", "yes", "1", "false", "off", "no", "0"):
        raise BuildError(f"the config setting '{key}' takes true or false, not '{value}'")
    return value.lower() in ("", "true", "on", "yes", "1")


def _one_value(key: str, given: str | list[str]) -> str:
    values = [str(value) for value in given] if isinstance(given, list) else [str(given)]
    if len(set(values)) > 1 and key != "arch":
        raise BuildError(f"the config setting '{key}' has several values: {', '.join(values)}")
    return ",".join(dict.fromkeys(values))


@dataclass
class Settings:
    configuring: list[str] = field(default_factory=list)
    """The options of cubuild that decide what is built."""
    running: list[str] = field(default_factory=list)
    """Those that decide only how."""
    build_dir: str | None = None
    rebuild: bool = False

    @classmethod
    def read(cls, given: ConfigSettings) -> "Settings":
        self = cls()
        values = {key: _one_value(key, value) for key, value in sorted((given or {}).items())}
        # PyTorch's and many a setup.py's name for the limit.
        if os.environ.get("MAX_JOBS", "").isdecimal() and int(os.environ["MAX_JOBS"]):
            values.setdefault("jobs", os.environ["MAX_JOBS"])
        for key, value in values.items():
            self._take(key, value)
        return self

    def _take(self, key: str, value: str) -> None:
        if key.startswith("define.") and key != "define.":
            self.configuring.append(f"-D{key.removeprefix('define.')}={value}")
        elif key not in KNOWN:
            raise BuildError(f"there is no config setting '{key}'{suggest(key, KNOWN)}")
        elif key == "editable.rebuild":
            self.rebuild = _boolean(key, value)
        elif key in SWITCHES:
            self.running += [f"--{key}"] if _boolean(key, value) else []
        elif not value:
            raise BuildError(f"the config setting '{key}' needs a value")
        elif key == "jobs" and not (value.isdecimal() and int(value)):
            raise BuildError(f"the config setting 'jobs' takes a number above 0, not '{value}'")
        elif key == "build-dir":
            self.build_dir = value
        else:
            (self.configuring if key in CONFIGURING else self.running).append(f"--{key}={value}")
