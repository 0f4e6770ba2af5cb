"""Raw kernels, on every device and in the form that CMake builds for the CPU."""

import ctypes
import os
import pickle
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy import ndimage

import voxmill as vm
from support import DEVICES, count, everywhere, noise

ROOT = Path(__file__).resolve().parents[2]
SOURCE = ROOT / "tests" / "kernels.cl"
COMPILERS = [device for device in DEVICES if device != "cpu"]
COPY = "KERNEL(copy, IN(u8, a), OUT(u8, b)) { PHASE { if (ITEM < ITEMS) b[ITEM] = a[ITEM]; } }"

needs_compiler = pytest.mark.skipif(not COMPILERS, reason="there is no CUDA or OpenCL device")


@pytest.fixture(scope="module", autouse=True)
def _cpu_forms(tmp_path_factory):
    """A library of the kernels' CPU forms, from a project of its own."""
    folder = tmp_path_factory.mktemp("forms")
    library = re.search(r"/.*/libvoxmill(?!_)[^/\n]*", Path("/proc/self/maps").read_text())[0]
    (folder / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.22)
        set(CMAKE_CXX_COMPILER_WORKS ON)
        project(forms CXX)
        set(CMAKE_CXX_STANDARD 20)
        include("{ROOT}/cmake/voxmill_kernels.cmake")
        add_library(forms MODULE)
        target_include_directories(forms PRIVATE "{ROOT}/include")
        target_link_libraries(forms PRIVATE "{library}")
        target_compile_options(forms PRIVATE -Wall -Wextra -Werror)
        voxmill_add_kernel(forms "{SOURCE}" T=i32)
        voxmill_add_kernel(forms "{SOURCE}" T=u64 THREADS=32 BLOCK_X=16 BLOCK_Y=4 STEP=5)
    """)
    for arguments in (["-S", folder, "-B", folder / "build"], ["--build", folder / "build"]):
        subprocess.run(["cmake", *arguments], check=True, timeout=300)
    ctypes.CDLL(str(folder / "build" / "libforms.so"))


def first(name, **options):
    return vm.kernel(SOURCE, name=name, define={"T": "i32"}, **options)


def second(name, **options):
    define = {"T": "u64", "STEP": 5}
    return vm.kernel(SOURCE, name=name, threads=32, block=(4, 16), define=define, **options)


def crossed(image, weights):
    padded = np.pad(image.astype("int32"), 1, mode="edge")
    neighbours = padded[:-2, 1:-1, 1:-1], padded[1:-1, 2:, 1:-1], padded[1:-1, 1:-1, :-2]
    return sum(weight * each for weight, each in zip(weights, neighbours, strict=True))


def test_types_follow_the_inputs_and_any_strides_serve():
    scale = vm.kernel(SOURCE, name="scale")
    values = noise((9, 40), "int16").astype("int32")
    for part in (values, values[2:], values[::-1, ::3], values.T, values[:0]):
        result = everywhere(scale, part, factor=-3)
        assert result.dtype == "int32"
        np.testing.assert_array_equal(result, part * -3 + 1)
    kept = everywhere(lambda: scale(vm.asimage(values).compute()[3:], 2))
    np.testing.assert_array_equal(kept, values[3:] * 2 + 1)


@needs_compiler
def test_each_type_and_definition_compiles_once():
    scale = vm.kernel(SOURCE, name="scale", define={"STEP": -2})
    with vm.use(device=COMPILERS[0]):
        assert scale(np.float64([1, 2]), 0.5).tolist() == [-1.5, -1]
        assert scale(np.int8([1, 2]), -4).tolist() == [-6, -10]
        assert scale.replace(define={"STEP": 7}, threads=3)(np.int8([1]), 1) == 8
        again = pickle.loads(pickle.dumps(scale))
        assert count(lambda: again(np.zeros(999), 7), "kernels_compiled") == 0


@pytest.mark.parametrize("device", [*DEVICES, ",".join(DEVICES)])
@pytest.mark.parametrize("memory", ["1GB", "150kB"])
def test_a_halo_gives_the_same_in_tiles(device, memory):
    image, weights = noise((12, 40, 70), "int16"), np.int32([1, -20, 300])
    sums, places = first("cross", halo=1)(vm.asimage(image), weights, places=(*image.shape, 2))
    assert str(places.axes) == "zyxc"
    with vm.use(device=device, memory=memory):
        assert memory == "1GB" or "tiles: 1\n" not in sums.explain()
        positions = np.stack(np.indices(image.shape)[1:], axis=-1)
        np.testing.assert_array_equal(places[3:5, 7:, 9:], positions[3:5, 7:, 9:])
        both = vm.dilate(sums, radius=1) + places.select(c=1)
        expected = ndimage.maximum_filter(crossed(image, weights), 3) + np.arange(70)
        np.testing.assert_array_equal(both, expected)


def test_block_shapes_and_local_memory_in_tiles_and_streams():
    image = noise((3, 150, 170), "uint8")
    expected = ndimage.correlate(image.astype("uint16"), np.ones((1, 3, 3)), mode="nearest")
    box = second("box", halo=(0, 1, 1))
    np.testing.assert_array_equal(everywhere(box, image), expected)
    with vm.use(memory="60kB"):
        np.testing.assert_array_equal(everywhere(box, image), expected)
    frames = everywhere(lambda: list(vm.stream(lambda frame: box(frame, halo=1), iter(image))))
    np.testing.assert_array_equal(frames, expected)


def test_phases_in_a_loop():
    values = noise(600, "int32").astype("int64")
    expected = np.concatenate([part.cumsum() for part in np.split(values, [256, 512])])
    np.testing.assert_array_equal(everywhere(first("running"), values), expected)


@pytest.mark.parametrize("dtype", ["int32", "uint64"])
def test_atomics(dtype):
    values = noise(700, dtype) & ~np.array(0x30, dtype) | 5
    cells = np.array([3] + [values[0]] * 6, dtype)
    if dtype == "int32":
        result = everywhere(first("atomics"), values, cells, items=700)
    else:
        # This form has a block shape, so it takes one block.
        values = values[:32]
        result = everywhere(second("atomics"), values, cells)
    folds = np.minimum, np.maximum, np.bitwise_and, np.bitwise_or, np.maximum
    assert result.tolist() == [values.sum(dtype=dtype) + 3, *(f.reduce(values) for f in folds), 9]
    assert cells[0] == 3


def test_wide_integers():
    a, b, c = noise(300, "uint64"), noise(300, "uint64", 1), 2**64 - 1
    a[:3], b[:3] = [c, 0, 1], [c, c, c]
    rows = everywhere(first("wide"), a, b, c, rows=(300, 8), items=300)
    for k, (x, y) in enumerate(zip(a.tolist(), b.tolist(), strict=True)):
        low_x, product = x % 2**32, x % 2**32 * (y % 2**32)
        assert rows[k].tolist() == [
            *divmod(x * y + 2 * c, 2**64)[::-1],
            *divmod(product + 2 * (2**32 - 1), 2**32)[::-1],
            product >> 32,
            100 * (64 - x.bit_length()) + 32 - low_x.bit_length(),
            100 * x.bit_count() + low_x.bit_count(),
            [2, 3, 5, 7][k % 4] * 2,
        ]


def test_floats_are_exactly_rounded():
    a, b = noise(5000, "float32"), np.float32(7.3)
    a[0] = 1e-42
    norms, doubled = everywhere(first("floats"), a, b)
    np.testing.assert_array_equal(norms, np.sqrt(a * a + b) / b)
    np.testing.assert_array_equal(doubled, a.astype("float64") * 2 + 7)


@pytest.mark.parametrize("device", DEVICES)
def test_a_loop_stays_on_the_device_and_launches_once_a_step(device):
    values, reverse = np.arange(1000, dtype="int32"), first("reverse")
    with vm.use(device=device):
        state, totals = vm.asimage(values).compute(), []
        vm.synchronize()
        for _ in range(301):
            state, total = reverse(state, total=())
            totals.append(total)

        def run():
            vm.compute(state)
            vm.synchronize()

        before = vm._core.counters()
        assert count(run) == 301
        for counter in ("bytes_uploaded", "bytes_downloaded"):
            assert vm._core.counters()[counter] == before[counter]
        assert count(totals[150].item) == 0
        assert totals[150].item() == values.sum()
        np.testing.assert_array_equal(state, values[::-1])


@pytest.mark.parametrize("device", DEVICES)
def test_a_global_kernel_runs_once_or_is_refused_with_the_least_budget(device):
    values = noise((20, 50, 60), "int16")
    expected = ndimage.maximum_filter(values, 3)[::-1, ::-1, ::-1] * 3.0

    def build():
        grown = vm.dilate(vm.asimage(values), radius=1).astype("int32")
        return first("reverse")(grown, total=1)[0].astype("float64") * 3

    with vm.use(device=device, memory="100kB"), pytest.raises(MemoryError) as refusal:
        np.asarray(build())
    least = re.search("global kernel reverse; the least that would do is (.*)", str(refusal.value))
    with vm.use(device=device, memory=least[1]):
        assert build().explain().count("kernel reverse") == 1
        np.testing.assert_array_equal(build(), expected)


def test_outputs_take_their_geometry():
    image = vm.asimage(np.zeros((4, 5), "int32"), spacing=(2, 3))
    same, like = first("reverse")(image, total=image[:2])
    assert (same.spacing, like.spacing, like.shape) == (image.spacing, image.spacing, (2, 5))


@needs_compiler
def test_without_a_cpu_form():
    copy, values = vm.kernel(COPY), noise(50, "uint8")
    with pytest.raises(ValueError, match=r"not compiled for the CPU.*file THREADS=256\)"):
        copy(values)
    for device in ("auto", ",".join(DEVICES)):
        with vm.use(device=device):
            np.testing.assert_array_equal(copy(values), values)


@pytest.mark.parametrize("device", COMPILERS)
def test_compiler_errors_name_the_users_line(device, tmp_path):
    line = sys._getframe().f_lineno
    broken = vm.kernel("""\
        KERNEL(broken,
               OUT(u8, b)) {
          PHASE { b[0] = missing; }
        }""")
    path = tmp_path / 'a "b\\.cl'
    path.write_bytes(
        b"\xef\xbb\xbf// \xc3\xa9\r\nKERNEL(k, OUT(u8, b)) {\r\n  absent(b);\r\n oops }"
    )
    with vm.use(device=device):
        with pytest.raises(vm.DeviceError, match=rf"test_kernels\.py[:(]{line + 4}\b.*missing"):
            np.asarray(broken(b=1))
        with pytest.raises(vm.DeviceError, match=re.escape(path.name) + r"[:(]4\b"):
            np.asarray(vm.kernel(path)(b=1))


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("int x;", {}, "has no KERNEL"),
        ("\nKERNEL(k, u8* a) {}", {}, "<kernel>:2: a parameter begins with 'u8'"),
        ("KERNEL(k, IN(u8, a)) {}", {}, "has no OUT"),
        ("KERNEL(k, OUT(u8, a), IN(u8, a)) {}", {}, "the name a is taken"),
        ("KERNEL(k, OUT(u8,", {}, "expected a name"),
        ('# include "x.h"', {}, "cannot include"),
        (COPY + "\0", {}, "zero byte"),
        (SOURCE, {}, "must be one of scale, cross, box"),
        (str(SOURCE), {}, "pathlib.Path"),
        (COPY, {"define": {"A": "1\n#error"}}, "one number or name"),
        (COPY, {"define": {"A B": 1}}, "one number or name"),
        (COPY, {"define": {"THREADS": 1}}, "set by threads"),
        (COPY, {"threads": 0}, "from 1 to 1024"),
        (COPY, {"halo": -1}, "radii of 0 or more"),
        (COPY, {"block": (0, 4)}, "up to 3 lengths"),
    ],
)
def test_bad_sources_and_options(source, options, message):
    with pytest.raises(ValueError, match=message):
        vm.kernel(source, **options)


def test_bad_calls():
    values, scale, local = np.zeros(4, "int32"), first("scale"), first("scale", halo=0)
    for error, message, call in [
        (TypeError, "from is float64, but must be int32", lambda: scale(np.zeros(3), 1)),
        (TypeError, "factor is missing", lambda: scale(values)),
        (TypeError, "factor is given twice", lambda: scale(values, 1, factor=1)),
        (TypeError, "factor is of type str", lambda: scale(values, "1")),
        (TypeError, "no OUT or RAW_OUT named too", lambda: scale(values, 1, too=4)),
        (ValueError, "1.5, which int32 cannot hold", lambda: scale(values, 1.5)),
        (ValueError, "2147483648, which int32", lambda: scale(values, 2**31)),
        (ValueError, "blocks is -1", lambda: scale(values, 1, blocks=-1)),
        (ValueError, "neither with a halo", lambda: local(values, 1, items=4)),
        (ValueError, "with a halo it must be 4", lambda: local(values, 1, to=5)),
        (ValueError, "halo has 2 radii", lambda: scale(values, 1, halo=(1, 1))),
        (MemoryError, "more than any memory", lambda: scale(values, 1, to=(2**40, 2**40))),
    ]:
        with pytest.raises(error, match=message):
            call()


@needs_compiler
def test_the_examples():
    y, x = np.ogrid[:300, :300]
    padded = np.pad((x * y // 16 % 256).astype(int), 1, mode="edge")
    codes = 0
    for dy, dx in [(dy, dx) for dy in range(3) for dx in range(3) if (dy, dx) != (1, 1)]:
        codes = 2 * codes + (padded[dy : dy + 300, dx : dx + 300] > padded[1:-1, 1:-1] + 2)
    counts = np.bincount(codes.ravel())
    expected = "".join(f"code {k}: {n} pixels\n" for k, n in enumerate(counts) if n >= 1000)
    runs = [([sys.executable, ROOT / "examples" / "kernel.py"], "auto")]
    # An installed package has no compiled examples beside it.
    if program := shutil.which("voxmill_kernel", path=Path(vm.__file__).parents[2] / "bin"):
        runs += [([program], device) for device in DEVICES]
    for command, device in runs:
        environment = os.environ | {"VOXMILL_DEVICE": device}
        assert subprocess.check_output(command, env=environment, text=True) == expected
