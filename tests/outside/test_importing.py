"""import-model, on small checkpoints that are trained here, against transformers' own pre- and post-processing."""

import json
import shutil

import numpy as np
import pytest
import torch
from PIL import Image

import unitax
from tests.outside import small
from unitax.core.progress import SILENT
from unitax.data.card import read_card
from unitax.inference.imported_classes import match_classes
from unitax.runs.run import Run

slow = pytest.mark.slow
# The classes of the demo's `east`, in another order and as people spell them.
NAMES = ["Truck", "road, route", "sky", "flat--sidewalk", "trees", "van", "building;edifice", "car ", "marking"]
IDS = np.array([8, 4, 0, 3, 2, 7, 1, 6, 5])
OWN = {"image_mean": [0.3, 0.5, 0.6], "image_std": [0.2, 0.4, 0.3]}


def frame(scenes, split, number):
    image, mask = (Image.open(scenes / f"data/east/{kind}/{split}/{number:04}.png") for kind in ("images", "masks"))
    return image, torch.tensor(np.argsort(IDS)[np.array(mask)])


def fit(network, processor, scenes, steps):
    """Enough that its masks follow the image. The loss is per pixel, whatever the model."""
    images, masks = zip(*(frame(scenes, "train", number) for number in range(2)), strict=True)
    pixels = processor([image.resize((64, 64)) for image in images], do_resize=False, return_tensors="pt").pixel_values
    labels = torch.nn.functional.interpolate(torch.stack(masks)[None].float(), (16, 16), mode="nearest-exact")[0].long()
    weights = 1 / labels.flatten().bincount(minlength=len(NAMES)).clamp(min=8)  # or it would learn 'road' alone
    for module in network.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 0.8
    optimizer = torch.optim.Adam(network.parameters(), 0.004)
    for _ in range(steps):
        output = network.train()(pixel_values=pixels)
        if (logits := output.get("logits")) is None:
            classes, shapes = output.class_queries_logits.softmax(2)[..., :-1], output.masks_queries_logits.sigmoid()
            logits = (torch.einsum("bqc,bqhw->bchw", classes, shapes) + 1e-9).log()
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(torch.nn.functional.interpolate(logits, (16, 16)), labels, weights).backward()
        optimizer.step()
    return network.eval()


def imported(cli, scenes, folder, *more, fails=False):
    labels = ["--labels", scenes / "east.yaml", "--taxonomy", scenes / "taxonomy.yaml"]
    return cli("import-model", f"hf:{folder}/checkpoint", *labels, "--out", folder / "run", *more, fails=fails)


@slow
@pytest.mark.parametrize(
    ("kind", "processor", "preprocessing"),
    [
        ("segformer", "Segformer", {"size": {"height": 64, "width": 96}}),
        ("upernet", "Segformer", {"size": {"height": 64, "width": 64}}),
        ("dpt", "DPT", {"size": {"height": 64, "width": 64}}),
        ("mobilevit", "MobileViT", {"size": {"height": 64, "width": 64}, "do_center_crop": False}),
        ("mask2former", "Mask2Former", {"size": {"shortest_edge": 64, "longest_edge": 1333}}),
        ("eomt", "Eomt", {"size": {"shortest_edge": 64, "longest_edge": None}, "do_split_image": True}),
        ("eomt_dinov3", "Eomt", {"size": {"shortest_edge": 64, "longest_edge": None}, "do_split_image": True}),
    ],
)
def test_an_imported_model_predicts_as_transformers_does(
    kind, processor, preprocessing, cli, scenes, tmp_path, no_network
):
    import transformers

    processor = getattr(transformers, f"{processor}ImageProcessor")(**OWN, **preprocessing)
    network = fit(small.network(kind, NAMES), processor, scenes, 50 if kind in ("mask2former", "eomt_dinov3") else 25)
    for part in (network, processor):
        part.save_pretrained(tmp_path / "checkpoint")
    imported(cli, scenes, tmp_path)
    shutil.rmtree(tmp_path / "checkpoint")

    image, segmenter = frame(scenes, "train", 0)[0], unitax.load(tmp_path / "run")
    results = []
    for picture in (image, image.resize((75, 50)), image.resize((90, 200))):
        with torch.no_grad():
            output = network(**processor(picture, return_tensors="pt"))
        theirs = IDS[processor.post_process_semantic_segmentation(output, [picture.size[::-1]])[0]]
        agreement = (segmenter.predict(picture, "east").mask == theirs).mean()
        print(f"{kind} at {picture.size}: {agreement:.2%} of the pixels agree, over {len(np.unique(theirs))} classes")
        results.append((agreement, len(np.unique(theirs))))
    assert all(agreement > 0.995 and classes > 2 for agreement, classes in results)


