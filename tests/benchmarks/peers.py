"""Other pipelines, rebuilt from MONAI parts. Their weights are random: they serve for timing only."""

import torch
from monai import transforms
from monai.inferers import SliceInferer
from monai.networks.nets import UNet


def zoo_pipeline(files, output_dir):
    """The model zoo's ``ventricular_short_axis_3label``, from 3D files to saved masks."""
    network = UNet(2, 1, 4, (16, 32, 64, 128, 256), (2, 2, 2, 2), num_res_units=2).eval()
    load = transforms.Compose([transforms.LoadImage(ensure_channel_first=True), transforms.ScaleIntensity()])
    inferer = SliceInferer(roi_size=(256, 256), spatial_dim=2)
    save = transforms.Compose(
        [
            transforms.Activations(softmax=True),
            transforms.AsDiscrete(argmax=True),
            transforms.SaveImage(output_dir, output_dtype="uint8", resample=False, print_log=False),
        ]
    )
    with torch.no_grad():
        for file in files:
            save(inferer(load(file)[None], network)[0])
