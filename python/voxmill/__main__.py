"""Runs the command line that is installed inside the package."""

import os
import signal
import sys


def main() -> None:
    program = os.path.join(os.path.dirname(__file__), "voxmill")
    # Python ignores this signal, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    # The program looks for NVIDIA's wheels where this Python would.
    sites = [os.environ.get("VOXMILL_SITE_PACKAGES", ""), *sys.path]
    environment = os.environ | {"VOXMILL_SITE_PACKAGES": os.pathsep.join(filter(None, sites))}
    os.execve(program, ["voxmill", *sys.argv[1:]], environment)


if __name__ == "__main__":
    main()
