import numpy as np
import pytest
import torch

import unitax
from unitax.data.reader import Reader


@pytest.fixture
def samples(seven_root):
    return lambda **options: unitax.Samples("kitti,camvid", data_root=seven_root, **{"crop": 32} | options)


def test_whole_frames_hold_their_masks_as_rows_of_the_joint_table(samples):
    whole = samples(crop=None, split="val")
    frames = [(dataset, frame) for dataset in whole.space.datasets for frame in dataset.frames("val")]
    for sample, (dataset, frame) in zip(whole, frames, strict=True):
        image, rows = Reader(dataset.card).read(frame)
        assert np.array_equal(sample["image"].permute(1, 2, 0) * 255, image.astype(np.float32) / 255 * 255)
        names = np.array([f"{dataset.name}/{name}" for name in dataset.card.names])
        assert (np.array(whole.space.rows)[sample["labels"]] == names[rows]).all()
        assert whole.space.datasets[sample["dataset"]] == dataset
    assert whole.space.membership.shape == (len(whole.space.rows), len(whole.space.classes))


@pytest.mark.parametrize("workers", [0, 2])
def test_every_pass_has_new_crops_and_a_seed_repeats_them(samples, workers):
    loader = torch.utils.data.DataLoader(samples(), 2, num_workers=workers)

    def one_pass():
        return torch.cat([batch["image"] for batch in loader])

    torch.manual_seed(0)
    first, second = one_pass(), one_pass()
    torch.manual_seed(0)
    assert first.shape == (6, 3, 32, 32) and torch.equal(first, one_pass())
    assert len({crop.sum().item() for crop in [*first, *second]}) == 12


def test_a_function_transforms_image_and_labels_before_alpha(samples):
    def blank(image, mask):
        return 255 - image, np.full_like(mask, -1)

    plain, changed = samples(crop=None)[0], samples(crop=None, transform=blank)[0]
    torch.testing.assert_close(changed["image"], 1 - plain["image"])
    assert (changed["labels"] == -1).all() and (changed["alpha"] == 1).all() and plain["alpha"].max() == 8


@pytest.mark.parametrize(
    ("transform", "message"),
    [(lambda sample: sample, r"takes \(image, mask\)"), (lambda image, mask: (image / 255, mask), "normalising")],
)
def test_a_transform_of_another_form_is_named(samples, transform, message):
    with pytest.raises(unitax.UnitaxError, match=message):
        samples(transform=transform)[0]


@pytest.mark.slow
def test_what_albumentations_pads_is_void(samples, monkeypatch):
    monkeypatch.setenv("NO_ALBUMENTATIONS_UPDATE", "1")
    import albumentations

    pipeline = albumentations.Compose([albumentations.PadIfNeeded(68, 84)])
    plain, padded = samples(crop=None)[4]["labels"], samples(crop=None, transform=pipeline)[4]["labels"]
    assert torch.equal(padded[10:-10, 10:-10], plain) and (padded >= 0).sum() == plain.numel()
