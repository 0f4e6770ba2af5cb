import os
import subprocess
import sys
from pathlib import Path


def run(*command: str | Path) -> str:
    """Returns the output. The patchelf that pip put beside this Python is found."""
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    done = subprocess.run(command, env=os.environ | {"PATH": path}, capture_output=True, text=True)
    if done.returncode != 0:
        raise SystemExit(f"{done.stdout}{done.stderr}failed: {' '.join(map(str, command))}")
    return done.stdout
