"""Small datasets in each official layout, written from the downloads' descriptions and not from the cards."""

import json

import numpy as np
from PIL import Image

from unitax.data.card import read_card
from unitax.data.dataset import open_datasets

TINY = {"model.backbone": "test_resnet", "model.weights": "none", "model.width": 8, "model.levels": 2}
TINY |= {"crop": 32, "batch_size": 4, "steps": 3, "precision": "float32", "device": "cpu", "workers": 0}
SEVEN = ["ade20k", "cityscapes", "kitti", "viper", "scannet", "vistas", "wilddash"]
SIZE = (48, 64)


def flags(settings):
    return [part for key, value in settings.items() for part in ("--set", f"{key}={value}")]


def trained(plan, devices=1):
    """The run that a plan leaves."""
    from unitax.training.launch import train

    return train(plan, devices).run


def save(path, pixels, palette=None, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    picture = Image.fromarray(np.asarray(pixels))
    if palette is not None:
        picture.putpalette(np.asarray(palette, np.uint8).tobytes())
    picture.save(path, **options)
    return path


def blocks(values, seed, size=SIZE, side=8):
    """A mask of square patches."""
    coarse = np.random.default_rng(seed).choice(values, (-(-size[0] // side), -(-size[1] // side)))
    return (
        coarse.repeat(side, 0)
        .repeat(side, 1)[: size[0], : size[1]]
        .astype(np.uint16 if max(values) > 255 else np.uint8)
    )


def photo(seed, size=SIZE):
    return np.random.default_rng(seed).integers(0, 256, (*size, 3), np.uint8)


COLORFUL = np.random.default_rng(0).integers(0, 256, (256, 3))

# For each dataset and split: where a frame's image and mask lie, with {n} for its number.
PLACES = {
    "ade20k": {
        "train": (
            "ADEChallengeData2016/images/training/ADE_train_{n:08}.jpg",
            "ADEChallengeData2016/annotations/training/ADE_train_{n:08}.png",
        ),
        "val": (
            "ADEChallengeData2016/images/validation/ADE_val_{n:08}.jpg",
            "ADEChallengeData2016/annotations/validation/ADE_val_{n:08}.png",
        ),
        "benchmark": ("release_test/testing/ADE_test_{n:08}.jpg", None),
    },
    "cityscapes": {
        split: (
            f"leftImg8bit/{folder}/ulm/ulm_{{n:06}}_000019_leftImg8bit.png",
            f"gtFine/{folder}/ulm/ulm_{{n:06}}_000019_gtFine_labelIds.png",
        )
        for split, folder in (("train", "train"), ("val", "val"), ("benchmark", "test"))
    },
    "kitti": {
        "train": ("training/image_2/{n:06}_10.png", "training/semantic/{n:06}_10.png"),
        "val": ("training/image_2/{val:06}_10.png", "training/semantic/{val:06}_10.png"),
        "benchmark": ("testing/image_2/{n:06}_10.png", None),
    },
    "viper": {
        "train": ("train/img/001/001_{n:04}0.jpg", "train/cls/001/001_{n:04}0.png"),
        "val": ("val/img/001/001_{n:04}0.jpg", "val/cls/001/001_{n:04}0.png"),
        "benchmark": ("test/img/002/002_{n:05}.jpg", None),
    },
    "scannet": {
        "train": (
            "scannet_frames_25k/scene000{n}_00/color/000100.jpg",
            "scannet_frames_25k/scene000{n}_00/label/000100.png",
        ),
        "val": (
            "scannet_frames_25k/scene0568_0{n}/color/000100.jpg",
            "scannet_frames_25k/scene0568_0{n}/label/000100.png",
        ),
        "benchmark": ("scannet_frames_test/scene071{n}_00/color/000000.jpg", None),
    },
    "vistas": {
        "train": ("training/images/--B_s76v{n}.jpg", "training/v1.2/labels/--B_s76v{n}.png"),
        "val": ("validation/images/-x{n}.jpg", "validation/v1.2/labels/-x{n}.png"),
        "benchmark": ("testing/images/-t{n}.jpg", None),
    },
    "wilddash": {
        "train": ("images/ae{n:04}_100000.jpg", "panoptic/ae{n:04}_100000.png"),
        "val": ("images/ae{val:04}_100000.jpg", "panoptic/ae{val:04}_100000.png"),
        "benchmark": ("wd_both_02/images/wd{n:04}_100000.jpg", None),
    },
    "camvid": {
        split: (f"CamVid/{split}/0001TP_{{n:06}}.png", f"CamVid/{split}annot/0001TP_{{n:06}}.png")
        for split in ("train", "val")
    },
    "bdd100k": {
        split: (f"bdd100k/images/10k/{split}/a-{{n}}.jpg", f"bdd100k/labels/sem_seg/masks/{split}/a-{{n}}.png")
        for split in ("train", "val")
    },
    "gta5": {"train": ("images/{n:05}.png", "labels/{n:05}.png")},
}
IDS = {"ade20k": 151, "viper": 32, "scannet": 41, "vistas": 66, "wilddash": 81, "camvid": 12, "bdd100k": 19}


def write_official(root, name, size=SIZE):
    """Three frames in each split. Returns the ids that each mask holds, by its path."""
    masks, annotations = {}, []
    for part, (image_place, mask_place) in enumerate(PLACES[name].values()):
        for n in range(3):
            seed, numbers = [list(PLACES).index(name), part, n], {"n": n, "val": 20 * n + 3}
            save(root / name / image_place.format(**numbers), photo(seed, size))
            if mask_place is None:
                continue
            path = root / name / mask_place.format(**numbers)
            ids = masks[str(path)] = blocks(range(IDS.get(name, 34)), seed, size)
            if name == "wilddash":
                save(path, np.dstack([ids + 1, np.full_like(ids, n), ids * 0 + 7]))
                segments = [{"id": int(id) + 1 + 256 * n + 65536 * 7, "category_id": int(id)} for id in np.unique(ids)]
                annotations.append({"file_name": path.name, "segments_info": segments})
            else:
                save(path, ids, COLORFUL if name in ("viper", "vistas", "gta5") else None)
    if annotations:
        (root / name / "panoptic.json").write_text(json.dumps({"annotations": annotations}))
    return masks


def official(root, name):
    write_official(root, name)
    return open_datasets(name, root)[0]


def own_card(folder, classes="[{id: 0, name: a}, {id: 1, name: b}]", more="", name="mine"):
    """A card for folder/images/{split} and folder/masks/{split}."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{name}.yaml"
    path.write_text(
        f"root: .\nlayouts: [{{images: 'images/{{split}}/*', masks: 'masks/{{split}}/*'}}]\n"
        f"classes: {classes}\n{more}\n"
    )
    return path


def rows_of(name, ids):
    """The rows of a bundled card for an array of its ids."""
    rows = {id: row for row, entry in enumerate(read_card(name).table) for id in entry.ids}
    return np.vectorize(rows.__getitem__)(ids).astype(np.int16)
