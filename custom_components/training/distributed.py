"""Training in several processes under ``torchrun``."""

import os

import torch
from torch import distributed


def join_process_group() -> torch.device:
    """Join the other processes, over NCCL if there are GPUs and torch has it, else gloo. Gives this one's device."""
    on_gpu = torch.cuda.is_available()
    device = torch.device("cuda", int(os.environ["LOCAL_RANK"])) if on_gpu else torch.device("cpu")
    if on_gpu:
        torch.cuda.set_device(device)
    if not distributed.is_initialized():
        distributed.init_process_group("nccl" if on_gpu and distributed.is_nccl_available() else "gloo")
    return device
