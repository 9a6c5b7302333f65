"""Messages for the user of pip."""

import difflib
import sys
from collections.abc import Collection


class BuildError(SystemExit):
    """Ends the hook with a message and no traceback."""

    def __init__(self, message: str) -> None:
        super().__init__(f"cubuild: error: {message}")


def warn(message: str) -> None:
    print(f"cubuild: warning: {message}", file=sys.stderr)


def suggest(name: str, known: Collection[str]) -> str:
    """The end of a message about an unknown name."""
    near = difflib.get_close_matches(name, known, n=1)
    return f"; did you mean '{near[0]}'?" if near else f"; known: {', '.join(known)}"
