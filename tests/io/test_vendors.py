"""Series as each vendor's scanners code them."""

import numpy as np
import pytest
from pydicom.uid import ImplicitVRLittleEndian

from custom_components import InputError
from custom_components.io.studies import kinds
from tests.support.dicom import classic, enhanced, one_series, save_dicom, with_private
from tests.support.files import BEATING
from tests.support.searching import kinds_found, only_scan
from tests.support.strategies import numbered

AFFINE = BEATING.world_from_voxel
CINE, STILL = numbered((12, 10, 7, 4)), numbered((12, 10, 7, 1))
PHILIPS = {"Manufacturer": "Philips Medical Systems"}
LATE = {"ScanningSequence": ["GR", "IR"], "InversionTime": 280, "TriggerTime": 600, "EchoTime": 3}


def image_type(*words):
    return {"ImageType": ["ORIGINAL", "PRIMARY", *words]}


def late(series, slices=7, **attributes):
    """The values of series N are all N."""
    return classic(np.full((12, 10, slices, 1), series), AFFINE, series, **LATE | attributes)


def prepulse(images, kind):
    return with_private(images, 0x2001, "Philips Imaging DD 001", 0x1C, "CS", kind)


@pytest.mark.parametrize(
    "unused",
    [
        {"Tagging": "NONE", "TagSpacingFirstDimension": 7.23e75},
        {"Tagging": "NONE", "TagSpacingFirstDimension": 8.0},
        {"TagSpacingFirstDimension": 1.7e38},
        {"InversionTimes": [7.23e75], "RRIntervalTimeNominal": 7.23e75},
    ],
    ids=str,
)
def test_a_placeholder_is_no_value(tmp_path, unused):
    cine, scar = classic(CINE, AFFINE, **PHILIPS | unused), late(9, InversionRecovery="YES", **PHILIPS | unused)
    save_dicom(tmp_path, [enhanced(cine), enhanced(scar)])
    assert kinds_found(tmp_path, view="all") == [kinds.SHORT_AXIS_CINE, kinds.LATE_ENHANCEMENT]
    scan = only_scan(tmp_path)
    assert (scan.heartbeat, scan.cycle_s) == (True, pytest.approx(0.9))


def test_a_true_tag_spacing_is_tagging(tmp_path):
    save_dicom(tmp_path, [enhanced(classic(CINE, AFFINE, TagSpacingFirstDimension=8.0))])
    assert kinds_found(tmp_path) == [kinds.OTHER]


@pytest.mark.parametrize(
    ("attributes", "kind"),
    [
        ({"ScanningSequence": "IR", "EchoTime": 80, **image_type("M_IR", "M", "IR")}, kinds.OTHER),
        ({"ScanningSequence": "IR", "EchoTime": 20, **image_type("R_IR", "R", "IR")}, kinds.OTHER),
        ({"ScanningSequence": ["RM", "IR"], "EchoTime": 60, "SeriesDescription": "edema de novo"}, kinds.OTHER),
        ({"SaturationRecovery": "YES", "ScanningSequence": "GR"}, kinds.OTHER),
        ({"SeriesDescription": "EGE_psir_SA"}, kinds.OTHER),
        ({"ScanningSequence": "IR", "EchoTime": 3, **image_type("M_IR", "M", "IR")}, kinds.LATE_ENHANCEMENT),
    ],
    ids=["stir", "real stir", "described as late", "saturated", "early", "short echo"],
)
def test_an_inversion_alone_makes_no_late_enhancement(tmp_path, attributes, kind):
    save_dicom(tmp_path / "x_lge", late(9, InversionTime=170, **PHILIPS | attributes))
    assert kinds_found(tmp_path, view="late-enhancement") == [kind]


@pytest.mark.parametrize("series", [2, 9], ids=["before", "after"])
@pytest.mark.parametrize(
    ("mark", "trigger_ms"), [("prepulse", 0), ("prepulse", 310), ("enhanced", 0), (None, 310), ("jitter", 310)]
)
def test_perfusion_is_no_second_cine(tmp_path, series, mark, trigger_ms):
    perfusion = classic(numbered((12, 10, 3, 40)), AFFINE, series, TriggerTime=trigger_ms, **PHILIPS)
    for index, image in enumerate(perfusion):
        image.TemporalPositionIdentifier = index % 40 + 1
        image.TriggerTime += (mark == "jitter") * (index * 7 % 11)
    if mark == "enhanced":
        perfusion = [enhanced(perfusion)]
        perfusion[0].SaturationRecovery = "YES"
    cine = prepulse(classic(CINE, AFFINE, **PHILIPS), "NO")
    save_dicom(tmp_path, cine + (prepulse(perfusion, "SAT") if mark == "prepulse" else perfusion))
    assert only_scan(tmp_path).flags == []
    assert kinds_found(tmp_path, series=series) == [kinds.OTHER]


SCAR_STUDIES = {
    "siemens": lambda: late(11) + late(12, **image_type("R")),
    "psir first": lambda: late(12, **image_type("R")) + late(13),
    "by name": lambda: late(12, SeriesDescription="de_psir_PSIR") + late(13, SeriesDescription="de_psir_MAG"),
    "derived": lambda: late(11) + late(12, ImageType=["DERIVED", "PRIMARY", "PSIR"]),
    "philips": lambda: one_series(late(11, **image_type("M_FFE", "M", "FFE")), late(12, **image_type("CR", "CR"))),
    "early before": lambda: late(8, SeriesDescription="EGE SA") + late(12, SeriesDescription="LGE SA"),
    "early psir": lambda: late(8, SeriesDescription="early gad", **image_type("R")) + late(12),
    "a sample in psir": lambda: late(12, slices=10) + late(13, slices=5, **image_type("R")),
}


