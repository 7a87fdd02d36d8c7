"""Writes format1.zip: drawn data, and a finished and a stopped run on it. The zip must never change.

It was run in a checkout of 4e16bd8, the release that wrote format 1: python make_format1.py /data format1.zip
"""

import os
import signal
import sys
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import Image
from timm.models import build_model_with_cfg, generate_default_cfgs, register_model
from timm.models.resnet import BasicBlock, ResNet

default_cfgs = generate_default_cfgs({"fixture_resnet": {}})


@register_model
def fixture_resnet(pretrained=False, **options):
    """Small enough for its checkpoints to be committed."""
    shape = {"layers": (1, 1, 1, 1), "channels": (8, 8, 8, 8), "stem_width": 8, "stem_type": "deep"}
    return build_model_with_cfg(ResNet, "fixture_resnet", pretrained, block=BasicBlock, **shape, **options)


CARD = """name: yard
layouts: [{images: 'images/{split}/*', masks: 'masks/{split}/*'}]
classes: [{id: 0, name: lawn}, {id: [7, 8], name: 'sofa or couch'}, {id: 3, name: car}]
"""
SETTINGS = {"model.backbone": "fixture_resnet", "model.weights": "none", "model.width": 8, "steps": 40, "crop": 32}
SETTINGS |= {"batch_size": 4, "precision": "float32", "log_every": 1, "learning_rate": 0.02}


def draw(folder):
    random = np.random.default_rng(0)
    for number in range(10):
        split = "train" if number < 6 else "val"
        rows = random.integers(3, size=(2, 3)).repeat(16, 0).repeat(16, 1)
        image = np.uint8([[40, 160, 40], [200, 60, 60], [60, 60, 200]])[rows] + np.uint8(random.integers(40))
        for kind, pixels in (("images", image), ("masks", np.uint8([0, 7, 3])[rows])):
            (folder / kind / split).mkdir(parents=True, exist_ok=True)
            Image.fromarray(pixels).save(folder / kind / split / f"{number}.png")


def main(home, out):
    from unitax.training.job import new_job
    from unitax.training.learner import Learner

    from unitax.training.launch import train
    from unitax.training.trainer import Stopped

    draw(home / "yard")
    (home / "yard.yaml").write_text(CARD)
    settings = SETTINGS | {"datasets": [str(home / "yard.yaml")]}
    train(new_job("default", settings, home / "finished", home))
    step, calls = Learner.step, iter(range(1, 99))

    def stopping_step(*arguments):
        if next(calls) == 9:
            os.kill(os.getpid(), signal.SIGTERM)
        return step(*arguments)

    Learner.step = stopping_step
    with suppress(Stopped):
        train(new_job("default", settings, home / "stopped", home))
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for path in sorted(home.rglob("*")):
            if path.is_file() and "tensorboard" not in path.parts:
                archive.write(path, path.relative_to(home))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
