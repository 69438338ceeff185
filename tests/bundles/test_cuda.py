import subprocess
import sys

import pytest
import torch
from ignite.engine import Events
from monai.bundle import ConfigParser

from custom_components import TrainingCheckpoints
from tests.bundles.test_training import QUICK, logged, train
from tests.support.files import AXIAL_STILL, STILL, overlap, save_acdc, save_nifti, save_pairs
from tests.support.running import AXIAL, ROOT, SAX, SCAR, configs, infer, run

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="There is no CUDA device.")


@pytest.fixture(scope="module")
def acdc(tmp_path_factory):
    return save_acdc(tmp_path_factory.mktemp("acdc"), 3)


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
@pytest.mark.parametrize("bundle", [SAX, "bayeseg", AXIAL, SCAR])
def test_masks_are_those_of_the_cpu(tmp_path, bundle, precision):
    phantom = AXIAL_STILL if bundle == AXIAL else STILL
    source = save_nifti(tmp_path / "a.nii", phantom.image(), phantom.world_from_voxel)
    on_cpu = infer(source, tmp_path / "cpu", bundle=bundle, device="$torch.device('cpu')", precision="float32")
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    on_gpu = infer(source, tmp_path / "gpu", bundle=bundle, precision=precision)
    assert torch.cuda.max_memory_allocated() > before
    assert overlap(on_gpu.mask(), on_cpu.mask()) > (0.995 if precision == "float32" else 0.98)


@pytest.mark.parametrize("bundle", [SAX, "bayeseg"])
def test_training_learns_and_its_weights_load_on_a_cpu(tmp_path, acdc, bundle):
    easy = {"contrast_prob": 0.1} if bundle == "bayeseg" else {}
    assert train(acdc, tmp_path, bundle=bundle, epochs=30, val_interval=30, **easy) is None
    assert logged(tmp_path)["val_mean_dice"][-1] > 0.6
    assert {tensor.device.type for tensor in torch.load(tmp_path / "model.pt").values()} == {"cpu"}


@pytest.mark.parametrize(
    ("files", "settings"),
    [
        (configs(SAX, "train"), {"crops#blend_prob": 0.5, "crops#vacant_prob": 0.5}),
        (configs(SAX, "train") + configs(AXIAL, "task_network"), {}),
        (configs(SAX, "train", "paper"), {"network_def#width": 2}),
        (configs("bayeseg", "train"), {}),
        (configs(SCAR, "train"), {"label_coding": "acdc"}),
    ],
    ids=["sax", "task network", "paper", "bayeseg", "scar"],
)
def test_no_step_waits_for_the_device(tmp_path, acdc, files, settings):
    parser = ConfigParser()
    parser.read_config(files)
    own = {"dataset_dir": str(acdc), "output_dir": str(tmp_path), "train#handlers": ["%scheduler_handler"]}
    parser.update(QUICK | own | settings | {"epochs": 2} | ({"train#handlers": []} if "paper" in files[-1] else {}))
    trainer = parser.get_parsed_content("train#trainer")
    trainer.add_event_handler(Events.EPOCH_COMPLETED, lambda: torch.cuda.set_sync_debug_mode("error"))
    try:
        trainer.run()
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert trainer.state.output["loss"].isfinite() and trainer.state.batch["image"].is_cuda


def test_a_killed_run_resumes_to_the_same_weights(tmp_path, acdc, monkeypatch):
    train(acdc, tmp_path / "unbroken", epochs=2)
    save = TrainingCheckpoints._save

    def killed_in_second_epoch(self, engine):
        if engine.state.epoch == 2:
            raise KeyboardInterrupt
        save(self, engine)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(TrainingCheckpoints, "_save", killed_in_second_epoch)
        train(acdc, tmp_path / "run", epochs=2)
    assert train(acdc, tmp_path / "run", epochs=2) is None
    resumed, unbroken = (torch.load(tmp_path / name / "model_final.pt") for name in ("run", "unbroken"))
    torch.testing.assert_close(resumed, unbroken, rtol=0, atol=1e-4)


def test_the_localiser_trains(tmp_path):
    data = save_pairs(tmp_path / "in", 3)
    settings = {"repeats": 2, "batch_size": 2, "epochs": 2, "folds": 3, "fold": 2}
    assert run(AXIAL, "train", dataset_dir=data, output_dir=tmp_path / "run", **settings) is None
    assert torch.tensor(logged(tmp_path / "run")["loss"]).isfinite().all()


def test_torchrun_trains_over_nccl(tmp_path, acdc):
    settings = QUICK | {"dataset_dir": acdc, "output_dir": tmp_path, "epochs": 2}
    settings["finalize"] = "$print('over', torch.distributed.get_backend())"
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc_per_node", "gpu", "--master_addr", "127.0.0.1"]
    words = ["--config_file", configs(SAX, "train", "multi_gpu_train")]
    words += [word for key, value in settings.items() for word in (f"--{key}", value)]
    done = subprocess.run(
        [*launch, "-m", "monai.bundle", "run", *map(str, words)], capture_output=True, text=True, cwd=ROOT, check=False
    )
    assert "over nccl" in done.stdout, done.stderr
    assert (tmp_path / "model.pt").exists()