@pytest.mark.parametrize("study", SCAR_STUDIES)
def test_scar_is_sought_in_the_late_psir_that_covers_the_heart(tmp_path, study):
    save_dicom(tmp_path, SCAR_STUDIES[study]())
    scan = only_scan(tmp_path, view="late-enhancement")
    assert (np.unique(scan.voxels).tolist(), scan.flags) == ([12], [])


@pytest.mark.parametrize(
    "other",
    [
        lambda: late(8),
        lambda: late(15, InversionTime=600),
        lambda: late(15, AcquisitionTime="1015", **image_type("M")),
    ],
    ids=["earlier", "long inversion", "later magnitude"],
)
def test_a_second_enhancement_without_a_name_is_a_flag(tmp_path, other):
    save_dicom(tmp_path, late(12, AcquisitionTime="1005", **image_type("R")) + _as_real_unless_stated(other()))
    scan = only_scan(tmp_path, view="late-enhancement")
    assert scan.voxels.max() == 12
    assert "series 12 was taken" in scan.flags[0]


def _as_real_unless_stated(images):
    for image in images:
        image.ImageType = ["ORIGINAL", "PRIMARY", "R"] if "ND" in image.ImageType else image.ImageType
    return images


@pytest.mark.parametrize("run", [1, 4, 28], ids=["by frame", "by slice", "by stack"])
def test_magnitude_and_phase_that_nothing_tells_apart_get_advice_that_can_be_followed(tmp_path, run):
    both = [classic(voxels, AFFINE, 4, **image_type("OTHER")) for voxels in (CINE, CINE + 1)]
    save_dicom(tmp_path, one_series(*(images[start : start + run] for start in range(0, 28, run) for images in both)))
    scan = only_scan(tmp_path)
    np.testing.assert_array_equal(scan.voxels, CINE)
    (flag,) = scan.flags
    assert "export the study with its private tags" in flag
    assert "not series 4" not in flag


def rewrite(paths, old, new):
    for path in paths:
        assert old in path.read_bytes()
        path.write_bytes(path.read_bytes().replace(old, new))


@pytest.mark.parametrize("implicit", [False, True])
@pytest.mark.parametrize("written", [b"1,7\\1,5", b"1.7,1.5"])
def test_decimal_commas_are_read(tmp_path, written, implicit):
    images = classic(CINE, AFFINE, RescaleSlope="2.25")
    for image in images if implicit else ():
        image.file_meta.TransferSyntaxUID = ImplicitVRLittleEndian
    paths = save_dicom(tmp_path, images)
    rewrite(paths, b"1.7\\1.5", written)
    rewrite(paths, b"2.25", b"2,25")
    scan = only_scan(tmp_path)
    np.testing.assert_allclose(scan.world_from_voxel, AFFINE, atol=2e-3)
    np.testing.assert_array_equal(scan.voxels, 2.25 * CINE)


@pytest.mark.parametrize("written", [b"1,7,1,5", b"Zzyzx\\1"])
def test_a_number_that_cannot_be_read_is_named_and_not_quoted(tmp_path, written):
    rewrite(save_dicom(tmp_path, classic(CINE, AFFINE)), b"1.7\\1.5", written)
    with pytest.raises(InputError, match=r"its PixelSpacing is not valid: it must hold 2 numbers\.$"):
        only_scan(tmp_path)


@pytest.mark.parametrize(
    ("attributes", "field", "expected"),
    [
        ({"PatientSex": "F"}, "sex", "female"),
        ({"PatientSex": "M"}, "sex", "male"),
        ({"PatientSex": "O"}, "sex", None),
        ({"PatientAge": "054Y", "StudyDate": "20200101"}, "age_years", 54),
        ({"PatientAge": "006M"}, "age_years", 0.5),
        ({"PatientAge": "097Y"}, "age_years", 90),
        ({"PatientAge": "000Y", "StudyDate": "20200310"}, "age_years", 72),
        ({"StudyDate": "20200311"}, "age_years", 73),
        ({"StudyDate": "20450311"}, "age_years", 90),
        ({"StudyDate": "20120000"}, "age_years", None),
        ({"StudyDate": "20100101", "PatientBirthDate": "19000101"}, "age_years", None),
        ({"Manufacturer": "Siemens Healthineers"}, "manufacturer", "Siemens"),
        ({"Manufacturer": "GE MEDICAL SYSTEMS"}, "manufacturer", "GE"),
        ({"Manufacturer": "Gerald Zzyzx"}, "manufacturer", None),
        ({"MagneticFieldStrength": 1.5}, "field_strength_t", 1.5),
        ({"MagneticFieldStrength": 30000}, "field_strength_t", 3),
        ({"MagneticFieldStrength": 0}, "field_strength_t", None),
    ],
    ids=str,
)
def test_the_patient_and_the_scanner_are_described_without_the_headers_own_text(tmp_path, attributes, field, expected):
    save_dicom(tmp_path, classic(STILL, AFFINE, **attributes))
    assert getattr(only_scan(tmp_path), field) == expected
