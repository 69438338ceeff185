"""What users wrote for release 0.3.0, or copied from it. ``release_0_3/`` holds its short-axis configs."""

import json
import shutil

import numpy as np
import pytest
import torch
from monai.networks.nets import UNet

from custom_components import InputError, analyse, bundle_path
from custom_components.cli.main import run
from tests.bundles.test_imported_masks import command, summary_of
from tests.support.command import segment
from tests.support.files import save_nifti
from tests.support.running import ROOT, SAX, SCAR
from tests.support.running import run as run_configs
from tests.support.store import TINY

IOU = {"_target_": "MeanIoUHandler", "output_transform": "$monai.handlers.from_engine(['pred', 'label'])"}
OVERLAY = {
    "switch_off": ["MissingBase", "Overlay"],
    "+preprocessing#transforms": [{"_target_": "Spacingd", "keys": "image", "pixdim": [1.5, 1.5, -1]}],
    "evaluator#key_val_metric": {"iou": IOU},
    "+handlers": [{"_target_": "MetricsSaver", "save_dir": "$@output_dir + '/stock'", "metrics": "*"}],
}
OWN_CHECK = """
from custom_components import Check, Doubt, doubt_at

class Mine(Check):
    first = True

    def of_case(self, case):
        return [Doubt("First."), doubt_at(case, "Then {place}.", [0])]
"""


@pytest.fixture
def copy(tmp_path):
    shutil.copytree(ROOT / "tests" / "bundles" / "release_0_3", tmp_path / "mine" / "configs")
    shutil.copytree(bundle_path(SAX) / "models", tmp_path / "mine" / "models")
    shutil.copy(bundle_path(SAX) / "configs" / "metadata.json", tmp_path / "mine" / "configs")
    return tmp_path / "mine"


@pytest.fixture
def data(tmp_path):
    save_nifti(tmp_path / "in" / "a_label.nii", TINY.mask()[..., 0], TINY.world_from_voxel)
    return save_nifti(tmp_path / "in" / "a.nii", TINY.image()[..., 0], TINY.world_from_voxel).parent


def test_a_copied_bundle_segments_with_its_own_settings(tmp_path, copy, data):
    file = copy / "configs" / "inference.json"
    file.write_text(file.read_text().replace('"spacing_mm": 1.5', '"spacing_mm": 2'))
    old, new = segment(data, tmp_path / "old", "--bundle", copy), segment(data, tmp_path / "new", "--spacing_mm", 2)
    np.testing.assert_array_equal(old.mask(), new.mask())
    assert old.row.items() <= new.row.items()
    assert analyse(data, bundle=copy).values["lv_ml"] != analyse(data).values["lv_ml"]


@pytest.mark.parametrize("copied", [False, True])
def test_an_overlay_works_whole(tmp_path, copy, data, copied):
    (overlay := tmp_path / "mine.json").write_text(json.dumps(OVERLAY))
    result = command("evaluate", data, tmp_path / "out", bundle=copy if copied else SAX, config_file=overlay)
    assert summary_of(result)["source"]["mean_dice"] > 0.7 and not result.file(suffix="overlay.png").exists()
    assert "Spacingd" in result.file(suffix="record.json").read_text()
    assert (result.folder / "stock" / "metrics.csv").read_text().startswith("iou,0.")


def test_another_network_with_its_weights_and_a_check_of_ones_own(tmp_path, copy, data, monkeypatch):
    sizes = {"spatial_dims": 2, "in_channels": 1, "out_channels": 4, "channels": [2, 2], "strides": [2]}
    weights = {name: 0 * tensor for name, tensor in UNet(**sizes).state_dict().items()}
    weights["model.2.conv.bias"][3] = 1
    torch.save(weights, tmp_path / "all_lv.pt")
    (tmp_path / "old_checks.py").write_text(OWN_CHECK)
    monkeypatch.syspath_prepend(tmp_path)
    overlay = {"network_def": {"_target_": "UNet", **sizes}, "+checks": [{"_target_": "old_checks.Mine"}]}
    (file := tmp_path / "mine.json").write_text(json.dumps(overlay | {"switch_off": ["NoHeart"]}))
    for number, bundle in enumerate((SAX, copy)):
        own = ("--bundle", bundle, "--config_file", file, "--weights", tmp_path / "all_lv.pt")
        result = segment(data, tmp_path / f"out{number}", *own)
        assert np.mean(result.mask() == 3) > 0.9 and "First. Then slice" in result.row["message"]


def test_the_scar_bundle_answers_to_its_former_name(data):
    result = analyse(data, bundle="bayeseg_scar", **{"bayeseg_scar.mirrors": 0})
    record = next(iter(result)).subject.rows[0].record
    assert (record.bundle, record.settings["mirrors"]) == (SCAR, 0)


def test_what_cannot_work_gives_the_step_to_take(tmp_path, copy, data):
    for words in (["export", copy, tmp_path / "zoo"], ["finetune", data, tmp_path / "ours", "--bundle", copy]):
        with pytest.raises(InputError, match="Copy the folder that `cardiac-mr path NAME` prints"):
            run(list(map(str, words)))
    error = run_configs(SAX, copy / "configs" / "inference", dataset_dir=data, output_dir=tmp_path / "out")
    assert "cardiac-mr segment IN OUT --bundle FOLDER" in error
    (scar := tmp_path / "scar.json").write_text('{"pipeline": "$@components.CasePipeline(@segmenter, @recorder)"}')
    with pytest.raises(InputError, match=f"use --bundle {SCAR}"):
        segment(data, tmp_path / "out", "--bundle", "bayeseg", "--config_file", scar)


def test_a_folder_whose_name_looks_like_a_reference_is_a_folder(tmp_path, data, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data.rename("@scans")
    run(["segment", "@scans", "$out"])
    assert (tmp_path / "$out" / "results.csv").exists()
