"""DICOM as it is handed out: zips, discs, codecs, and headers that libraries complain of."""

import logging
import struct
import subprocess
import sys
import warnings
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import highdicom
import numpy as np
import pytest
from pydicom import encaps, uid
from pydicom.fileset import FileSet
from pydicom.pixels import get_decoder

import custom_components
from custom_components import InputError, find_cases
from custom_components.anatomy.labels import LabelSet
from custom_components.io.files import digest
from custom_components.io.formats import archives
from custom_components.io.formats.dicom.segmentation import write_segmentation
from custom_components.io.formats.quiet import quietly
from custom_components.io.formats.reading import read_scan, source_digest, source_files, source_location, source_part
from tests.support.dicom import classic, moved, save_dicom
from tests.support.files import BEATING
from tests.support.strategies import numbered

AFFINE = BEATING.world_from_voxel
VOXELS = numbered((34, 32, 3, 2))


def pack(archive, files, method=zipfile.ZIP_DEFLATED):
    archive.parent.mkdir(exist_ok=True)
    with zipfile.ZipFile(archive, "w", method) as out:
        for name, content in files.items():
            out.writestr(name, content.read_bytes() if isinstance(content, Path) else content)
    return archive


def only(location):
    (case,) = find_cases(location).cases
    return case.image


@pytest.mark.parametrize("pattern", ["DICOM/ST0/{}", "{}", "../../{}", "/etc/{}.dcm", "C:\\export\\{}"])
def test_a_zip_is_read_in_place_whatever_its_paths(tmp_path, pattern):
    files = save_dicom(tmp_path / "loose", classic(VOXELS, AFFINE))
    members = {pattern.format(file.name): file for file in files} | {"README.txt": "hi", "__MACOSX/a.dcm": "x"}
    archive = pack(tmp_path / "in" / "p7.ZIP", members)
    before = set(tmp_path.rglob("*"))
    for location in (archive, archive.parent):
        (case,) = find_cases(location).cases
        assert case.name == "p7"
        np.testing.assert_array_equal(read_scan(case.image).voxels, VOXELS)
    assert (source_files(case.image), source_location(case.image)) == ([archive], archive)
    assert source_digest(case.image) == source_digest(only(tmp_path / "loose")) == digest(files)
    assert set(tmp_path.rglob("*")) == before


@pytest.mark.parametrize("patient", ["other", "ID7741903"], ids=["two patients", "same identifiers"])
def test_two_studies_in_one_zip_are_told_apart(tmp_path, patient):
    files = save_dicom(tmp_path / "a", classic(VOXELS, AFFINE))
    files += save_dicom(tmp_path / "b", classic(VOXELS + 1, AFFINE, PatientID=patient))
    cases = find_cases(pack(tmp_path / "both.zip", {f"{f.parent.name}/{f.name}": f for f in files})).cases
    assert [(case.name, read_scan(case.image).voxels.min()) for case in cases] == [("a", 1), ("b", 2)]
    for identify in (source_digest, source_part):
        assert identify(cases[0].image) != identify(cases[1].image)


def test_a_segmentation_of_a_zipped_stack_with_a_moved_slice_lies_on_the_grid(tmp_path):
    images = classic(VOXELS, AFFINE) + classic(VOXELS[:, :, :1], moved(AFFINE, x=4, z=2), 6)
    stack = only(pack(tmp_path / "a.zip", {file.name: file for file in save_dicom(tmp_path / "a", images)}))
    write_segmentation(
        tmp_path / "s.dcm", np.full(VOXELS.shape[:3], 3, np.uint8), stack, 1, LabelSet(), corrected=False
    )
    groups = highdicom.seg.segread(tmp_path / "s.dcm").PerFrameFunctionalGroupsSequence
    source = {
        group.DerivationImageSequence[0].SourceImageSequence[0].ReferencedSOPInstanceUID: group for group in groups
    }[images[-1].SOPInstanceUID]
    np.testing.assert_allclose(
        source.PlanePositionSequence[0].ImagePositionPatient, images[4].ImagePositionPatient, atol=1e-3
    )


def restate(archive, offset, value, kind="<I"):
    """Change a field of the last entry in a zip's directory."""
    content = bytearray(archive.read_bytes())
    struct.pack_into(kind, content, content.rindex(b"PK\x01\x02") + offset, value)
    archive.write_bytes(content)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda archive: archive.write_bytes(archive.read_bytes()[:-40]), "truncated"),
        (lambda archive: restate(archive, 24, 2**32 - 2), "limit of 2 GB"),
        (lambda archive: restate(archive, 24, 2**30), "200 times its size"),
        (lambda archive: restate(archive, 24, 1500), "frame|damaged"),
        (lambda archive: restate(archive, 8, 1, "<H"), "password"),
        (lambda archive: restate(archive, 10, zipfile.ZIP_BZIP2, "<H"), "Deflate"),
    ],
)
def test_a_bad_zip_is_one_failed_case(tmp_path, spoil, message):
    archive = pack(tmp_path / "in" / "a.zip", {f.name: f for f in save_dicom(tmp_path / "a", classic(VOXELS, AFFINE))})
    spoil(archive)
    with pytest.raises(InputError, match=message):
        read_scan(only(archive.parent))


