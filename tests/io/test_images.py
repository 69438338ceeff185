import gzip
import tempfile
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from custom_components import InputError
from custom_components.io.formats.nifti import write_nifti
from custom_components.io.formats.reading import read_scan
from tests.support.files import STILL, save_itk, save_nifti
from tests.support.strategies import affines, numbered, shapes


@given(shapes, affines(), st.sampled_from([".nii", ".nii.gz", ".NII.GZ", ".nrrd", ".nhdr", ".mha", ".mhd"]))
def test_every_format_gives_the_voxels_and_the_affine(shape, affine, suffix):
    with tempfile.TemporaryDirectory() as folder:
        save = save_nifti if "nii" in suffix.lower() else save_itk
        scan = read_scan(save(Path(folder, f"é b.1{suffix}"), numbered(shape), affine))
        np.testing.assert_array_equal(scan.voxels, numbered(shape))
        np.testing.assert_allclose(scan.world_from_voxel, affine, atol=1e-3)


def test_a_nrrd_list_axis_is_time(tmp_path):
    voxels = numbered((4, 5, 3, 6))
    header = (
        "NRRD0004\ntype: short\ndimension: 4\nspace: right-anterior-superior\nsizes: 6 4 5 3\n"
        "space directions: none (1.5,0,0) (0,2,0) (0,0,8)\nkinds: list domain domain domain\n"
        "endian: little\nencoding: raw\nspace origin: (1,2,3)\n\n"
    )
    (tmp_path / "a.NRRD").write_bytes(header.encode() + np.moveaxis(voxels, 3, 0).tobytes(order="F"))
    scan = read_scan(tmp_path / "a.NRRD")
    np.testing.assert_array_equal(scan.voxels, voxels)
    np.testing.assert_allclose(scan.world_from_voxel[:3], [[1.5, 0, 0, 1], [0, 2, 0, 2], [0, 0, 8, 3]])


@pytest.mark.parametrize("kind", [nib.Nifti1Image, nib.Nifti2Image])
def test_written_files_keep_the_geometry_and_drop_the_text(tmp_path, kind):
    source = kind(numbered((4, 5, 1, 3)), STILL.world_from_voxel, kind.header_class(endianness=">"), dtype="i2")
    source.header["descrip"] = b"Zzyzx"
    source.header["pixdim"][4] = 0.035
    source.header.extensions.append(nib.nifti1.Nifti1Extension("comment", b"Zzyzx"))
    nib.save(source, tmp_path / "in.nii")
    scan = read_scan(tmp_path / "in.nii")
    write_nifti(tmp_path / "out.nii.gz", scan.voxels.astype(np.uint8), scan.header)
    written = nib.load(tmp_path / "out.nii.gz")
    np.testing.assert_array_equal(written.dataobj, numbered((4, 5, 1, 3)))
    np.testing.assert_allclose(written.affine, source.affine, atol=1e-4)
    assert written.header.get_zooms()[3] == pytest.approx(0.035)
    assert b"Zzyzx" not in gzip.decompress((tmp_path / "out.nii.gz").read_bytes())


def test_two_real_but_different_voxel_sizes_are_a_flag(tmp_path):
    path = save_nifti(
        tmp_path / "a.nii", numbered((4, 5, 3)), np.diag([2, 2, 8, 1]), lambda h: h.set_zooms((1.5, 1.5, 8))
    )
    assert "two voxel sizes" in read_scan(path).flags[0]


@pytest.mark.parametrize("suffix", [".nii", ".nii.gz", ".nrrd", ".mha", "_zipped.mha"])
def test_a_truncated_file_is_refused(tmp_path, suffix):
    path = tmp_path / f"a{suffix}"
    if "nii" in suffix:
        save_nifti(path, STILL.image(), STILL.world_from_voxel)
    else:
        save_itk(path, STILL.image(), STILL.world_from_voxel, compression="zipped" in suffix)
    path.write_bytes(path.read_bytes()[:-5000])
    with pytest.raises(InputError, match=r"truncated|cannot be read"):
        read_scan(path)


def test_a_flipped_bit_in_a_gzipped_file_is_refused(tmp_path):
    path = save_nifti(tmp_path / "a.nii.gz", STILL.image(), STILL.world_from_voxel)
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    with pytest.raises(InputError, match="corrupt"):
        read_scan(path)


@pytest.mark.parametrize("shape", [(4000, 4000, 4000), (5000, 4, 4), (8, 8, 8, 501)])
def test_sizes_past_the_limits_are_refused_from_the_header_alone(tmp_path, shape):
    header = nib.Nifti1Header()
    header.set_data_shape(shape)
    (tmp_path / "a.nii").write_bytes(header.binaryblock)
    sizes = " ".join(map(str, shape))
    (tmp_path / "a.mha").write_text(
        f"NDims = {len(shape)}\nDimSize = {sizes}\nElementType = MET_SHORT\nElementDataFile = LOCAL\n"
    )
    for name in ("a.nii", "a.mha"):
        with pytest.raises(InputError, match="The limits are"):
            read_scan(tmp_path / name)
