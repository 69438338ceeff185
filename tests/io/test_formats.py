"""Images as converters and other tools write them."""

import gzip
import tempfile
import tracemalloc
from pathlib import Path

import nibabel as nib
import nrrd
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from custom_components import InputError, find_cases, find_pairs
from custom_components.io.formats.nifti import write_nifti
from custom_components.io.formats.reading import (
    is_plain,
    read_scan,
    source_digest,
    source_files,
    source_location,
    source_part,
)
from tests.support.dicom import moved
from tests.support.files import BEATING, acdc_header, save_itk, save_nifti
from tests.support.strategies import affines, numbered

AFFINE = BEATING.world_from_voxel
VOXELS = numbered((6, 5, 4, 12))


def read(location):
    (case,) = find_cases(location).cases
    return case.name, read_scan(case.image)


def assert_is(scan, voxels=VOXELS, affine=AFFINE):
    np.testing.assert_array_equal(scan.voxels, voxels)
    np.testing.assert_allclose(scan.world_from_voxel, affine, atol=1e-3)


def save_frames(folder, name, frames=range(12)):
    for time in frames:
        path = folder / name(time)
        (save_nifti if ".nii" in path.name else save_itk)(path, VOXELS[..., time : time + 1], AFFINE)


@pytest.mark.parametrize(
    ("name", "case"),
    [
        (lambda time: f"p1_frame{time + 1:02}.nii.gz", "p1"),
        (lambda time: f"p1-Phase{time}.nii", "p1"),
        (lambda time: f"p1_t2_frame_{time + 1}_0000.nii", "p1_t2_0000"),
        (lambda time: f"frame{time:02}.nrrd", "anna"),
        (lambda time: f"vol{time:04}.nii.gz", "anna"),
        (lambda time: f"p1_{time:04}.nii", "p1"),
        (lambda time: f"sax_cine.{time + 1}.nii", "sax_cine"),
        (lambda time: f"p1_ph{time + 1}.nii", "p1"),
        (lambda time: f"cine_5_t{round(time * 37.5)}.nii" if time else "cine_5.nii", "cine_5"),
    ],
)
def test_a_file_for_each_frame_is_one_cine(tmp_path, name, case):
    save_frames(tmp_path / "anna", name)
    found, scan = read(tmp_path)
    assert_is(scan)
    assert (found, scan.frame_interval_s) == (case, None)
    write_nifti(tmp_path / "joined.nii.gz", scan.voxels, scan.header)
    assert_is(read_scan(tmp_path / "joined.nii.gz"))


@pytest.mark.parametrize(
    ("frames", "message"), [([0, 1, 2, 4, 5], "after number 3 is missing"), ([3, 4, 5, 6], "first frames are missing")]
)
def test_a_lost_frame_file_fails_the_cine_and_restoring_it_keeps_its_identity(tmp_path, frames, message):
    save_frames(tmp_path, lambda time: f"p1_frame{time + 1:02}.nii", frames)
    broken = find_cases(tmp_path).cases[0].image
    with pytest.raises(InputError, match=message):
        read_scan(broken)
    save_frames(tmp_path, lambda time: f"p1_frame{time + 1:02}.nii")
    save_frames(tmp_path, lambda time: f"p2_frame{time + 1:02}.nii")
    whole, other = (case.image for case in find_cases(source_location(broken)).cases)
    assert source_part(broken) == source_part(whole) != source_part(other)
    assert source_digest(broken) != source_digest(whole) == source_digest(other)
    assert (len(source_files(whole)), is_plain(whole)) == (12, False)


def test_a_few_chosen_frames_stay_cases_and_frames_still_pair_for_training(tmp_path):
    save_frames(tmp_path / "chosen", lambda time: f"p1_frame{time:02}.nii", [0, 1, 10, 11])
    assert len(find_cases(tmp_path / "chosen").cases) == 4
    for name in ("p1_ax", "p1_sax", "p2_ax", "p2_sax"):
        save_frames(tmp_path / "pairs", lambda time, name=name: f"{name}_frame{time:02}.nii", range(4))
    assert len(find_pairs(tmp_path / "pairs")) == 8


