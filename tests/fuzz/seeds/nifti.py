import nibabel as nib
import numpy as np

import voxmill as vm

RAMP = np.arange(60).reshape(3, 4, 5)


def seed(folder):
    colour = vm.asimage(RAMP[..., :3].astype("uint8"), axes="yxc")
    vectors = vm.asimage(RAMP.astype("float32"), axes="txc", spacing="2um")
    for i, image in enumerate([RAMP.astype("int16"), colour, vectors, np.zeros(40000, "uint8")]):
        vm.write(image, folder / f"{i}.nii")
        vm.write(image, folder / f"{i}.nii.gz")
    for i, kind in enumerate([nib.Nifti1Image, nib.Nifti2Image]):
        header = kind.header_class(endianness=">")
        header.set_intent("displacement vector")
        header.extensions.append(nib.nifti1.Nifti1Extension("comment", b"a note"))
        field = kind(RAMP.reshape(2, 2, 5, 1, 3) / 7, np.eye(4), header, dtype="int16")
        nib.save(field, folder / f"field-{i}.nii")
