"""A model of your own in a loop of your own. Run `unitax demo` first: python own_loop.py [PASSES]"""

import sys

import torch
from torch import nn

import unitax

cards = [f"runs/demo/{name}.yaml" for name in ("north", "east", "west")]
samples = unitax.Samples(cards, taxonomy="runs/demo/taxonomy.yaml", crop=96)
blocks = [nn.Sequential(nn.Conv2d(width, 32, 5, 2, 2), nn.BatchNorm2d(32), nn.ReLU()) for width in (3, 32)]
net = nn.Sequential(*blocks, nn.Conv2d(32, len(samples.space.classes), 3, padding=1))  # logits at any resolution
optimizer = torch.optim.AdamW(net.parameters(), 5e-3)

for _ in range(int(sys.argv[1]) if sys.argv[1:] else 5):
    for batch in torch.utils.data.DataLoader(samples, 8, shuffle=True):
        loss = unitax.nll_plus(net(batch["image"]), batch["labels"], samples.space.membership, batch["alpha"])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()

segmenter = unitax.Segmenter(net, samples.space)
print(f"mIoU {unitax.evaluate(segmenter, 'runs/demo/fine.yaml')['fine']['miou']:.3f}")
