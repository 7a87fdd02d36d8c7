"""Folding batch norms into the convolutions before them, for inference."""

from timm.models.resnet import BasicBlock, Bottleneck
from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from unitax.models.base import SegmentationModel


def fold_norms(model: SegmentationModel) -> None:
    """Fold in place, where it is certain that a norm is its convolution's only reader: in ResNets. Ends training."""
    model.eval()
    for backbone in model.backbones:
        blocks = [module for module in backbone.modules() if type(module) in (BasicBlock, Bottleneck)]
        for owner in [backbone, *blocks] if blocks else []:
            for number in "123":
                _fold(owner, f"conv{number}", f"bn{number}")
            shortcut = getattr(owner, "downsample", None)
            if isinstance(shortcut, nn.Sequential):
                _fold(shortcut, str(len(shortcut) - 2), str(len(shortcut) - 1))


def _fold(owner: nn.Module, convolution_name: str, norm_name: str) -> None:
    convolution, norm = getattr(owner, convolution_name, None), getattr(owner, norm_name, None)
    if type(convolution) is nn.Conv2d and type(norm) is nn.BatchNorm2d:
        owner.add_module(convolution_name, fuse_conv_bn_eval(convolution, norm))
        owner.add_module(norm_name, nn.Identity())
