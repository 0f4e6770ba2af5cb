"""Runs the command line that is installed inside the package."""

import os
import sys


def main() -> None:
    program = os.path.join(os.path.dirname(__file__), "voxmill")
    os.execv(program, ["voxmill", *sys.argv[1:]])


if __name__ == "__main__":
    main()
