import json
import shutil
import subprocess
import sys
import sysconfig
import zipfile

import numpy as np
import onnxruntime
import pytest
import torch

from custom_components import InputError, bundle_path, load_weights, require_version
from custom_components.io.sharing import export_bundle
from tests.bundles.test_configs import BUNDLES, parse
from tests.support.files import phantom_for, save_nifti
from tests.support.running import AXIAL, ROOT, SAX, SCAR, Result, infer

# Each tool starts as it would in a new process: without the package, and without the bundle on the path.
TOOLS = """
import sys, torch, monai.bundle as tools
root, shape, path = sys.argv[1], list(map(int, sys.argv[2:])), list(sys.path)
files = dict(config_file=f"{root}/configs/inference.json", meta_file=f"{root}/configs/metadata.json", bundle_root=root)
weights = dict(net_id="network_def", ckpt_file=f"{root}/models/model.pt", **files)
for tool in (
    lambda: tools.run(dataset_dir="a.nii", output_dir="out", **files),
    lambda: tools.verify_net_in_out(net_id="network_def", n=2, **files),
    lambda: tools.ckpt_export(filepath="model.ts", **weights),
    lambda: tools.onnx_export(filepath="model.onnx", input_shape=shape, use_trace=True, **weights),
    lambda: torch.save(
        tools.load(root.split("/")[1], bundle_dir="zoo", args_file={"bundle_root": root}).state_dict(), "loaded.pt"
    ),
):
    tool()
    assert root in sys.modules["custom_components"].__file__
    sys.path[:] = path
    sys.modules.pop("custom_components")
    for name in [name for name in sys.modules if name.startswith("custom_components.")]:
        del sys.modules[name]
"""


def without_the_package(code, *arguments, cwd):
    """Run Python with the libraries, but not with the hook that finds an editable install."""
    prelude = f"import sys; sys.path.append({sysconfig.get_path('purelib')!r})\n"
    subprocess.run([sys.executable, "-I", "-S", "-c", prelude + code, *arguments], cwd=cwd, check=True)


@pytest.mark.parametrize("bundle", BUNDLES)
def test_monais_tools_work_on_an_exported_bundle_alone(tmp_path, bundle):
    export_bundle(bundle, tmp_path / "zoo")
    voxels = phantom_for(bundle).image()
    source = save_nifti(tmp_path / "a.nii", voxels, phantom_for(bundle).world_from_voxel)
    part = voxels[:128, :112, slice(6) if bundle in (SAX, SCAR) else 3, 0]
    if bundle == AXIAL:
        part = voxels[32:96, 32:96, :, 0].repeat(4, axis=2)[..., 16:80]
    image = torch.from_numpy(part[None, None] / np.float32(1000))
    without_the_package(TOOLS, f"zoo/{bundle}", *map(str, image.shape), cwd=tmp_path)
    np.testing.assert_array_equal(
        Result(tmp_path / "out").mask(), infer(source, tmp_path / "own", bundle=bundle).mask()
    )
    network = parse(bundle, "inference").get_parsed_content("network_def").eval()
    load_weights(network, bundle_path(bundle) / "models" / "model.pt")
    loaded, shipped = torch.load(tmp_path / "loaded.pt"), torch.load(bundle_path(bundle) / "models" / "model.pt")
    torch.testing.assert_close({name: loaded[name] for name in shipped}, dict(shipped))
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    (from_onnx,) = session.run(None, {session.get_inputs()[0].name: image.numpy()})
    for logits in (torch.jit.load(tmp_path / "model.ts")(image), torch.from_numpy(from_onnx)):
        torch.testing.assert_close(logits, network(image), atol=2e-3, rtol=1e-3)


@pytest.mark.parametrize("bundle", BUNDLES)
def test_an_export_has_what_the_zoo_asks_for(tmp_path, bundle):
    folder = export_bundle(bundle, tmp_path, zipped=True)
    metadata = json.loads((folder / "configs" / "metadata.json").read_text())
    names = zipfile.ZipFile(tmp_path / f"{bundle}_v{metadata['version']}.zip").namelist()
    configs = [f"configs/{path.name}" for path in (bundle_path(bundle) / "configs").iterdir()]
    required = ["LICENSE", "docs/README.md", "docs/data_license.txt", "models/model.pt", *configs]
    assert {f"{bundle}/{name}" for name in required} <= set(names)
    assert (folder / "models" / "model.pt").stat().st_size < 8e6
    keys = "schema monai_version pytorch_version numpy_version required_packages_version task description authors"
    assert {*keys.split(), "copyright"} <= metadata.keys() and metadata["version"] in metadata["changelog"]
    for side, name in (("inputs", "image"), ("outputs", "pred")):
        fields = {"type", "format", "num_channels", "spatial_shape", "dtype", "value_range", "channel_def"}
        assert fields <= metadata["network_data_format"][side][name].keys()
    with pytest.raises(InputError, match="exists"):
        export_bundle(bundle, tmp_path)


def test_a_wheel_holds_every_module_and_bundle(tmp_path):
    source = tmp_path / "source"
    for name in ("custom_components", "bundles"):
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("setup.cfg", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    expected = {p.relative_to(source).as_posix() for p in source.glob("*/**/*") if p.is_file()}
    build = "from setuptools import build_meta; build_meta.build_wheel('..')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    shutil.unpack_archive(next(tmp_path.glob("*.whl")), tmp_path / "site", "zip")
    for name in expected:
        assert (tmp_path / "site" / name.replace("bundles/", "custom_components/bundles/")).is_file(), name
    find = "sys.path.insert(0, 'site'); import custom_components as c; assert 'site' in c.bundle_path('bayeseg').parts"
    without_the_package(find, cwd=tmp_path)


def test_a_bundle_refuses_an_older_copy_of_the_package():
    with pytest.raises(InputError, match="needs custom_components 0.99.0"):  # noqa: RUF043
        require_version("0.99.0")