@slow
def test_an_imported_run_is_scored_suggests_and_is_fine_tuned(cli, scenes, train, tmp_path):
    import transformers

    small.checkpoint(tmp_path / "checkpoint", names=["background", *NAMES[:-1], "paint"])
    transformers.SegformerImageProcessor(size=64, **OWN).save_pretrained(tmp_path / "checkpoint")
    assert "east has no class 'paint'" in imported(cli, scenes, tmp_path, fails=True).err
    assert not (tmp_path / "run").exists()
    assert "left out: background" in imported(cli, scenes, tmp_path, "--class", "paint=marking").err
    assert "--force" in imported(cli, scenes, tmp_path, fails=True).err

    run = tmp_path / "run"
    assert Run(run).seen["east"]["splits"] == ["train"]
    assert json.loads(cli("evaluate", run, "--split", "train", "--json").out)["east"]["trained_split"]
    assert not json.loads(cli("evaluate", run, "--datasets", scenes / "west.yaml", "--json").out)["west"][
        "trained_split"
    ]
    cli("suggest-taxonomy", run, "--datasets", scenes / "west.yaml", "--images", 2, "--out", tmp_path / "west.yaml")
    assert "--size" in cli("export", run, "--out", tmp_path / "model.onnx", fails=True).err

    tuned = unitax.load(train("--init", run, datasets="fine", out="tuned")).model
    assert tuned(torch.rand(1, 3, 96, 160)).shape == (1, 10, 24, 40)
    assert tuned.mean.flatten().tolist() == pytest.approx(OWN["image_mean"])


@slow
def test_a_class_that_is_left_out_keeps_its_part_in_a_masks_softmax(cli, scenes, train, tmp_path):
    small.checkpoint(tmp_path / "checkpoint", "eomt", NAMES)
    assert "no preprocessor_config.json" in imported(cli, scenes, tmp_path).err
    whole = unitax.load(tmp_path / "run")
    imported(cli, scenes, tmp_path, "--class", "van=ignore", "--force")
    part, image = unitax.load(tmp_path / "run"), torch.rand(1, 3, 64, 64)
    kept = [whole.classes.index(name) for name in part.classes]
    assert len(kept) == 8
    torch.testing.assert_close(part.model(image), whole.model(image)[:, kept])
    assert "cannot be trained" in train("--init", tmp_path / "run", out="tuned", fails=True)


@slow
def test_a_bundled_dataset_needs_no_files_and_only_predicted_classes_count(cli, tmp_path):
    card = read_card("cityscapes")
    checkpoint = small.checkpoint(tmp_path / "checkpoint", names=[card.names[row] for row in card.scored_rows])
    cli("import-model", checkpoint, "--labels", "cityscapes", "--out", tmp_path / "run", "--size", 64)
    segmenter = unitax.load(tmp_path / "run")
    assert len(segmenter.classes) == 19
    assert (segmenter.labels(card).membership.sum(1) == 1).all()
    assert segmenter.model(torch.rand(1, 3, 100, 200)).shape[2:] == (16, 32)


@slow
def test_a_checkpoint_without_a_head_is_not_imported(cli, scenes, tmp_path):
    small.network("segformer", NAMES).segformer.save_pretrained(tmp_path / "checkpoint")
    assert "can be trained, but not imported" in imported(cli, scenes, tmp_path, fails=True).err


def test_other_words_are_matched_by_place_only_among_names_that_are_in_order():
    card = read_card("ade20k")
    official = card.names[1:]
    names = [{"television": "tv", "windowpane": "window ", "road": "road, route"}.get(name, name) for name in official]
    assert match_classes(names, card, {}, False, SILENT) == official
    names[:2] = names[1::-1]
    with pytest.raises(unitax.UnitaxError, match="no class 'tv'"):
        match_classes(names, card, {}, False, SILENT)
    matched = match_classes(names, card, {"TV": "television", "window": "ignore"}, False, SILENT)
    assert matched[:2] == ["building", "wall"] and matched.count(None) == 1 and "television" in matched


def test_numbered_classes_are_matched_only_when_the_user_vouches_for_their_order():
    card, names = read_card("cityscapes"), [f"LABEL_{index}" for index in range(19)]
    with pytest.raises(unitax.UnitaxError, match="--by-order"):
        match_classes(names, card, {}, False, SILENT)
    assert match_classes(names, card, {}, True, SILENT)[::9] == ["road", "terrain", "bicycle"]
    with pytest.raises(unitax.UnitaxError, match="The checkpoint has 18"):
        match_classes(names[1:], card, {}, True, SILENT)
    with pytest.raises(unitax.UnitaxError, match="all match 'car'"):
        match_classes(["car", "Cars"], card, {}, False, SILENT)
