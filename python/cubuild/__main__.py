"""`python -m cubuild`, for an installation whose programs are not on PATH."""

import os
import signal
import sys

from cubuild import program

if __name__ == "__main__":
    try:
        path = program()
    except FileNotFoundError as error:
        sys.exit(f"cubuild: {error}")
    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(path, [str(path), *sys.argv[1:]])
