"""Random histories of one output folder."""

import json
import shutil
import tempfile
from itertools import count
from pathlib import Path
from unittest import mock

import nibabel as nib
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule

from custom_components import OutputFolder, Recorder, find_cases
from custom_components.io import files
from custom_components.pipeline.cohort import write_cohort
from tests.support.cases import analysis
from tests.support.running import Result, infer
from tests.support.store import TINY, holds_mask, lv_ml, save_other_weights, save_stack

NAMES = st.sampled_from(["a", "A/p", "B/p", "A/q_ED", "A/q_ES", "B/q_ED", "B/q_ES"])
PICK = st.integers(0, 9)


class Killed(BaseException):
    pass


class History(RuleBasedStateMachine):
    """``corrections`` maps an input's hash to the labels that must be measured for it; ``made`` holds all ever made."""

    @initialize()
    def start(self):
        self.root, self.numbers = Path(tempfile.mkdtemp()), count(1)
        self.out, self.settings, self.corrections, self.made = Result(self.root / "out"), {}, {}, []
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
        error = infer(self.root / source, self.out.folder, **self.settings | settings).error
        assert error is None
        if "shards" not in settings and "manifest" not in settings and source == "in":
            present = {files.digest([path]) for path in self.inputs()}
            assert present <= {record["input_sha256"] for record in self.records().values()}
        self.check()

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
        assert self.derived_afresh() == self.out.table()

    def derived_afresh(self):
        copy = shutil.copytree(self.out.folder, self.root / "copy")
        for path in copy.glob("*/*_record.json"):
            record = json.loads(path.read_text())
            record["result"] |= {"revision": "?", "values": {}}
            path.write_text(json.dumps(record))
        write_cohort(Recorder(OutputFolder(copy), analysis()))
        table = Result(copy).table()
        shutil.rmtree(copy)
        return table

    @rule(name=NAMES)
    def add(self, name):
        if not (path := self.root / "in" / f"{name}.nii").exists() and not self.was_used(path):
            save_stack(path, next(self.numbers), 4 * name.endswith("ES"))
            self.run()

    def was_used(self, path):
        """Other content at a known case's place is refused, which other tests cover."""
        used = self.__dict__.setdefault("used", set())
        return path in used or used.add(path)

    @rule(pick=PICK, name=NAMES)
    def rename_a_file(self, pick, name):
        if not self.was_used(target := self.root / "in" / f"{name}.nii"):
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
        cases = [case["case"] for case in find_cases(self.root / "in").cases]
        cases.pop(skipped % len(cases))
        gone = {
            name
            for name, record in self.records().items()
            if record["input_sha256"] not in {files.digest([path]) for path in self.inputs()}
        }
        if name not in gone and name not in cases[1:]:
            (self.root / "m.csv").write_text("\n".join(["case,name", f"{cases[0]},{name}", *cases[1:]]))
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
TestHistory.settings = settings(max_examples=6, stateful_step_count=12)
