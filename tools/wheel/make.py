"""Makes a self-contained wheel from a finished build, without compiling it again."""

import argparse
import os
import shutil
import sys
import tempfile
from pathlib import Path

import absent
import licences
from running import run

HERE = Path(__file__).resolve().parent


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
    run(
        *(sys.executable, "-m", "auditwheel", "repair", "--wheel-dir", work / "repaired", wheel),
        *(f"--exclude={name}" for name in absent.LIBRARIES),
    )
    return only(work / "repaired")


def finished(wheel: Path, work: Path) -> Path:
    """With the stand-in and the notices."""
    run(sys.executable, "-m", "wheel", "unpack", "--dest", work / "unpacked", wheel)
    tree = only(work / "unpacked")
    absent.replace(tree / "voxmill.libs", work)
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
        wheel = finished(with_libraries(plain_wheel(options.build, work), work), work)
        options.dist.mkdir(parents=True, exist_ok=True)
        print("Wrote", shutil.copy(wheel, options.dist))


if __name__ == "__main__":
    main()
