"""Makes a self-contained wheel from a finished build, without compiling it again."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import licences

HERE = Path(__file__).resolve().parent


def run(*command: str | Path, **environment: str) -> None:
    # auditwheel runs the patchelf that pip put beside this Python.
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    done = subprocess.run(
        command, env=os.environ | environment | {"PATH": path}, capture_output=True, text=True
    )
    if done.returncode != 0:
        raise SystemExit(f"{done.stdout}{done.stderr}failed: {' '.join(map(str, command))}")


def only(folder: Path, pattern: str = "*") -> Path:
    (path,) = folder.glob(pattern)
    return path


def plain_wheel(build: Path, work: Path) -> Path:
    """It needs the system's libraries."""
    run("cmake", "--install", build, "--component", "python", "--strip", "--prefix", work / "stage")
    settings = ["cmake=false", "platlib=true", f"packages={work / 'stage' / 'voxmill'}"]
    run(
        *(sys.executable, "-m", "pip", "wheel", "--no-build-isolation", "--no-deps"),
        *(f"--config-settings=wheel.{setting}" for setting in settings),
        "--config-settings=sdist.include=*.so",
        *("--wheel-dir", work / "plain", HERE.parents[1]),
    )
    return only(work / "plain")


def with_libraries(wheel: Path, work: Path) -> Path:
    stand_in = work / "libraries" / "libnojbig.so"
    stand_in.parent.mkdir()
    run(
        "cc",
        "-shared",
        "-fPIC",
        "-s",
        f"-Wl,-soname,{stand_in.name}",
        "-o",
        stand_in,
        HERE / "no_jbig.c",
    )
    stand_in.with_name("libjbig.so.0").symlink_to(stand_in)
    run(
        *(sys.executable, "-m", "auditwheel", "repair", "--wheel-dir", work / "repaired", wheel),
        LD_LIBRARY_PATH=str(stand_in.parent),
    )
    return only(work / "repaired")


def with_notices(wheel: Path, work: Path) -> Path:
    run(sys.executable, "-m", "wheel", "unpack", "--dest", work / "unpacked", wheel)
    tree = only(work / "unpacked")
    files = sorted(os.listdir(tree / "voxmill.libs"))
    licences.write_notices(files, only(tree, "*.dist-info") / "licenses" / "bundled")
    (work / "packed").mkdir()
    run(sys.executable, "-m", "wheel", "pack", "--dest-dir", work / "packed", tree)
    return only(work / "packed")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a build folder with VOXMILL_PYTHON")
    parser.add_argument("dist", type=Path, help="where the wheel goes")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        wheel = with_notices(with_libraries(plain_wheel(options.build, work), work), work)
        options.dist.mkdir(parents=True, exist_ok=True)
        print("Wrote", shutil.copy(wheel, options.dist))


if __name__ == "__main__":
    main()
