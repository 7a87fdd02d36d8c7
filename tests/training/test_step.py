"""What the default recipe adds to a step: Muon, a frozen encoder, a plateau in the rate, and the naming prior."""

import numpy as np
import pytest
import torch

import unitax
from tests.helpers import own_card
from unitax.runs.config import Config, Stage
from unitax.training.batches import Batch, MicroBatch
from unitax.training.muon import orthogonalise
from unitax.training.naming import NamingPrior, narrowed_table
from unitax.training.ranks import Ranks
from unitax.training.schedule import rate_at
from unitax.training.step import TrainStep


def new_step(**settings):
    torch.manual_seed(0)
    model = unitax.create_model("swiftnet_pyramid", 3, "test_vit", False, width=8, levels=2, frozen_blocks=4)
    config = Config(**{"muon_factor": 2, "precision": "float32"} | settings)
    step = TrainStep(model, np.eye(3, dtype=bool), config, Ranks(torch.device("cpu")))
    step.begin(config.stages[0])
    return step


def take(step, seed=0, alpha=1.0):
    random, shape = np.random.default_rng(seed), (2, 32, 32)
    images, labels = random.integers(256, size=(*shape, 3), dtype=np.uint8), random.integers(3, size=shape)
    micro_batch = MicroBatch(images, labels.astype(np.int16), np.full(shape, alpha, np.float32), np.zeros(2, int))
    step(Batch([micro_batch], np.array([labels.size])), labels.size, 1e-3)


def copy_of(tensors):
    return {name: tensor.clone() for name, tensor in tensors.items()}


@pytest.mark.parametrize("shape", [(8, 40), (40, 8)])
def test_orthogonalising_keeps_the_directions_and_evens_their_strengths(shape):
    u, _, v = torch.linalg.svd(torch.randn(shape, generator=torch.Generator().manual_seed(0)), full_matrices=False)
    inner = u.T @ orthogonalise(u * torch.logspace(0, -2, 8) @ v) @ v.T
    torch.testing.assert_close(inner, inner.diag().diag(), atol=1e-4, rtol=0)
    assert 0.6 < inner.diag().min() <= inner.diag().max() < 1.25


def test_every_parameter_that_is_not_frozen_has_one_optimiser():
    step = new_step()
    adam = [parameter for group in step.optimizer.param_groups for parameter in group["params"]]
    learning = [parameter for parameter in step.model.parameters() if parameter.requires_grad]
    assert sorted(map(id, [*adam, *step.muon.weights.values()])) == sorted(map(id, learning))
    assert "skips.0.weight" in step.muon.weights and "head.weight" not in step.muon.weights


def test_a_step_resumes_bit_for_bit():
    step, resumed = new_step(), new_step()
    take(step)
    resumed.load_state_dict(copy_of(step.state_dict()))
    take(step, 1)
    take(resumed, 1)
    torch.testing.assert_close(resumed.state_dict(), step.state_dict(), rtol=0, atol=0)


def test_a_step_that_is_not_finite_changes_neither_weights_nor_momenta():
    step = new_step()
    take(step)
    before = copy_of(dict(step.model.named_parameters())), copy_of(step.muon.momenta)
    take(step, alpha=np.inf)
    torch.testing.assert_close((dict(step.model.named_parameters()), step.muon.momenta), before, rtol=0, atol=0)


@pytest.mark.parametrize("precision", ["float16", "bfloat16"])
def test_half_precision_gives_muon_the_same_gradients(precision):
    steps = new_step(), new_step(precision=precision)
    for step in steps:
        take(step)
    full, half = (float(step.muon.momenta["skips.0.weight"].norm()) for step in steps)
    assert half == pytest.approx(full, rel=0.05)


def test_a_stage_freezes_the_encoder_and_the_next_frees_only_the_blocks_that_learn():
    step = new_step()
    before = copy_of(dict(step.model.encoder[0].blocks.named_parameters()))

    def changed_blocks(stage):
        step.begin(stage)
        take(step)
        blocks = step.model.encoder[0].blocks
        return {name[0] for name, weight in blocks.named_parameters() if not torch.equal(weight, before[name])}

    assert changed_blocks(Stage(freeze_encoder=True)) == set()
    assert changed_blocks(Stage()) == {"4", "5"}


def test_the_rate_holds_on_the_plateau_and_then_anneals():
    config = Config(learning_rate=1, final_learning_rate=0, plateau=0.4)
    assert [rate_at(config, done) for done in (0, 0.4, 0.7, 1)] == pytest.approx([1, 1, 0.5, 0])


def space_of(folder, meanings):
    cards = [
        own_card(folder, str([{"id": id, "name": label} for id, label in enumerate(labels)]), name=name)
        for name, labels in meanings.items()
    ]
    (folder / "meanings.yaml").write_text(str({"datasets": meanings}))
    return unitax.LabelSpace.compile(cards, folder / "meanings.yaml")


SHADOWED = {"street": {"fence": ["fence", "railing"], "bg": "rest"}, "hall": {"rail": "railing", "wall": "wall"}}


def test_only_the_label_whose_main_concept_is_shadowed_is_narrowed(tmp_path):
    space = space_of(tmp_path, SHADOWED)
    dropped = np.argwhere(space.table != narrowed_table(space))
    assert [(space.rows[row], space.classes[column]) for row, column in dropped] == [("street/fence", "railing")]


def test_a_class_that_the_prior_sets_back_still_wins_the_label_that_lists_it_first(tmp_path):
    labels = {
        "street": {"tree": ["tree", "plant"], "background": "rest"},
        "indoor": {"pot": ["plant", "flowerpot"], "seat": ["chair", "bench"]},
    }
    space = space_of(tmp_path, labels)
    dropped = {(space.rows[r], space.classes[c]) for r, c in np.argwhere(space.table != narrowed_table(space))}
    assert dropped == {("street/tree", "plant"), ("indoor/pot", "flowerpot")}


def test_a_class_that_only_the_overlap_of_labels_reveals_is_left_alone(tmp_path):
    halves = {"a": {"car": ["car", "pickup"], "truck": "truck"}, "b": {"car": "car", "truck": ["truck", "pickup"]}}
    space = space_of(tmp_path, halves)
    assert (space.table == narrowed_table(space)).all()


def test_the_prior_gives_fences_their_name_and_leaves_railings_theirs(tmp_path):
    space = space_of(tmp_path, SHADOWED)
    prior = NamingPrior(space.table, narrowed_table(space), 0.2, torch.device("cpu"))
    labels = torch.arange(4).view(1, 4, 1).expand(1, 4, 10)
    looks = torch.eye(4) + 1  # a row of features for each label, which have much in common

    def names(labels, membership):
        weights = torch.zeros(len(space.classes), 4, requires_grad=True)
        optimizer = torch.optim.Adam([weights], 0.1)
        for _ in range(100):
            optimizer.zero_grad()
            unitax.nll_plus((weights @ looks)[None, :, :, None], labels, membership).backward()
            optimizer.step()
        return [space.classes[index] for index in (weights @ looks).argmax(0)[[0, 2]]]

    assert names(labels, space.membership) == ["railing", "railing"]
    assert names(prior.relabel(labels), prior.membership) == ["fence", "railing"]
    assert (prior.relabel(torch.full((1, 2, 10), -1, dtype=torch.int16)) == -1).all()
