"""Seeds each fuzzer with valid input and runs it.

A fuzzer is NAME.cpp and seeds/NAME.py. That has `seed(folder)`, which writes the inputs, and may
have `WORDS`, the keywords of the format. What the runs find is kept for the next.
"""

import argparse
import os
import re
import runpy
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

HERE = Path(__file__).resolve().parent
SANITIZERS = {
    "ASAN_OPTIONS": "handle_abort=1",
    "LSAN_OPTIONS": f"suppressions='{HERE}/known_leaks.txt'",
    "UBSAN_OPTIONS": "print_stacktrace=1",
}


def prepare(folder: Path, name: str) -> None:
    recipe = runpy.run_path(str(HERE / "seeds" / f"{name}.py"))
    shutil.rmtree(folder / "seeds", ignore_errors=True)
    (folder / "seeds").mkdir(parents=True)
    (folder / "corpus").mkdir(exist_ok=True)
    recipe["seed"](folder / "seeds")
    words = [word.encode() if isinstance(word, str) else word for word in recipe.get("WORDS", [])]
    escaped = ["".join(f"\\x{byte:02x}" for byte in word) for word in words]
    (folder / "words").write_text("".join(f'"{word}"\n' for word in escaped) or "#\n")


def survives(programs: Path, options: argparse.Namespace, name: str) -> bool:
    limits = [f"-max_total_time={options.seconds}", f"-seed={options.seed}", "-timeout=25"]
    # Weighing the inputs by their rare features would take most of a short run.
    limits.append("-entropic=0")
    reports = ["-verbosity=0", "-print_funcs=0", "-print_final_stats=1"]
    findings = f"-artifact_prefix={programs / name}/"
    done = subprocess.run(
        [programs / f"fuzz_{name}", *limits, *reports, findings, "-dict=words", "corpus", "seeds"],
        cwd=programs / name,
        env=SANITIZERS | os.environ,
        capture_output=True,
        text=True,
        errors="replace",
    )
    if done.returncode != 0:
        print(f"{name} fails:\n{done.stderr[-20000:]}", flush=True)
        return False
    (runs,) = re.findall(r"number_of_executed_units: (\d+)", done.stderr)
    print(f"{name} survives {runs} inputs", flush=True)
    return True


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--seconds", type=int, default=60, help="for each fuzzer")
    parser.add_argument("--seed", type=int, default=0, help="of the mutations; 0 is a random one")
    parser.add_argument("build", type=Path, help="a build folder with VOXMILL_FUZZ")
    parser.add_argument("names", nargs="*", help="all by default")
    options = parser.parse_args()
    names = options.names or sorted(source.stem for source in HERE.glob("*.cpp"))
    programs = options.build.resolve() / "tests" / "fuzz"
    sys.path.append(str(HERE.parent / "python"))  # Seeds may come from the tests' helpers.
    for name in names:
        prepare(programs / name, name)
    with ThreadPoolExecutor(options.jobs) as pool:
        results = list(pool.map(partial(survives, programs, options), names))
    if not all(results):
        raise SystemExit(f"{results.count(False)} of {len(names)} fuzzers found a fault")


if __name__ == "__main__":
    main()