def test_frame_files_on_two_grids_are_refused(tmp_path):
    save_frames(tmp_path, lambda time: f"p1_frame{time:02}.nii")
    save_nifti(tmp_path / "p1_frame04.nii", VOXELS[..., :1], moved(AFFINE, x=2))
    with pytest.raises(InputError, match="Frame file 5 of 12"):
        read(tmp_path)


@pytest.mark.parametrize("name", ["case{:02}.nii", "F{:02}.nii", "p_{:04}.nii", "site1_{:03}.nii", "visit_t{}.nii"])
def test_numbered_patients_and_visits_stay_separate_cases(tmp_path, name):
    for number in range(8):
        save_nifti(tmp_path / name.format(number), VOXELS[..., :1], moved(AFFINE, z=number * ("_t" in name)))
    assert len(find_cases(tmp_path).cases) == 8


@pytest.mark.parametrize("name", ["p1_slice{z}.nii", "p1_{series}_b{z}.nii.gz", "p1_sl{z}_frame{time}.nii"])
def test_a_file_for_each_slice_is_stacked_by_position(tmp_path, name):
    for z, number in enumerate((3, 1, 4, 2)):
        for time in range(12) if "time" in name else [slice(None)]:
            path = tmp_path / name.format(z=number, series=number + 8, time=time)
            save_nifti(path, VOXELS[:, :, z : z + 1, time], moved(AFFINE, z=z) @ np.diag([1, 1, 0.8, 1]))
    found, scan = read(tmp_path)
    assert found == "p1"
    assert_is(scan)


def test_ed_and_es_stacks_of_slice_files_are_a_pair(tmp_path):
    for z, phase in np.ndindex(3, 2):
        save_nifti(tmp_path / f"p1_slice{z}_{('ED', 'ES')[phase]}.nii", VOXELS[:, :, z : z + 1, 0], moved(AFFINE, z=z))
    assert [(case.name, case.details.pair) for case in find_cases(tmp_path).cases] == [("p1_ED", "p1"), ("p1_ES", "p1")]


def test_a_lost_slice_file_is_refused(tmp_path):
    for z in (0, 1, 3):
        save_nifti(tmp_path / f"p1_slice{z}.nii", VOXELS[:, :, z : z + 1], moved(AFFINE, z=z))
    with pytest.raises(InputError, match="A slice is missing"):
        read(tmp_path)


def save_parrec(path, voxels, types=(0,), dynamics=1, suffix=".REC"):
    """Write a cine slice by slice, with the phases backwards and a slope for each."""
    columns, rows, slices, phases = voxels.shape
    general = {
        "Patient name": "Zzyzx",
        "Max. number of cardiac phases": phases,
        "Max. number of slices/locations": slices,
        "Repetition time [ms]": "3.0",
        "Dynamic scan      <0=no 1=yes> ?": 0,
        "Diffusion         <0=no 1=yes> ?": 0,
        "Angulation midslice(ap,fh,rl)[degr]": "30 -20 40",
        "Off Centre midslice(ap,fh,rl) [mm]": "5 10 15",
    }
    lines = ["# Research image export tool V4", *(f". {key} : {value}" for key, value in general.items()), "#"]
    planes = []
    for z, back, kind, dynamic in np.ndindex(slices, phases, len(types), dynamics):
        time = phases - 1 - back
        lines.append(
            f"{z + 1} 1 {dynamic + 1} {time + 1} {types[kind]} 2 {len(planes)} 16 100 {columns} {rows} "
            f"0 {1 / (time + 1)} 1 0 0 30 -20 40 0 0 0 8 2 0 1 0 2 1.5 1.5 1.6 0 {time * 70} 0 1 60 70 0 0 1 0"
        )
        planes.append((voxels[:, :, z, time] * (time + 1) + 100 * types[kind]).astype("<u2").tobytes("F"))
    path.write_text("\n".join([*lines, "# end"]))
    path.with_suffix(suffix).write_bytes(b"".join(planes))


