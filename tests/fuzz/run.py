"""Seeds each fuzzer with valid input and runs it. Usage: run.py BUILD_FOLDER SECONDS."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image

import voxmill as vm

RAMP = np.arange(60).reshape(3, 4, 5)
EXPRESSIONS = ["a + 1", "where(a > 2.5e0, sqrt(a), -a) ** 2", "(a // 3) % 2 == 0 | ~(a < 1)"]
PIPELINES = [
    "gaussian --sigma 1,2mm,3 --order=1 --mode wrap --dtype uint8 ! threshold --above otsu",
    "median --radius 1 --axes yx --cval -3 ! histogram --bins 4 --range 0,9",
    "clip 0 5 ! astype float32 ! calc a+b --b 2",
]


def seed_nifti(folder):
    colour = vm.asimage(RAMP[..., :3].astype("uint8"), axes="yxc")
    vectors = vm.asimage(RAMP.astype("float32"), axes="txc", spacing="2um")
    for i, image in enumerate([RAMP.astype("int16"), colour, vectors, np.zeros(40000, "uint8")]):
        vm.write(image, folder / f"{i}.nii")
        vm.write(image, folder / f"{i}.nii.gz")


def seed_png(folder):
    vm.write(vm.asimage(RAMP[0].astype("uint16"), spacing=2), folder / "calibrated.png")
    for mode in ["1", "L", "LA", "P", "RGB", "RGBA"]:
        Image.fromarray(RAMP[0].astype("uint8")).convert(mode).save(folder / f"{mode}.png")


def seed_tiff(folder):
    image = vm.asimage(RAMP.astype("int16"), axes="tyx", spacing="2um", labels=True)
    vm.write(image, folder / "imagej.tif", compression="deflate")
    vm.write(image, folder / "big.ome.btf", compression="zstd")
    colour = RAMP.astype("uint8")[:, :, :3]
    kinds = [
        (RAMP > 9, {"compression": "packbits"}),
        (RAMP.astype("float32"), {"compression": "zlib", "predictor": True, "byteorder": ">"}),
        (RAMP.astype("uint8"), {"tile": (16, 16)}),
        (RAMP.astype("uint16"), {"imagej": True, "truncate": True}),
        (colour, {"photometric": "rgb", "compression": "jpeg"}),
        (colour, {"photometric": "rgb", "planarconfig": "separate", "compression": "lzw"}),
    ]
    for i, (array, options) in enumerate(kinds):
        tifffile.imwrite(folder / f"{i}.tif", array, **{"photometric": "minisblack", **options})


def seed_zarr(folder):
    image = vm.asimage(RAMP[0].astype("uint16"), affine=np.diag([-1, 2, 3, 1]), labels=True)
    store = folder.with_name("seed.zarr")
    names = {"0.4": ".zattrs 0/.zarray 0/0/0", "0.5": "zarr.json 0/zarr.json 0/c/0/0"}
    for version, files in names.items():
        for compression in ["none", "deflate", "zstd", "blosc"]:
            vm.write(image, store, version=version, compression=compression)
            *texts, chunk = [(store / name).read_bytes() for name in files.split()]
            texts = [b"".join(text.split()).replace(b'"/"', b'"."') for text in texts]
            (folder / f"{version}-{compression}").write_bytes(b"\0".join([*texts, chunk]))


def seed_y4m(folder):
    for space, size in {"mono": 15, "mono10": 30, "420jpeg": 27, "411": 27, "444alpha": 60}.items():
        header = f"YUV4MPEG2 W5 H3 F25:1 C{space}\n".encode()
        for i, marker in enumerate([b"FRAME\n", b"FRAME Itpp\n"]):
            (folder / f"{space}-{i}").write_bytes(header + 2 * (marker + bytes(size)))


def seed_calc(folder):
    for i, text in enumerate(EXPRESSIONS):
        (folder / str(i)).write_text(text)


def seed_arguments(folder):
    for i, text in enumerate(PIPELINES):
        (folder / str(i)).write_text(text.replace(" ", "\n"))


def main():
    folder = Path(sys.argv[1]).resolve() / "tests" / "fuzz"
    for seed in [seed_nifti, seed_png, seed_tiff, seed_zarr, seed_y4m, seed_calc, seed_arguments]:
        name = seed.__name__.removeprefix("seed_")
        corpus = folder / f"{name}-corpus"
        corpus.mkdir(exist_ok=True)
        seed(corpus)
        limits = [f"-max_total_time={sys.argv[2]}", "-max_len=2048", "-timeout=10"]
        reports = ["-verbosity=0", "-print_funcs=0", "-print_final_stats=1"]
        command = [folder / f"fuzz_{name}", *limits, *reports, corpus]
        print(f"Fuzzing {name}", flush=True)
        subprocess.run(command, cwd=folder, check=True)


if __name__ == "__main__":
    main()
