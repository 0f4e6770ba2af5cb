import bz2
import gzip
import zlib

SAMPLES = bytes(range(60)) * 2


def seed(folder):
    for i, pack in enumerate([bytes, gzip.compress, zlib.compress, bz2.compress]):
        (folder / f"{i}").write_bytes(bytes([i]) + pack(SAMPLES))
        (folder / f"{i}-two").write_bytes(bytes([i]) + pack(SAMPLES[:50]) + pack(SAMPLES[50:]))