@pytest.mark.parametrize(("name", "data", "types"), [("a.PAR", ".REC", (0,)), ("a.par", ".rec", (3, 0))])
def test_par_rec_gives_the_magnitude_cine_and_its_timing(tmp_path, name, data, types):
    save_parrec(tmp_path / name, VOXELS, types, suffix=data)
    for location in (tmp_path, tmp_path / name, tmp_path / f"a{data}"):
        case, scan = read(location)
        assert case == "a"
        np.testing.assert_allclose(scan.voxels, VOXELS, rtol=1e-5)
    np.testing.assert_allclose(nib.affines.voxel_sizes(scan.world_from_voxel), (1.5, 1.5, 10), rtol=1e-6)
    assert (scan.frame_interval_s, scan.cycle_s) == pytest.approx((0.07, 60 / 70))
    assert b"Zzyzx" not in scan.header.binaryblock
    assert find_cases(tmp_path).left_out == []
    assert source_files(tmp_path / name) == [tmp_path / name, tmp_path / f"a{data}"]


def test_a_par_that_is_ambiguous_damaged_or_alone_names_the_cause(tmp_path):
    save_parrec(tmp_path / "a.PAR", VOXELS, dynamics=2)
    with pytest.raises(InputError, match="several cines"):
        read(tmp_path)
    save_parrec(tmp_path / "a.PAR", VOXELS)
    (tmp_path / "a.REC").unlink()
    with pytest.raises(InputError, match=r"data file .* is missing"):
        read(tmp_path)
    (tmp_path / "a.PAR").write_text("# image export tool V4\n. Zzyzx\n")
    with pytest.raises(InputError, match="corrupt") as error:
        read(tmp_path)
    assert "Zzyzx" not in str(error.value)


@pytest.mark.parametrize(
    ("kind", "name"), [(nib.Nifti1Pair, "a.hdr"), (nib.MGHImage, "a.mgz"), (nib.Nifti1Image, "a.nii.bz2")]
)
def test_other_formats_of_nibabel(tmp_path, kind, name):
    nib.save(kind(VOXELS, AFFINE), tmp_path / name)
    case, scan = read(tmp_path)
    assert case == "a"
    assert_is(scan)
    write_nifti(tmp_path / "out.nii.gz", scan.voxels, scan.header)
    assert_is(read_scan(tmp_path / "out.nii.gz"))


SPACES = {"right-anterior-superior": (1, 1, 1), "left-posterior-superior": (-1, -1, 1), "LAS": (-1, 1, 1)}


@given(
    affines(),
    st.sampled_from(list(SPACES)),
    st.sampled_from([("space", "time"), ("domain", "list"), ("domain", "domain"), None]),
    st.sampled_from([0, 3]),
    st.booleans(),
    st.sampled_from(["raw", "gzip", "bzip2", "ascii"]),
)
def test_4d_nrrd_in_any_space_with_any_kinds(affine, space, kinds, time_axis, timed, encoding):
    world = np.array(SPACES[space])[:, None] * affine[:3]
    directions = [[*column, 0] if timed else column for column in world[:, :3].T]
    directions.insert(time_axis, [0, 0, 0, 70] if timed else [np.nan] * 3)
    header = {"space directions": np.array(directions), "space origin": [*world[:, 3], 0][: 3 + timed]}
    header |= {"space": space + ("T" if space == "LAS" else "-time") * timed, "encoding": encoding}
    header |= {"space units": ["mm", "mm", "mm", "ms"]} if timed else {}
    header |= {"kinds": [kinds[axis == time_axis] for axis in range(4)]} if kinds else {}
    with tempfile.TemporaryDirectory() as folder:
        nrrd.write(f"{folder}/a.nrrd", np.moveaxis(VOXELS, 3, time_axis), header)
        scan = read_scan(Path(folder, "a.nrrd"))
    assert_is(scan, affine=affine)
    assert (scan.frame_interval_s, scan.cycle_s) == pytest.approx((0.07, 0.84) if timed else (None, None))


