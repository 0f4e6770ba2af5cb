def seed(folder):
    for space, size in {"mono": 15, "mono10": 30, "420jpeg": 27, "411": 27, "444alpha": 60}.items():
        header = f"YUV4MPEG2 W5 H3 F25:1 C{space}\n".encode()
        for i, marker in enumerate([b"FRAME\n", b"FRAME Itpp\n"]):
            (folder / f"{space}-{i}").write_bytes(header + 2 * (marker + bytes(size)))
