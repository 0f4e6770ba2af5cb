import numpy as np

from file_case import COPY_IN, COPY_OUT, Read, Write

CASES = [
    Read(".npy, uint16", "a.npy", make=np.save, peers={"NumPy": np.load}, floor=COPY_IN),
    Read(
        ".npy, uint16, from Fortran's order to C's",
        "a.npy",
        make=lambda path, pixels: np.save(path, np.asfortranarray(pixels)),
        peers={"NumPy": lambda path: np.ascontiguousarray(np.load(path))},
        floor=COPY_IN,
    ),
    Write(".npy, uint16", "a.npy", load=np.load, peers={"NumPy": np.save}, floor=COPY_OUT),
]
