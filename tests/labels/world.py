"""Drawn street scenes in which each thing has a colour of its own, and a model that knows those colours."""

import numpy as np
import torch
from torch import nn
from torch.nn import functional

import unitax
from tests.helpers import own_card, save

COLORS = {"bus": (250, 0, 0), "car": (0, 250, 0), "road": (60, 60, 60), "sky": (0, 0, 250), "truck": (250, 250, 0)}
BUS, CAR, ROAD, SKY, TRUCK = range(5)  # the model's classes
MODEL = ["--model", "tests.labels.world:Colors"]
# For each dataset: its classes with their meanings, and the id that it gives each of the model's classes.
CARDS = {
    "fine": ({"bus": "bus", "car": "car", "road": "road", "sky": "sky", "truck": "truck"}, [0, 1, 2, 3, 4]),
    "old": ({"sky": "sky", "road": "road", "vehicle": "[car, truck, bus]", "junk": "ignore"}, [2, 2, 1, 0, 2]),
    "new": ({"big": "[truck, bus]", "car": "car", "ground": "road", "sky": "sky"}, [0, 1, 2, 3, 0]),
}


class Colors(nn.Module):
    """Logits at half the size, from the distance to each colour."""

    size_multiple = 2

    def __init__(self, classes):
        super().__init__()
        self.colors = nn.Parameter(torch.tensor([*COLORS.values()]).view(1, classes, 3, 1, 1) / 255)

    def forward(self, images):
        return -20 * (functional.avg_pool2d(images, 2)[:, None] - self.colors).norm(dim=2)


def scene(number):
    """The model's class of each pixel: a car on the left, and a truck or a bus on the right."""
    rng, things = np.random.default_rng(number), np.full((48, 64), ROAD)
    things[: 2 * rng.integers(5, 14)] = SKY
    for kind, left in ((CAR, 4), (TRUCK if number % 2 else BUS, 36)):
        top, left, side = 2 * rng.integers(4, 16), left + 2 * rng.integers(4), 2 * rng.integers(4, 6) + left // 6
        things[top : top + side, left : left + side] = kind
    return things


def picture(things):
    return np.array([*COLORS.values()], np.uint8)[things]


def ids_in(name, things):
    return np.array(CARDS[name][1], np.uint8)[things]


class World:
    """The run knows only 'fine'. The other cards' meanings are in `taxonomy`, which extends the run's."""

    def __init__(self, folder, frames):
        self.folder, self.run, self.taxonomy = folder, folder / "run", folder / "more.yaml"
        self.cards = {}
        for name, (meanings, _) in CARDS.items():
            classes = [{"id": id, "name": n, "scored": m != "ignore"} for id, (n, m) in enumerate(meanings.items())]
            self.cards[name] = own_card(folder / name, classes, "void: 255", name)
        lines = [f"  {name}: {{{', '.join(map(': '.join, CARDS[name][0].items()))}}}\n" for name in CARDS]
        (folder / "first.yaml").write_text("datasets:\n" + lines[0])
        self.taxonomy.write_text("extends: first.yaml\ndatasets:\n" + "".join(lines[1:]))
        for number in range(frames):
            save(self.image(number), picture(scene(number)))
            save(self.mask(number), ids_in("old", scene(number)))
        space = unitax.LabelSpace.compile([str(self.cards["fine"])], folder / "first.yaml", splits=())
        unitax.Segmenter(Colors(5), space).save(self.run)

    def image(self, number):
        return self.folder / f"old/images/train/{number:02}.png"

    def mask(self, number):
        return self.folder / f"old/masks/train/{number:02}.png"
