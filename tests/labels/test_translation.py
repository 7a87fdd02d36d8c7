import numpy as np
import pytest
import torch
from torch.nn import functional

import unitax
from tests.labels.world import Colors
from unitax.core.yamlfile import dump_yaml
from unitax.data.meanings import compile_taxonomy
from unitax.discovery.targets import targets_for
from unitax.discovery.translation import choices_for, translate
from unitax.inference import tiling
from unitax.inference.options import Options
from unitax.inference.tiling import Tile


def partition(rng, count):
    """Ten concepts in so many groups, with some left out."""
    owners = rng.integers(-1, count, 10)
    return [[str(concept) for concept in np.flatnonzero(owners == group)] for group in range(count)]


@pytest.mark.parametrize("seed", range(20))
def test_it_equals_the_plain_way_on_random_taxonomies(seed):
    rng, size = np.random.default_rng(seed), (23, 31)
    old, new, classes = partition(rng, 3), partition(rng, 5), [[str(concept)] for concept in range(10)]
    logits, labels = torch.tensor(rng.normal(0, 3, (1, 10, 6, 7)), dtype=torch.float32), rng.integers(-1, 3, size)
    whole = slice(0, size[0]), slice(0, size[1])
    rows, confidence = translate(labels, choices_for([*old, []], new, classes), [Tile(logits, size, whole, whole)])

    probabilities = functional.interpolate(logits, size, mode="bilinear")[0].softmax(0).numpy()
    for y, x in np.ndindex(size):
        own = old[labels[y, x]] if labels[y, x] >= 0 else []
        shared = {row: [int(c) for c in held if c in own] for row, held in enumerate(new) if set(held) & set(own)}
        masses = {row: probabilities[held, y, x].sum() for row, held in shared.items()}
        assert rows[y, x] == max(masses, key=masses.get, default=-1)
        share = masses[rows[y, x]] / probabilities[[*map(int, own)], y, x].sum() if len(masses) > 1 else 1
        assert confidence[y, x] == pytest.approx(share, abs=1e-4)


@pytest.mark.parametrize(("window", "working_size"), [(128, None), (None, 100), (128, 150)])
def test_windows_and_a_working_size_give_the_pixels_that_predict_gives(window, working_size):
    image, options = np.random.default_rng(0).integers(0, 256, (203, 301, 3), np.uint8), Options(window=window)
    classes, model = [[name] for name in "abcde"], Colors(5)
    tiles = tiling.tiles(model, [image], 5, options, working_size)
    rows, _ = translate(np.zeros(image.shape[:2], np.int16), choices_for(["abcde", []], classes, classes), tiles)
    assert (rows == tiling.segment(model, [image], np.eye(5, dtype=bool), options, working_size)[0][0]).mean() > 0.9995


def test_a_class_that_straddles_two_old_labels_counts_for_its_part_in_each():
    classes, new = [["car", "van"], ["truck"]], [["car"], ["van"], ["truck"], ["forklift"]]
    small, big, lifts = choices_for([["car"], ["van", "truck"], ["forklift"]], new, classes)
    assert small.is_exact and small.targets.tolist() == [0]
    assert big.targets.tolist() == [1, 2] and big.membership.tolist() == [[True, False], [False, True]]
    assert lifts.is_exact and lifts.targets.tolist() == [3]  # though the model has never heard of it


def test_targets_that_the_model_cannot_tell_apart_are_not_called_exact():
    (choice,) = choices_for([["car", "van"]], [["car"], ["van"]], [["car", "van"]])
    assert not choice.is_exact and not choice.needs_model and choice.unreachable == (1,)


@pytest.mark.parametrize("datasets", ["kitti,camvid", "vistas,wilddash,viper", "ade20k,scannet,cityscapes,vistas"])
def test_the_meanings_of_universal_labels_compile_to_the_same_classes(datasets, tmp_path):
    space = unitax.LabelSpace.compile(datasets, data_root=tmp_path)
    (target,), text = targets_for(space, "universal", [None])
    (tmp_path / "t.yaml").write_text(text)
    (tmp_path / "universal.yaml").write_text(dump_yaml(target.card.to_data()))
    student = compile_taxonomy(tmp_path / "t.yaml", "universal")
    assert {c.name: set(c.concepts) for c in student.classes} == {
        c.name: set(c.concepts) for c in space.taxonomy.classes
    }


def test_a_baseline_has_no_universal_labels(tmp_path):
    with pytest.raises(unitax.UnitaxError, match="overlap"):
        targets_for(unitax.LabelSpace.compile("kitti,camvid", data_root=tmp_path, kind="concat"), "universal", [None])
