import pytest
import torch
from monai.bundle import ConfigParser

from custom_components import load_weights
from tests.support.files import STILL, enhanced, save_acdc, save_nifti, save_pairs
from tests.support.running import AXIAL, ROOT, SAX, SCAR, configs

STAGES = (
    "scar",
    *(f"{name}_{n + 1}" for name, count in (("sax", 3), ("bayeseg", 5), ("task", 3)) for n in range(count)),
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    data = tmp_path_factory.mktemp("recipes") / "data"
    save_acdc(data / "acdc", 5)
    save_pairs(data / "axial", 2)
    cine = STILL.image(), STILL.mask()
    for cohort, (image, labels) in {"chla": cine, "sunnybrook_slices": cine, "emidec": enhanced()}.items():
        save_nifti(data / cohort / "a.nii", image[::2, ::2] + len(cohort), STILL.world_from_voxel)
        labels = labels * (labels != 1) if cohort == "emidec" else labels
        save_nifti(data / cohort / "a_label.nii", labels[::2, ::2], STILL.world_from_voxel)
        (data / cohort / "cases.csv").write_text(f"image,label,split,patient\na.nii,a_label.nii,training,{cohort}\n")
    return data.parent


def make(bundle, folder):
    parser = ConfigParser()
    parser.read_config(ROOT / "bundles" / "recipes.json")
    quick = {"epochs": 1, "batch_size": 50, "crop_size": 32, "spacing_mm": 5.0}
    parser.update({f"{stage}#settings": quick for stage in STAGES})
    parser.update({"localiser#settings": {"epochs": 1, "repeats": 1, "batch_size": 2}})
    parser.update({"dataset_dir": str(folder / "data"), "output_dir": str(folder)})
    return parser.get_parsed_content(bundle)


@pytest.mark.parametrize("bundle", [SAX, "bayeseg", SCAR, AXIAL])
def test_a_recipe_gives_new_weights_that_fit_its_bundle(folder, bundle):
    parser = ConfigParser()
    parser.read_config(configs(bundle, "inference"))
    load_weights(network := parser.get_parsed_content("network_def"), make(bundle, folder))
    shipped = torch.load(ROOT / "bundles" / bundle / "models" / "model.pt")
    kernels = [name for name, tensor in shipped.items() if tensor.ndim > 2 and tensor.numel() > 5000]
    alike = (torch.cosine_similarity(network.state_dict()[n].flatten(), shipped[n].flatten(), 0) for n in kernels)
    assert max(alike) < 0.2, "A stage began from shipped weights."


def test_finished_stages_are_passed_over_and_the_last_two_are_averaged(folder):
    make(SAX, folder)
    files = [folder / stage / "model_final.pt" for stage in ("sax_2", "sax_3")]
    times = [file.stat().st_mtime_ns for file in files]
    mean, second, third = (torch.load(file)["head.weight"] for file in (make(SAX, folder), *files))
    assert [file.stat().st_mtime_ns for file in files] == times and not second.equal(third)
    torch.testing.assert_close(mean, (second + third) / 2)
