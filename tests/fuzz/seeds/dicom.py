import dicom_files

WORDS = ["DICM", "MONOCHROME1", "PALETTE COLOR", "YBR_FULL_422", "MOSAIC", "LOCALIZER", "SQ", "UN"]


def seed(folder):
    for name, contents in dicom_files.specimens().items():
        (folder / f"{name}.dcm").write_bytes(contents)
