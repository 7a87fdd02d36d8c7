"""What holds FCN32s back on KITTI: its crops, its short run, an upsampler that keeps the classes apart, or its pool.

python tools/accuracy/fcn32s.py --steps 1500

A step sees about as many pixels in each variant: four crops of 352, or one whole frame.
"""

import itertools
import json
import math
import time
import types

import torch
from experiment import Experiment, arguments, percent
from torch import nn
from torch.nn import functional

import unitax

RATE = 1.5e-3  # as in the recipe fcn-kitti
PRETRAINED_FACTOR = 0.25
VARIANTS = {
    "crops": {},
    "whole-frames": {"crop": None},
    "three-times-as-long": {"length": 3},
    "mixing-upsampler": {"mixing": True},
    "no-pool": {"pool": False},
    "all-three": {"crop": None, "length": 3, "mixing": True},
}


class MixingUpsampler(nn.Module):
    """A full transposed convolution, so that a class can be placed by its neighbours' scores. It starts as `plain`."""

    def __init__(self, plain):
        super().__init__()
        classes, s = len(plain.weight), plain.stride
        self.stride = s
        # Each s x s block of the output mixes four inputs, which makes it a 2x2 convolution and a pixel shuffle.
        kernel = plain.weight.detach().reshape(classes, 2, s, 2, s).flip(1, 3).permute(0, 2, 4, 1, 3)
        self.weight = nn.Parameter(torch.einsum("oyxij,oc->oyxcij", kernel, torch.eye(classes)).flatten(0, 2))

    def forward(self, maps):
        blocks = functional.conv2d(functional.pad(maps, (1, 1, 1, 1), "replicate"), self.weight)
        return functional.pad(functional.pixel_shuffle(blocks, self.stride), [-(self.stride // 2)] * 4)


def train(options, crop=352, length=1, mixing=False, pool=True):
    torch.manual_seed(0)
    samples = unitax.Samples("kitti_ids", crop=crop, scale=(0.85, 1.3), color_jitter=0.2, rare_crops=0.5 if crop else 0)
    model = unitax.create_model("fcn32s", len(samples.space.classes))
    if mixing:
        model.upsample = MixingUpsampler(model.upsample)
    if not pool:
        model.score = types.MethodType(lambda self, stages: self.classifier(stages[3]), model)
    groups = [
        {"params": g.parameters, "factor": PRETRAINED_FACTOR if g.pretrained else 1} for g in model.parameter_groups()
    ]
    optimizer = torch.optim.Adam(groups, betas=(0.9, 0.99), fused=True)
    loader = torch.utils.data.DataLoader(samples, 4 if crop else 1, shuffle=True)
    start = time.perf_counter()
    for step, batch in enumerate(itertools.chain.from_iterable(itertools.repeat(loader))):
        done = (
            step / options.steps if options.steps else (time.perf_counter() - start) / (60 * options.minutes)
        ) / length
        if done >= 1:
            return unitax.Segmenter(model, samples.space), step
        for group in optimizer.param_groups:
            group["lr"] = RATE * group["factor"] * min(1, 0.05 + done / 0.03) * (1 + math.cos(math.pi * done)) / 2
        images, labels, alpha = batch["image"], batch["labels"], batch["alpha"]
        if not crop and step % 2:  # whole frames come without augmentation
            images, labels, alpha = images.flip(-1), labels.flip(-1), alpha.flip(-1)
        unitax.nll_plus(model(images), labels, samples.space.membership, alpha).backward()
        optimizer.step()
        optimizer.zero_grad()


def main():
    parser = arguments(__doc__, minutes=10)
    parser.add_argument("--variants", nargs="+", choices=VARIANTS, default=list(VARIANTS))
    options = parser.parse_args()
    experiment = Experiment("fcn32s", options)
    options.runs.mkdir(parents=True, exist_ok=True)
    for name in options.variants:
        if not (facts := options.runs / f"fcn32s-{name}-{experiment.length}.json").exists():
            segmenter, steps = train(options, **VARIANTS[name])
            score = unitax.evaluate(segmenter, "kitti_ids")["kitti_ids"]
            facts.write_text(json.dumps({"steps": steps, "miou": percent(score["miou"])}))
        experiment.record(name, **json.loads(facts.read_text()))
    experiment.print_table()


if __name__ == "__main__":
    main()
