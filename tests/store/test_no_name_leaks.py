"""A name is planted wherever an input can hold one. Once a manifest has renamed the cases, nothing written holds it."""

import gzip
import json
import random
import shutil

import nibabel as nib
import pytest

from custom_components import find_cases
from custom_components.io.files import digest
from custom_components.review.session import ReviewSession
from tests.review.sessions import take_out
from tests.store.test_format_1 import STORED
from tests.support.command import segment
from tests.support.dicom import classic, save_dicom
from tests.support.files import save_itk, save_nifti
from tests.support.running import Result
from tests.support.store import TINY, correct, save_stack

NAME = "Qwabix"


def names_in(folder):
    """List the files whose path or content, unpacked, holds the name."""
    contents = {path: path.read_bytes() if path.is_file() else b"" for path in folder.rglob("*")}
    return [
        str(path)
        for path, content in contents.items()
        if NAME.lower().encode()
        in (bytes(path.relative_to(folder)) + (gzip.decompress(content) if path.suffix == ".gz" else content)).lower()
    ]


def save_zipped_study(archive):
    folder, image, affine = archive.with_name("unzipped"), TINY.image()[..., ::2], TINY.world_from_voxel
    named = {"PatientName": NAME, "PatientID": NAME, "SeriesDescription": NAME, "Manufacturer": NAME}
    save_dicom(folder / f"{NAME}_19500101" / "Se1", classic(image, affine, 5, **named))
    save_dicom(
        folder / f"{NAME}_19500101" / f"Se2_{NAME}", classic(image[:, :, :1], affine[:, [0, 2, 1, 3]], 2, **named)
    )
    (folder / f"{NAME}_19500101" / f"{NAME}.txt").write_text(NAME)
    shutil.make_archive(archive.with_suffix(""), "zip", folder)
    shutil.rmtree(folder)


class History:
    def __init__(self, root, seed):
        self.root, self.source, self.random = root, root / f"{NAME}_export", random.Random(seed)
        self.result = Result(root / "out")
        for number, name in enumerate((f"{NAME}_ED", f"{NAME}_ES", f"{NAME}/scan", f"{NAME}_lge")):
            image = nib.load(save_stack(self.source / f"{name}.nii", number, 4 * (number == 1)), mmap=False)
            image.header["descrip"] = image.header["aux_file"] = NAME
            nib.save(nib.Nifti1Image(image.get_fdata(), image.affine, image.header), image.get_filename())
        (self.source / NAME / f"{NAME}.pdf").touch()
        save_zipped_study(self.source / f"{NAME}_study.zip")

    def run(self, *settings):
        segment(self.source, self.result.folder, "--switch_off", "Bullseye", *settings)

    def rename(self):
        rows = [f"{case.name},S{number}" for number, case in enumerate(find_cases(self.source, view="all").cases)]
        (self.root / f"{NAME}.csv").write_text("\n".join(["case,name", *rows, f"{NAME}_later,S9"]))
        self.run("--manifest", self.root / f"{NAME}.csv")

    def correct_in_a_viewer(self):
        case = self.random.choice([name for name, row in self.result.rows.items() if row["frames"] == "1"])
        mask = correct(self.result.file(case), target=self.root / "scratch.nii")
        save_itk(self.result.folder / case / f"{NAME}.seg.nrrd", mask[..., None], TINY.world_from_voxel)
        self.run()

    def overwrite(self):
        self.run("--overwrite")

    def move(self):
        self.source = self.source.rename(self.source.with_name(self.source.name + "x"))
        self.run()

    def swap(self):
        first, second = self.random.sample(sorted(self.source.rglob("*.nii")), 2)
        spare = first.rename(self.root / "spare")
        second.rename(first), spare.rename(second)
        self.run()

    def replace(self):
        save_stack(self.random.choice(sorted(self.source.rglob("*.nii"))), self.random.randrange(10, 999))
        self.run()

    def review(self):
        session = ReviewSession(self.result.folder)
        session.locator.search(self.source)
        case = self.random.choice([name for name, row in self.result.rows.items() if row["lv_ml"]])
        take_out(session, case, z=self.random.randrange(3, 6), ventricle="rv")
        session.tables.flush()


@pytest.mark.parametrize("seed", range(4))
def test_no_history_with_a_renaming_leaves_the_name(tmp_path, seed):
    history = History(tmp_path, seed)
    history.run()
    steps = [history.overwrite, history.move, history.swap, history.replace, history.review]
    for step in [history.correct_in_a_viewer, *history.random.sample(steps, 2)]:
        step()
    assert names_in(history.result.folder)
    for step in [history.rename, history.run, *history.random.sample(steps, 3)]:
        step()
        assert names_in(history.result.folder) == [], step.__name__


def test_what_can_be_sent_names_no_folder_inside_an_input(tmp_path):
    save_zipped_study(tmp_path / "S01.zip")
    result = segment(tmp_path / "S01.zip", tmp_path / "out")
    assert "a long-axis view" in (result.folder / "report.html").read_text() and names_in(result.folder) == []


def test_a_case_that_was_renamed_before_records_said_so_stays_renamed(tmp_path):
    stored = json.loads((STORED / "p_ED_record.json").read_text())
    source, result = save_stack(tmp_path / "in" / f"{NAME}.nii"), Result(tmp_path / "out")
    save_nifti(result.file("S01"), TINY.mask()[..., :1], TINY.world_from_voxel)
    stored |= {"input_sha256": digest([source]), "row": stored["row"] | {"pair": None}}
    result.file("S01", "record.json").write_text(json.dumps(stored))
    for folder in ("in", "moved"):
        source = source.parent.rename(tmp_path / folder) / source.name
        assert list(segment(source.parent, result.folder).rows) == ["S01"] and names_in(result.folder) == []
