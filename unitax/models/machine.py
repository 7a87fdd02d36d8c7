"""Choosing the device and the precision for the machine at hand."""

import re

import torch

from unitax.core.errors import UnitaxError


def choose_device(wanted: str = "auto", index: int = 0) -> torch.device:
    if wanted == "auto":
        wanted = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        device = torch.device(f"cuda:{index}" if wanted == "cuda" else wanted)
    except RuntimeError:
        raise UnitaxError(f"Unknown device '{wanted}'. Use auto, cpu, cuda or cuda:N.") from None
    if device.type == "cuda" and device.index >= torch.cuda.device_count():
        raise UnitaxError(f"There is no {device}: PyTorch sees {torch.cuda.device_count()} GPUs here.")
    if device.type == "cuda":
        _require_kernels(device)
    return device


def _require_kernels(device: torch.device) -> None:
    """Machine code (sm) runs on later GPUs of its own generation, and PTX (compute) on all later ones."""
    major, minor = torch.cuda.get_device_capability(device)
    built = re.findall(r"(sm|compute)_(\d+)(\d)", " ".join(torch.cuda.get_arch_list()))  # none in a build for ROCm
    usable = [
        (int(generation), int(revision)) <= (major, minor) and (kind == "compute" or int(generation) == major)
        for kind, generation, revision in built
    ]
    if built and not any(usable):
        raise UnitaxError(
            f"This build of PyTorch has no kernels for the {torch.cuda.get_device_name(device)} (sm_{major}{minor}), "
            f"only for {', '.join(torch.cuda.get_arch_list())}. Install a build for another CUDA version from "
            "pytorch.org (a V100 needs one for CUDA 12.6), or use --device cpu."
        )


def choose_precision(wanted: str, device: torch.device) -> torch.dtype:
    """Half precision where the hardware computes in it, and never where it would be emulated."""
    if wanted != "auto":
        return getattr(torch, wanted)
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.get_device_capability(device) >= (8, 0) else torch.float16
    return torch.bfloat16 if device.type == "cpu" and torch.cpu._is_avx512_bf16_supported() else torch.float32
