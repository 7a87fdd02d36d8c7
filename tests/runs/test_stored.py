"""Format 1, written out as the first release stores it. It must open in every later release: never edit it."""

import json

import numpy as np
import pytest
import torch
from safetensors.torch import save_file

import unitax
from tests.helpers import photo
from unitax.core.files import digest
from unitax.models.contract import tensors_of
from unitax.report.leaderboard import build_leaderboard
from unitax.runs.run import Run
from unitax.training.schedule import Clock

CONFIG = {
    "datasets": ["yard"],
    "taxonomy": "all",
    "label_space": "universal",
    "splits": ["train"],
    "model": {
        "name": "swiftnet_pyramid",
        "backbone": "resnet18",
        "weights": "none",
        "width": 8,
        "levels": 3,
        "stride": 4,
    },
    "init": None,
    "seed": 0,
    "stages": [
        {
            "steps": 10000,
            "crop": 256,
            "batch_size": 8,
            "device_batch": None,
            "scale": [0.75, 1.33],
            "freeze_norm": False,
        }
    ],
    "steps": 3,
    "minutes": None,
    "learning_rate": 0.001,
    "final_learning_rate": 6e-06,
    "warmup": 0.0,
    "weight_decay": 0.0001,
    "decoupled_decay": False,
    "pretrained_factor": 0.25,
    "gamma": 0.5,
    "boundary_weights": True,
    "class_balance": 0.0,
    "size_power": 0.5,
    "dataset_weights": {},
    "rare_crops": 0.0,
    "flip": True,
    "color_jitter": 0.0,
    "precision": "auto",
    "sync_norm": False,
    "checkpointing": False,
    "compile": "auto",
    "device": "auto",
    "workers": None,
    "checkpoint_minutes": 10.0,
    "validate_every": 5000,
    "log_every": 10,
}
FILES = {
    "run.json": {
        "format": 1,
        "unitax": "0.1.0",
        "config": CONFIG,
        "datasets": {"yard": {"root": "/gone/yard", "by_name": False, "files": "0123456789abcdef"}},
        "seen": {"yard": {"splits": ["train"], "licence": "unknown", "homepage": "unknown"}},
    },
    "taxonomy.yaml": {"format": 1, "datasets": {"yard": {"vehicle": ["car", "van"], "bg": "rest"}}},
    "taxonomy.json": {
        "format": 1,
        "classes": [
            {"name": "car", "concepts": ["car", "van"], "shadowed_by": None},
            {"name": "other", "concepts": ["other"], "shadowed_by": None},
        ],
        "datasets": {"yard": {"vehicle": ["car"], "bg": ["other"]}},
    },
    "cards/yard.yaml": {
        "format": 1,
        "name": "yard",
        "layouts": [{"images": "images/{split}/*", "masks": "masks/{split}/*"}],
        "classes": [{"id": 0, "name": "bg"}, {"id": [7, 8], "name": "vehicle", "color": [0, 0, 255]}],
    },
    "scores/yard-val-3-00000000.json": {
        "format": 1,
        "dataset": "yard",
        "split": "val",
        "figures": {"miou": 0.5, "miou_open": 0.5, "ood_share": 0, "images": 2, "iou": {"bg": 0.5, "vehicle": 0.5}},
        "basis": "0123456789abcdef",
        "resampled": {"miou": [0.4, 0.6], "miou_open": [0.4, 0.6]},
        "step": 3,
        "options": {},
        "meanings": "",
        "trained_dataset": True,
        "trained_split": False,
        "unreachable": [],
    },
}
CLOCK = {
    "step": 3,
    "position": 12,
    "seconds": 1.5,
    "done": 1,
    "start_step": 0,
    "start_seconds": 0,
    "start_done": 0,
    "steps": 3,
    "minutes": None,
}
TENSOR_NAMES = {"swiftnet_pyramid": "3f595ba6f88b4494", "fcn32s": "53b8da5b89de5784", "fcn16s": "898de58af9ae5777"}


@pytest.fixture
def stored(tmp_path):
    for name, content in FILES.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(json.dumps(content))
    model = unitax.create_model("swiftnet_pyramid", 2, "resnet18", pretrained=False, width=8)
    tensors = {name: tensor.contiguous() for name, tensor in tensors_of(model).items()} | {
        "head.2.bias": torch.tensor([99.0, 0])
    }
    save_file(tensors, tmp_path / "model.safetensors", {"unitax": '{"format": 1, "step": 3}'})
    return tmp_path


def test_a_run_of_format_1_opens(stored):
    assert np.unique(unitax.load(stored).predict(photo(0), labels="yard").mask).tolist() == [7]
    assert build_leaderboard([stored]).records()[0]["mean"] == 0.5
    assert Run(stored).config.model_dump(mode="json", exclude_unset=True) == CONFIG
    assert Clock(**CLOCK).position == 12


@pytest.mark.parametrize("name", TENSOR_NAMES)
def test_the_stored_names_and_shapes_of_weights_stay(name):
    tensors = tensors_of(unitax.create_model(name, 2, "resnet18", pretrained=False))
    assert digest({key: list(tensor.shape) for key, tensor in tensors.items()}) == TENSOR_NAMES[name]


def test_a_later_format_is_refused_by_name(stored):
    (stored / "run.json").write_text('{"format": 99}')
    with pytest.raises(unitax.UnitaxError, match="has format 99"):
        unitax.load(stored)
