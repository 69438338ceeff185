"""What each shipped weight file gives on the phantom. ``make pins`` rewrites ``pins.json`` after an intended change."""

import json
from pathlib import Path

import numpy as np

from custom_components import LifelikePhantom, analyse
from custom_components.io.sharing import bundle_names
from tests.support.files import STILL, enhanced
from tests.support.running import AXIAL, SAX, SCAR

PINS = Path(__file__).with_name("pins.json")


def output_of(bundle, precision="float32", **settings):
    """Give the confidence and, for each class, its voxels in each slice and its centre in voxels.

    The precision is fixed, since by default it depends on whether the CPU has bfloat16.
    """
    heart = LifelikePhantom(shape=(128, 120, 11), frames=6 if bundle == SAX else 1)
    heart = {AXIAL: heart.axial(), SCAR: STILL}.get(bundle, heart)
    image = enhanced()[0] if bundle == SCAR else heart.image()
    result = analyse(image, affine=heart.world_from_voxel, bundle=bundle, precision=precision, device="cpu", **settings)
    parts = {name: result.mask == value for value, name in enumerate(("rv", "myo", "lv"), 1)}
    parts |= {} if result.scar is None else {"scar": result.scar > 0}
    output = {"confidence": round(result.values["confidence"], 5)}
    for name, part in parts.items():
        frames = part.reshape(*heart.shape, -1)[..., :3:2]
        output[f"{name}_voxels"] = frames.sum(axis=(0, 1)).T.ravel().tolist()
        output[f"{name}_centre"] = np.argwhere(frames)[:, :3].mean(axis=0).round(3).tolist() if frames.any() else []
    return output


if __name__ == "__main__":
    pins = {f"{bundle} {key}": value for bundle in bundle_names() for key, value in output_of(bundle).items()}
    lines = ",\n".join(f"    {json.dumps(key)}: {json.dumps(value)}" for key, value in pins.items())
    PINS.write_text(f"{{\n{lines}\n}}\n")
