import pytest
import torch
from torch import nn

import unitax
from tests.helpers import own_card


class Small(nn.Sequential):
    """Not one of ours: logits at a third of the size, with sides that must be a multiple of 6."""

    size_multiple = 6

    def __init__(self, classes):
        with torch.random.fork_rng():
            torch.manual_seed(0)
            super().__init__(nn.Conv2d(3, 8, 3, 3), nn.Tanh(), nn.Conv2d(8, classes, 1))
        with torch.no_grad():  # so that every class wins somewhere
            self[0].weight *= 4
            self[0].bias.copy_(-self[0].weight.sum((1, 2, 3)) / 2)
            self[2].weight *= 4
            self[2].bias.zero_()

    def forward(self, images):
        assert images.shape[2] % 6 == 0 and images.shape[3] % 6 == 0
        return super().forward(images)


MODEL = ["--model", "tests.inference.conftest:Small"]
MEANINGS = {"one": "{a: [p, q], b: r, c: s}", "two": "{a: p, b: q, c: t}"}


@pytest.fixture
def small(tmp_path):
    """Makes a segmenter for the datasets 'one' and 'two', given more lines for their cards. It needs no training."""

    def make(one="", two="", working_size=None):
        classes = "[{id: 3, name: a}, {id: 5, name: b}, {id: 8, name: c}]"
        cards = [
            own_card(tmp_path / "cards", classes, f"void: 0\n{more}", name)
            for name, more in (("one", one), ("two", two))
        ]
        taxonomy = tmp_path / "cards/meanings.yaml"
        taxonomy.write_text("datasets:\n" + "".join(f"  {name}: {text}\n" for name, text in MEANINGS.items()))
        space = unitax.LabelSpace.compile([str(card) for card in cards], taxonomy, splits=())
        return unitax.Segmenter(Small(len(space.classes)), space, working_size)

    return make


@pytest.fixture
def small_run(small, tmp_path):
    return small().save(tmp_path / "run").folder
