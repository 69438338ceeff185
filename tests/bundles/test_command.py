import logging
import random
import shutil
import statistics
import subprocess
import sys
import sysconfig
from configparser import ConfigParser

import nibabel as nib
import numpy as np
import pytest
import torch
from monai.transforms import LoadImage
from pydicom.uid import generate_uid

from custom_components import InputError, Segmenter, analyse
from custom_components.io.studies import cases
from tests.support.command import segment
from tests.support.dicom import classic, save_dicom
from tests.support.files import AXIAL_STILL, BEATING, STILL, CachedPhantom, save_acdc, save_nifti
from tests.support.running import AXIAL, ROOT, SAX, SCAR, Result, infer
from tests.support.store import correct, everything_in

LATE = {"ScanningSequence": ["GR", "IR"], "InversionTime": 280, "TriggerTime": 600}
SHORT = CachedPhantom(shape=(96, 84, 10), spacing_mm=(1.9, 1.9, 10), frames=5)


def save_study(folder, number, *, axial=True):
    ids = {"PatientID": f"P{number}", "StudyInstanceUID": generate_uid(), "PatientSize": 1.8, "PatientWeight": 80}
    image, affine, across = SHORT.image() + number, SHORT.world_from_voxel, SHORT.axial()
    images = classic(image[:, :, :1], affine[:, [0, 2, 1, 3]], 2, **ids) + classic(image, affine, 5, **ids)
    images += classic(image[..., :1], affine, 9, **ids, **LATE)
    if axial:
        images += classic(across.image()[:, :, 3:-3] + number, across.world_from_voxel, 4, **ids)
    return save_dicom(folder, images)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Run the wheel's ``cardiac-mr`` as its script would, where the checkout cannot be imported."""
    folder = tmp_path_factory.mktemp("wheel")
    for name in ("custom_components", "bundles"):
        shutil.copytree(ROOT / name, folder / "source" / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("setup.cfg", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, folder / "source")
    build = "from setuptools import build_meta; build_meta.build_wheel('..')"
    subprocess.run([sys.executable, "-c", build], cwd=folder / "source", check=True, capture_output=True)
    shutil.unpack_archive(next(folder.glob("*.whl")), folder / "site", "zip")
    points = ConfigParser()
    points.read(next(folder.glob("site/*.dist-info/entry_points.txt")))
    module, function = points["console_scripts"]["cardiac-mr"].split(":")
    paths = [str(folder / "site"), sysconfig.get_path("purelib")]
    code = f"import sys; sys.path += {paths!r}; from {module} import {function}; sys.exit({function}())"
    return [sys.executable, "-I", "-S", "-c", code]


def test_a_mixed_export_of_two_patients_needs_one_command_of_the_wheel(tmp_path, wheel):
    for number, name in enumerate(("a", "b")):
        save_study(tmp_path / "2024_01" / name, number)
    done = subprocess.run(
        [*wheel, "segment", "2024_01", "1e3"], cwd=tmp_path, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    assert (
        len(done.stdout.splitlines()) < 8 and "report.html" in done.stdout and "INFO" not in done.stdout + done.stderr
    )
    result = Result(tmp_path / "1e3")
    rows, bundles = {row["subject"]: row for row in result.table("subjects.csv")}, {"": SAX, "_axial": AXIAL}
    expected = {name + suffix: bundle for name in "ab" for suffix, bundle in (bundles | {"_lge": SCAR}).items()}
    assert {name: row["bundle"] for name, row in rows.items()} == expected
    assert all(name in (result.folder / "report.html").read_text() for name in expected)
    cine = rows["a"]
    assert cine["heart_rate_bpm"] == "67" and float(cine["lv_gcs_pct"]) < -15 and cine["sides_from"] == "header"
    assert float(cine["lv_co_l_min_m2"]) == pytest.approx(float(cine["lv_sv_ml"]) / 0.9 * 0.06 / 2, abs=0.02)
    assert [float(line["time_ms"]) for line in result.table(result.file("a", "volumes.csv"))] == [0, 180, 360, 540, 720]
    assert rows["a_lge"]["lv_wall_max_mm"] and not rows["a_axial"]["lv_wall_max_mm"] and rows["a_axial"]["lv_ef_pct"]


def test_the_anatomy_decides_once_and_the_headers_are_searched_once(tmp_path, monkeypatch):
    save_nifti(tmp_path / "in" / "one.nii", AXIAL_STILL.image(), AXIAL_STILL.world_from_voxel)
    save_nifti(tmp_path / "in" / "two.nii", STILL.image(), np.diag([*STILL.spacing_mm, 1]))
    save_nifti(tmp_path / "in" / "three.nii", -STILL.image(), STILL.world_from_voxel)
    save_nifti(tmp_path / "in" / "four_LGE.nii", STILL.image() + 1, STILL.world_from_voxel)
    searches, search = [], cases.search
    monkeypatch.setattr(cases, "search", lambda *arguments: searches.append(1) or search(*arguments))
    result = segment(tmp_path / "in", tmp_path / "out")
    expected = {"one": AXIAL, "two": SAX, "three": "bayeseg", "four_LGE": SCAR}
    assert {name: row["bundle"] for name, row in result.rows.items()} == expected and len(searches) == 1
    before = everything_in(result.folder)
    segment(tmp_path / "in", tmp_path / "out")
    assert everything_in(result.folder) == before


def test_a_case_stays_with_the_bundle_that_made_it(tmp_path):
    source = save_nifti(tmp_path / "a.nii", STILL.image(), STILL.world_from_voxel)
    assert segment(source, tmp_path / "out", "--bundle", "bayeseg").row["bundle"] == "bayeseg"
    assert segment(source, tmp_path / "out").row["bundle"] == "bayeseg"
    with pytest.raises(InputError, match="the bundle bayeseg"):
        segment(source, tmp_path / "out", f"--bundle={SAX}")
    assert segment(source, tmp_path / "out", "--bundle", SAX, "--refresh", "true").row["bundle"] == SAX


def test_settings_reach_the_configs_as_in_monais_command(tmp_path):
    source = save_nifti(tmp_path / "a.nii", STILL.image(), STILL.world_from_voxel)
    own = segment(source, tmp_path / "own", "--mirrors", 1, "--tilts", 2, f"--{SAX}.inferer#margin_mm", 30)
    infer(source, tmp_path / "monai", mirrors=1, margin_mm=30)
    for table in ("results.csv", "subjects.csv"):
        assert own.table(table) == Result(tmp_path / "monai").table(table)
    assert own.table() != segment(source, tmp_path / "plain").table()


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        (["--mirors", "1"], "Did you mean mirrors"),
        (["--bundle", "sax"], "no bundle sax"),
        (["--other.mirrors", "1"], "names no bundle"),
        (["--group_by", "diagnosis"], "columns to group by"),
        (["--output_dir", "x"], "as an argument"),
        (["--config_file", "absent.json"], "no config file"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_written(tmp_path, settings, words):
    source = save_nifti(tmp_path / "a.nii", STILL.image(), STILL.world_from_voxel)
    with pytest.raises(InputError, match=words):
        segment(source, tmp_path / "out", *settings)
    assert not (tmp_path / "out").exists()


def test_a_dry_run_names_the_bundles_and_writes_nothing(tmp_path, caplog):
    save_study(tmp_path / "in" / "a", 0, axial=False)
    with caplog.at_level(logging.INFO):
        segment(tmp_path / "in", tmp_path / "out", "--dry_run")
    assert "a_lge: lge_scar" in caplog.text and "long-axis" in caplog.text and not (tmp_path / "out").exists()


def test_shards_fill_one_table(tmp_path):
    source = save_acdc(tmp_path / "in", 1)
    statuses = [
        segment(source, tmp_path / "out", "--shards", 2, "--shard", shard).table("subjects.csv") for shard in (0, 1)
    ]
    assert statuses[0][0]["status"] == "missing" and float(statuses[1][0]["lv_ef_pct"]) > 40


def test_subjects_and_groups_of_pairs(tmp_path):
    source = save_acdc(tmp_path / "in", 5)
    (source / "patient005" / "patient005_frame09.nii.gz").write_bytes(b"damaged")
    with pytest.raises(InputError, match="1 of 10 cases failed"):
        segment(source, tmp_path / "out")
    result = Result(tmp_path / "out")
    subjects, rows = {row["subject"]: row for row in result.table("subjects.csv")}, result.rows
    assert list(subjects) == [f"patient00{number}" for number in range(1, 6)]
    failed, first = subjects["patient005"], subjects["patient001"]
    assert failed["status"] == "failed" and "patient005_frame09: " in failed["message"] and not failed["lv_ml"]
    assert first["group"] == "DCM" and first["lv_ef_pct"] == f"{float(rows['patient001_frame09']['lv_ef_pct']):.1f}"
    assert first["status"] == "ok" and "no heart rate" in first["message"] and not first["heart_rate_bpm"]
    volumes_ml = [float(subjects[f"patient00{number}"]["lv_edv_ml"]) for number in (1, 3)]
    (line,) = (one for one in result.table("groups.csv") if (one["group"], one["measure"]) == ("DCM", "lv_edv_ml"))
    assert [float(line[key]) for key in ("n", "mean", "sd", "min")] == pytest.approx(
        [2, statistics.mean(volumes_ml), statistics.stdev(volumes_ml), min(volumes_ml)], abs=0.051
    )

    def apical_septum(case):
        return result.table(result.file(case, "segments.csv"))[13]

    ed, es = apical_septum("patient001_frame01"), apical_septum("patient001_frame09")
    assert (ed["phase"], es["phase"]) == ("ED", "ES") and ed["thickening_pct"] == es["thickening_pct"] != ""
    picture = result.file("patient001_frame01", "bullseye.png").read_bytes()
    correct(result.file("patient001_frame09"), np.s_[:, :, 6])
    after = segment(source / "patient001", tmp_path / "out").table("subjects.csv")[0]
    assert (after["status"], after["mask"]) == ("check", "corrected")
    assert result.file("patient001_frame01", "bullseye.png").read_bytes() != picture


def test_any_column_of_the_manifest_groups_and_the_choice_lasts(tmp_path):
    for number in range(3):
        save_nifti(tmp_path / "in" / f"s{number}.nii", STILL.image() + number, STILL.world_from_voxel)
    (tmp_path / "list.csv").write_text("case,site,age\ns0,=A1,50\ns1,=A1,61\ns2,B,72\n")
    result = segment(tmp_path / "in", tmp_path / "out", "--manifest", tmp_path / "list.csv")
    assert [row["age"] for row in result.table("subjects.csv")] == ["50", "61", "72"]
    assert not (result.folder / "groups.csv").exists()
    for settings in (["--group_by", "site"], []):
        lines = segment(tmp_path / "in", tmp_path / "out", "--manifest", tmp_path / "list.csv", *settings).table(
            "groups.csv"
        )
        assert {line["site"]: line["n"] for line in lines if line["measure"] == "lv_ml"} == {"'=A1": "2", "B": "1"}


def global_state():
    loggers = [logging.root, logging.getLogger("monai.bundle.workflows")]
    return (
        (list(sys.path), sys.excepthook, torch.get_num_threads(), torch.is_grad_enabled()),
        (torch.get_rng_state().tolist(), np.random.get_state()[1].tolist(), random.getstate()),
        [(logger.level, logger.disabled, list(logger.handlers)) for logger in loggers],
    )


def test_analyse_gives_the_commands_numbers_and_leaves_no_trace(tmp_path, monkeypatch, capsys):
    save_study(tmp_path / "in" / "<b>", 0, axial=False)
    monkeypatch.chdir(tmp_path)
    files, state = sorted(tmp_path.rglob("*")), global_state()
    found = analyse(tmp_path / "in")
    page = found._repr_html_()
    assert (sorted(tmp_path.rglob("*")), global_state()) == (files, state) and capsys.readouterr() == ("", "")
    assert page.count("data:image/png") == 4 and "<b>" not in page and "LV EF" in repr(found)
    result = segment(tmp_path / "in", tmp_path / "out")
    assert [one.values["bundle"] for one in found] == [SAX, SCAR]
    np.testing.assert_array_equal(found.mask, result.mask(found.name))
    for key in ("lv_ef_pct", "lv_gcs_pct", "lv_co_l_min_m2", "lv_wall_max_mm", "confidence"):
        assert found.values[key] == pytest.approx(float(result.rows[found.name][key]), abs=1e-4)


def test_analyse_takes_images_in_memory(tmp_path):
    image, affine = BEATING.image()[..., ::2], BEATING.world_from_voxel
    path = save_nifti(tmp_path / "a.nii", image, affine)
    expected = analyse(path)
    loaded = [nib.load(path), LoadImage()(path), LoadImage(ensure_channel_first=True)(path)]
    for found in (*map(analyse, loaded), analyse(image, affine=affine)):
        assert np.mean(found.mask == expected.mask) > 0.9999
        assert found.values["lv_edv_ml"] == pytest.approx(expected.values["lv_edv_ml"], rel=1e-3)
    np.testing.assert_array_equal(image, BEATING.image()[..., ::2])
    with pytest.raises(InputError, match="Give affine"):
        analyse(image)
    blank = analyse(np.random.default_rng(0).normal(size=(64, 64, 5)), affine=affine)
    assert blank.status == "check" and blank.flags and blank.values["lv_ef_pct"] is None


def test_analyse_joins_pairs_and_asks_which_subject(tmp_path):
    found = analyse(save_acdc(tmp_path, 2))
    assert [row["group"] for row in found.table] == ["DCM", "NOR"]
    assert found["patient001"].mask.shape[3] == 2 and found["patient001"].values["lv_gcs_pct"] < -15
    with pytest.raises(InputError, match="several subjects"):
        _ = found.mask


def test_analyse_routes_a_cine_by_its_first_frame_and_segments_it_once(monkeypatch):
    frames, segment_scan = [], Segmenter.__call__

    def counted(self, item, scan):
        frames.append(scan.voxels.shape[3])
        return segment_scan(self, item, scan)

    monkeypatch.setattr(Segmenter, "__call__", counted)
    result = analyse(AXIAL_STILL.image().repeat(3, axis=3), affine=AXIAL_STILL.world_from_voxel)
    assert result.values["bundle"] == AXIAL and frames == [1, 1, 3]
