"""Random histories of one output folder."""

import json
import shutil
import tempfile
from itertools import count
from pathlib import Path
from unittest import mock

import nibabel as nib
import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule

from custom_components import PapillaryMuscles, find_cases
from custom_components.io import files
from custom_components.io.store.folder import OutputFolder
from custom_components.pipeline.cohort import write_cohort
from custom_components.pipeline.recording import Recorder
from tests.support.running import Result, infer
from tests.support.store import TINY, holds_mask, lv_ml, save_other_weights, save_stack

NAMES = st.sampled_from(["a", "A/p", "B/p", "A/q_ED", "A/q_ES", "B/q_ED", "B/q_ES"])
PICTURES = ["Overlay", "Bullseye", "PageImages"]
OF_THE_IMAGE = tuple(column.key for column in PapillaryMuscles.columns)
PICK = st.integers(0, 9)


def rows_by_content(result):
    return {
        json.loads(result.file(name, "record.json").read_text())["input_sha256"]: row
        for name, row in result.rows.items()
    }


def of_the_mask(table):
    """The folder does not know where a renamed or removed case's image is."""
    return [{key: row[key] for key in row if not key.startswith(OF_THE_IMAGE)} for row in table]


class Killed(BaseException):
    pass


class History(RuleBasedStateMachine):
    """``corrections`` maps an input's hash to the labels that must be measured for it; ``made`` holds all ever made."""

    @initialize()
    def start(self):
        self.root, self.numbers = Path(tempfile.mkdtemp()), count(1)
        self.out, self.settings, self.corrections, self.made = Result(self.root / "out"), {}, {}, []
        self.renamed_places = set()
        self.renamed = set()
        for name in ("A/q_ED", "A/q_ES", "b"):
            self.add(name)
        self.correct(0, beside=False)

    def teardown(self):
        shutil.rmtree(self.root)

    def inputs(self):
        return sorted((self.root / "in").rglob("*.nii"))

    def records(self):
        return {
            path.parent.name: json.loads(path.read_text()) for path in sorted(self.out.folder.glob("*/*_record.json"))
        }

    def run(self, source="in", **settings):
        error = infer(self.root / source, self.out.folder, switch_off=PICTURES, **self.settings | settings).error
        assert error is None
        # A manifest's name stays with the file, and with the image when the file moves.
        self.renamed |= {files.digest([path]) for path in self.renamed_places if path.exists()}
        self.renamed_places |= {path for path in self.inputs() if files.digest([path]) in self.renamed}
        self.check()
        if source == "in" and "shards" not in settings:
            self.compare_with_a_fresh_folder(settings.get("manifest"))

    def compare_with_a_fresh_folder(self, manifest):
        """Only a reader's work, the weights and a manifest's names are remembered, and a name that is taken differs."""
        fresh = infer(self.root / "in", self.root / "fresh", manifest=manifest, switch_off=PICTURES, **self.settings)
        ours, theirs = rows_by_content(self.out), rows_by_content(fresh)
        assert theirs.keys() <= ours.keys()
        others = {name for key, row in ours.items() if key not in theirs for name in (row["case"], row["pair"]) if name}
        for key, row in theirs.items():
            if key not in self.renamed and row["case"] not in others | {
                ours[one]["case"] for one in self.renamed & theirs.keys()
            }:
                assert ours[key]["case"] == row["case"]
            halves = [one for one in theirs if one == key or (row["pair"] and theirs[one]["pair"] == row["pair"])]
            if all(ours[one]["mask"] == "model" and ours[one]["weights"] == row["weights"] for one in halves):
                same = row.keys() - {"case", "pair", "message"}
                assert {column: ours[key][column] for column in same} == {column: row[column] for column in same}
                assert not any(ours[key][column] for column in ours[key].keys() - row.keys())
        shutil.rmtree(fresh.folder)

    def check(self):
        records, rows = self.records(), self.out.rows
        digests = [record["input_sha256"] for record in records.values() if record["input_sha256"]]
        assert len(set(digests)) == len(digests) and self.corrections.keys() <= set(digests)
        assert set(rows) == {name for name, record in records.items() if not record["excluded"]}
        for name, row in rows.items():
            mask = self.corrections.get(records[name]["input_sha256"])
            assert (row["mask"] == "corrected") == (mask is not None)
            assert mask is None or float(row["lv_ml"]) == pytest.approx(lv_ml(mask), abs=0.01)
        assert all(holds_mask(self.out.folder, mask) for mask in self.made)
        assert of_the_mask(self.derived_afresh()) == of_the_mask(self.out.table())

    def derived_afresh(self):
        copy = shutil.copytree(self.out.folder, self.root / "copy")
        for path in copy.glob("*/*_record.json"):
            record = json.loads(path.read_text())
            record["result"] |= {"revision": "?", "values": {}}
            path.write_text(json.dumps(record))
        write_cohort(Recorder(OutputFolder(copy)))
        table = Result(copy).table()
        shutil.rmtree(copy)
        return table

    @rule(name=NAMES)
    def add(self, name):
        if not (path := self.root / "in" / f"{name}.nii").exists():
            save_stack(path, next(self.numbers), 4 * name.endswith("ES"))
            self.run()

    @rule(pick=PICK)
    def replace_an_input(self, pick):
        save_stack(self.inputs()[pick % len(self.inputs())], next(self.numbers), pick % 5)
        self.run()

    @rule(picks=st.lists(PICK, min_size=2, max_size=3), listed=st.booleans())
    def swap_inputs(self, picks, listed):
        paths = list(dict.fromkeys(self.inputs()[pick % len(self.inputs())] for pick in picks))
        spare = self.root / "spare"
        for old, new in zip([*paths, spare], [spare, *paths], strict=True):
            old.rename(new)
        rows = [
            f"{case.name},arm{number},{150 + number},70"
            for number, case in enumerate(find_cases(self.root / "in").cases)
        ]
        (self.root / "m.csv").write_text("\n".join(["case,arm,height,weight", *rows]))
        self.run(**{"manifest": self.root / "m.csv"} if listed else {})

    @rule()
    def renumber_inputs(self):
        for number in (3, 2, 1):
            path = self.root / "in" / f"r{number}.nii"
            (path if path.exists() else save_stack(path, next(self.numbers), number)).replace(
                path.with_stem(f"r{number + 1}")
            )
        self.run()

    @rule(pick=PICK, name=NAMES)
    def rename_a_file(self, pick, name):
        if not (target := self.root / "in" / f"{name}.nii").exists():
            target.parent.mkdir(exist_ok=True)
            self.inputs()[pick % len(self.inputs())].rename(target)
            self.run()

    @precondition(lambda self: len(self.inputs()) > 2)
    @rule(pick=PICK)
    def remove_an_input(self, pick):
        self.inputs()[pick % len(self.inputs())].unlink()
        self.run()

    @rule(skipped=PICK, name=st.sampled_from(["S1", "S2", "b"]))
    def rename_and_exclude_by_manifest(self, skipped, name):
        cases = [case.name for case in find_cases(self.root / "in").cases]
        cases.pop(skipped % len(cases))
        gone = {
            name
            for name, record in self.records().items()
            if record["input_sha256"] not in {files.digest([path]) for path in self.inputs()}
        }
        if name not in gone and name not in cases[1:]:
            (self.root / "m.csv").write_text("\n".join(["case,name", f"{cases[0]},{name}", *cases[1:]]))
            self.renamed_places.add(
                next(case.image for case in find_cases(self.root / "in").cases if case.name == cases[0])
            )
            self.run(manifest=self.root / "m.csv")
            assert name in self.out.rows

    @rule(pick=PICK, beside=st.booleans())
    def correct(self, pick, beside):
        made = {name: record for name, record in self.records().items() if self.out.file(name).exists()}
        name = sorted(made)[pick % len(made)]
        if made[name]["input_sha256"] not in self.corrections:
            mask = self.out.mask(name).copy()
            mask[:, :, 1], mask[0, next(self.numbers), 0] = 0, 3
            nib.save(
                nib.Nifti1Image(mask, TINY.world_from_voxel), self.out.file(name, "seg.nii" if beside else "seg.nii.gz")
            )
            self.corrections[made[name]["input_sha256"]] = mask
            self.made.append(mask)
            self.run(self.inputs()[-1])

    @rule(shard=st.integers(0, 1))
    def run_one_shard_of_a_grown_cohort(self, shard):
        save_stack(self.root / "in" / f"n{(number := next(self.numbers))}.nii", number)
        self.run(shards=2, shard=shard)

    @rule(refresh=st.booleans())
    def change_weights(self, refresh):
        self.settings = {} if self.settings else {"weights": save_other_weights(self.root / "w.pt")}
        self.run(refresh=refresh)

    @rule(pick=PICK)
    def overwrite_one(self, pick):
        path = self.inputs()[pick % len(self.inputs())]
        self.corrections.pop(files.digest([path]), None)
        self.run(path, overwrite=True)

    @rule(writes=st.integers(0, 14))
    def interrupt_a_refresh(self, writes):
        replace, done = files.os.replace, count()

        def killed(source, target):
            if next(done) >= writes:
                raise Killed
            replace(source, target)

        self.settings = {} if self.settings else {"weights": save_other_weights(self.root / "w.pt")}
        with mock.patch.object(files.os, "replace", killed), pytest.raises(Killed):
            infer(self.root / "in", self.out.folder, refresh=True, **self.settings)
            raise Killed
        self.run()


TestHistory = History.TestCase
# Shrinking a failure would take five minutes, and twelve steps can be read as they are.
TestHistory.settings = settings(max_examples=6, stateful_step_count=12, phases=[Phase.generate])
