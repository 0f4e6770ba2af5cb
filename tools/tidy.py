"""Runs clang-tidy on the files of a build that were compiled since they last passed."""

import argparse
import json
import shlex
import subprocess
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def passes(build: Path, entry: dict[str, str]) -> bool:
    # The build makes the object anew whenever the file, a header or an option changes.
    words = shlex.split(entry["command"])
    compiled = Path(entry["directory"], words[words.index("-o") + 1])
    stamp = compiled.with_suffix(".tidy")
    if compiled.exists() and stamp.exists():
        changed = max(path.stat().st_mtime for path in (compiled, ROOT / ".clang-tidy"))
        if stamp.stat().st_mtime > changed:
            return True
    command = ["clang-tidy", "-p", str(build), "--quiet", entry["file"]]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode != 0:
        print(done.stdout + done.stderr, flush=True)
    elif compiled.exists():
        stamp.touch()
    return done.returncode == 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("build", type=Path)
    parser.add_argument("files", type=Path, nargs="+", help="those not in the build are left out")
    options = parser.parse_args()
    files = {file.resolve() for file in options.files}
    commands = json.loads((options.build / "compile_commands.json").read_text())
    entries = [entry for entry in commands if Path(entry["file"]).resolve() in files]
    if not entries:
        raise SystemExit(f"none of the files belongs to {options.build}")
    with ThreadPoolExecutor(options.jobs) as pool:
        failures = list(pool.map(partial(passes, options.build), entries)).count(False)
    if failures:
        raise SystemExit(f"clang-tidy objects to {failures} of {len(entries)} files")


if __name__ == "__main__":
    main()
