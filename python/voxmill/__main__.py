"""Runs the command line that is installed inside the package."""

import os
import signal
import sys


def main() -> None:
    program = os.path.join(os.path.dirname(__file__), "voxmill")
    # Python ignores this signal, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(program, ["voxmill", *sys.argv[1:]])


if __name__ == "__main__":
    main()