def test_a_zip_of_too_many_files_or_of_other_formats_says_so(tmp_path, monkeypatch):
    archive = pack(tmp_path / "a.zip", {"a.nii.gz": "", "inner.zip": ""})
    with pytest.raises(InputError, match=r"2 files in a\.zip: only DICOM files are read from a zip"):
        find_cases(archive)
    monkeypatch.setattr(archives, "MAX_MEMBERS", 1)
    with pytest.raises(InputError, match="limit of 1 files"):
        read_scan(only(archive))


@pytest.mark.parametrize("lower_case", [False, True])
def test_a_dicomdir_gives_the_files_that_it_lists(tmp_path, lower_case):
    disc = FileSet()
    for image in classic(VOXELS, AFFINE, StudyDate="20200101", StudyTime="10", StudyID="1"):
        disc.add(image)
    disc.write(tmp_path)
    save_dicom(tmp_path / "unrelated", classic(VOXELS, AFFINE, PatientID="other"))
    for path in sorted(tmp_path.rglob("*"), reverse=True) if lower_case else ():
        path.rename(path.with_name(path.name.lower()))
    stack = only(tmp_path / ("dicomdir" if lower_case else "DICOMDIR"))
    np.testing.assert_array_equal(read_scan(stack).voxels, VOXELS)


@pytest.mark.parametrize("syntax", [uid.HTJ2KLossless, uid.HTJ2KLosslessRPCL, uid.HTJ2K])
def test_high_throughput_jpeg_2000_is_decoded(tmp_path, syntax):
    """The standard lets such a file hold the classic block coder, for which there is an encoder."""
    images = classic(VOXELS, AFFINE)
    for image in images:
        image.compress(uid.JPEG2000Lossless, encoding_plugin="pylibjpeg")
        image.file_meta.TransferSyntaxUID = syntax
    save_dicom(tmp_path, images)
    np.testing.assert_array_equal(read_scan(only(tmp_path)).voxels, VOXELS)


@pytest.mark.parametrize(
    ("syntax", "message"), [(uid.JPEGExtended12Bit, "pip install pylibjpeg-libjpeg"), (uid.MPEG2MPML, "MPEG2")]
)
def test_a_missing_codec_is_named(tmp_path, syntax, message):
    if syntax == uid.JPEGExtended12Bit and "pylibjpeg" in get_decoder(syntax).available_plugins:
        pytest.skip("the codec is installed")
    images = classic(VOXELS, AFFINE, BitsStored=12, HighBit=11, PixelData=encaps.encapsulate([b"\xff\xd8\xff\xd9"]))
    for image in images:
        image.file_meta.TransferSyntaxUID = syntax
    save_dicom(tmp_path, images)
    with pytest.raises(InputError, match=message):
        read_scan(only(tmp_path))


def test_readers_in_threads_leak_no_header_value_and_leave_no_filter(tmp_path, caplog):
    for number in range(4):
        images = classic(VOXELS, AFFINE, StudyInstanceUID=f"1.Zzyzx.{number}", SpecificCharacterSet="Zzyzx")
        save_dicom(tmp_path / str(number), images)

    def work(number):
        stack = only(tmp_path / str(number))
        mask = np.ones(read_scan(stack).voxels.shape[:3], np.uint8)
        write_segmentation(tmp_path / f"{number}.dcm", mask, stack, 0, LabelSet(), corrected=False)

    caplog.clear()
    with warnings.catch_warnings(record=True) as caught, caplog.at_level(logging.DEBUG):
        warnings.simplefilter("always")
        before = list(warnings.filters)
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(work, range(4)))
        assert warnings.filters == before
    assert "Zzyzx" not in caplog.text + str([warning.message for warning in caught])
    assert logging.getLogger("pydicom").isEnabledFor(logging.WARNING)


def test_other_code_is_heard_while_a_file_is_read(caplog):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        with quietly():
            warnings.warn("mine", stacklevel=1)
            logging.getLogger("mine").warning("mine")
    assert [str(warning.message) for warning in caught] == caplog.messages == ["mine"]


def test_importing_works_beside_a_folder_named_dl_and_silences_nothing(tmp_path):
    (tmp_path / "dl").mkdir()
    save_dicom(tmp_path / "study", classic(VOXELS, AFFINE))
    script = f"""
import sys; sys.path.append({str(Path(custom_components.__file__).parents[1])!r})
import logging, warnings, monai, custom_components
from custom_components.io.formats.reading import read_scan
print(read_scan(custom_components.find_cases("study").cases[0].image).voxels.shape)
import dl, highdicom
assert logging.getLogger("pydicom").isEnabledFor(logging.WARNING)
assert "dicom" not in str(warnings.filters)
"""
    process = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert (process.returncode, process.stdout) == (0, "(34, 32, 3, 2)\n"), process.stderr
