"""Other pipelines, rebuilt from MONAI parts. Their weights are random: they serve for timing only."""

import torch
from monai import transforms
from monai.inferers import SliceInferer
from monai.networks.nets import DynUNet, UNet


def zoo_pipeline(files, output_dir):
    """The model zoo's ``ventricular_short_axis_3label``, from 3D files to saved masks."""
    _pipeline(UNet(2, 1, 4, (16, 32, 64, 128, 256), (2, 2, 2, 2), num_res_units=2), (256, 256), files, output_dir)


def nnunet_pipeline(files, output_dir):
    """The same with a network and patch of nnU-Net's 2D size for ACDC, with no mirroring and no ensemble."""
    strides = [1, 2, 2, 2, 2, 2]
    network = DynUNet(2, 1, 4, [3] * 6, strides, strides[1:], filters=[32, 64, 128, 256, 512, 512])
    _pipeline(network, (224, 256), files, output_dir)


def _pipeline(network, roi_size, files, output_dir):
    network.eval()
    load = transforms.Compose([transforms.LoadImage(ensure_channel_first=True), transforms.ScaleIntensity()])
    inferer = SliceInferer(roi_size=roi_size, spatial_dim=2)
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
