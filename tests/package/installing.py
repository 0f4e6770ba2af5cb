import os
import subprocess
import sys
import venv
from pathlib import Path

import samples

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]

_LEAKS = ("PYTHONPATH", "LD_LIBRARY_PATH", "VOXMILL_")
_CLEAN = {name: value for name, value in os.environ.items() if not name.startswith(_LEAKS)}


def run(*command, status=0, cwd=None, **environment):
    """Runs with nothing that points to a build. Returns the output, or the errors of a failure."""
    done = subprocess.run(
        command, capture_output=True, text=True, cwd=cwd, env=_CLEAN | environment
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done.stderr if status else done.stdout


def build_project(name, prefix, folder):
    """Builds one of the projects beside this file against an installation."""
    run("cmake", "-S", HERE / name, "-B", folder, f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", folder)


class Environment:
    """A new virtual environment, which has not even pip."""

    def __init__(self, folder):
        self.folder = folder.resolve()
        venv.create(self.folder, symlinks=True)

    def install(self, requirement):
        python = self.folder / "bin" / "python"
        run(sys.executable, "-m", "pip", "--python", python, "install", "--no-compile", requirement)

    def python(self, code):
        return run(self.folder / "bin" / "python", "-I", "-c", code, cwd=self.folder)

    def voxmill(self, words, **options):
        return run(self.folder / "bin" / "voxmill", *words.split(), cwd=self.folder, **options)

    def check(self):
        """The package filters and writes, and its command line reads every format back."""
        self.python(
            """if True:
            import numpy as np, voxmill as vm
            spot = np.zeros((9, 9), "uint8")
            spot[4, 4] = 7
            for name in ("a.nii.gz", "a.tif", "a.png", "a.fits", "a.ome.zarr"):
                vm.write(vm.dilate(vm.asimage(spot), 1), name)
            """
        )
        for name in ("a.nii.gz", "a.tif", "a.png", "a.fits", "a.ome.zarr"):
            lines = self.voxmill(f"read {name} ! dilate --radius 1 ! statistics").splitlines()
            assert ["sum", str(25 * 7)] in map(str.split, lines)
        samples.check_read_by(self.voxmill, self.folder)
        assert "passed" in self.voxmill("selftest map")
        self.python(
            """if True:
            import ast, pathlib, voxmill as vm
            package = pathlib.Path(vm.__file__).parent
            assert vm.ndimage.maximum_filter([0, 1, 0, 0], 3).tolist() == [1, 1, 1, 0]
            assert (package / "py.typed").exists() and (package / "_core.pyi").exists()
            stubs = ast.parse((package / "_steps.pyi").read_text(encoding="utf-8")).body
            texts = {f.name: ast.get_docstring(f, False) for f in stubs if hasattr(f, "args")}
            assert texts == {name: f.__doc__ for name, f in vm._core.functions.items()}
            assert "sigma : " in texts["gaussian"]
            """
        )