def test_a_nrrd_takes_its_spacings_and_is_refused_without_any(tmp_path):
    nrrd.write(str(tmp_path / "a.nrrd"), VOXELS, {"spacings": [0.15, 0.2, 0.8, 0.05], "units": ["cm"] * 3 + ["s"]})
    scan = read_scan(tmp_path / "a.nrrd")
    assert_is(scan, affine=np.diag([-1.5, -2, 8, 1]))
    assert scan.frame_interval_s == pytest.approx(0.05)
    nrrd.write(str(tmp_path / "a.nrrd"), VOXELS)
    with pytest.raises(InputError, match="no voxel size"):
        read_scan(tmp_path / "a.nrrd")


def test_a_nrrd_is_unpacked_no_further_than_its_header_and_the_limits_allow(tmp_path):
    def save(side):
        header = f"NRRD0004\ntype: uchar\ndimension: 3\nsizes: {side} 4 4\nspacings: 1 1 1\nencoding: gzip\n\n"
        (tmp_path / "a.nrrd").write_bytes(header.encode() + gzip.compress(bytes(2**20)) * 200)
        return tmp_path / "a.nrrd"

    path = save(4)
    tracemalloc.start()
    shape, peak_bytes = read_scan(path).voxels.shape, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (shape, peak_bytes < 2**24) == ((4, 4, 4, 1), True)
    with pytest.raises(InputError, match="The limits are"):
        read_scan(save(5000))


def with_pixdim(path, axis, value, edit):
    """nibabel mends a pixdim of 0 as it saves."""
    header = nib.Nifti1Header(save_nifti(path, VOXELS, AFFINE, edit).read_bytes()[:348], check=False)
    header["pixdim"][axis] = value
    path.write_bytes(header.binaryblock + path.read_bytes()[348:])
    return path


def qform_only(header):
    header["qform_code"], header["sform_code"] = 1, 0


@pytest.mark.parametrize(("axis", "value"), [(3, 0), (1, 0), (3, np.nan)])
@pytest.mark.parametrize("edit", [qform_only, acdc_header])
def test_a_missing_voxel_size_names_the_header(tmp_path, edit, axis, value):
    with pytest.raises(InputError, match=rf"header .* pixdim\[{axis}\]"):
        read_scan(with_pixdim(tmp_path / "a.nii", axis, value, edit))


def test_a_true_sform_gives_the_size_that_pixdim_lacks(tmp_path):
    scan = read_scan(with_pixdim(tmp_path / "a.nii", 3, 0, None))
    assert_is(scan)
    assert scan.flags == []


@pytest.mark.parametrize(
    ("step", "unit", "description", "interval_s"),
    [
        (0.07, "sec", b"", 0.07),
        (70, "msec", b"", 0.07),
        (0.07, "unknown", b"", 0.07),
        (1, "unknown", b"", None),
        (70, "unknown", b"", None),
        (0.07, "hz", b"", None),
        (1, "sec", b"", None),
        (0, "sec", b"", None),
        (0.003, "sec", b"", None),
        (0.04, "sec", b"TE=1.2;Time=101500.000", None),
    ],
)
def test_a_nifti_time_step_counts_only_if_it_is_a_cines(tmp_path, step, unit, description, interval_s):
    def edit(header):
        header.set_xyzt_units("mm", unit)
        header["pixdim"][4], header["descrip"] = step, description

    scan = read_scan(save_nifti(tmp_path / "a.nii", VOXELS, AFFINE, edit))
    assert (scan.frame_interval_s, scan.cycle_s) == pytest.approx((interval_s, interval_s and 12 * interval_s))


@pytest.mark.parametrize("suffix", [".nii.gz", ".nrrd", ".mha", ".mgz", ".PAR", ".hdr"])
def test_no_message_names_the_file(tmp_path, suffix):
    (tmp_path / f"Zzyzx{suffix}").write_bytes(b"Zzyzx" * 200)
    with pytest.raises(InputError) as error:
        read(tmp_path)
    assert "Zzyzx" not in str(error.value)
