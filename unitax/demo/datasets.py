"""The demo's datasets, written as ordinary folders with cards and a taxonomy."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from unitax.core.errors import UnitaxError
from unitax.core.files import write_file
from unitax.core.progress import SILENT, Progress
from unitax.core.yamlfile import dump_yaml
from unitax.data.images import encode
from unitax.demo.scenes import THINGS, draw_scene
from unitax.training.plan import Plan, new_plan

FINE = "fine"
# Where each dataset's classes hold more than the thing that they are named after.
_MERGED = {
    "north": {"truck": ["pickup"], "road": ["marking"]},
    "east": {"car": ["pickup"]},
    "west": {"van": ["pickup"], "road": ["marking"]},
    FINE: {},
}
TRAINING = [name for name in _MERGED if name != FINE]
_TRAIN_FRAMES, _VAL_FRAMES = 200, 40
_MARK = "# Written by 'unitax demo'.\n"


def meanings(dataset: str) -> dict[str, list[str]]:
    merged = _MERGED[dataset]
    absorbed = {thing for things in merged.values() for thing in things}
    return {thing: [thing, *merged.get(thing, [])] for thing in THINGS if thing not in absorbed}


def write_demo(folder: Path, progress: Progress = SILENT) -> None:
    """Write data/, the cards and taxonomy.yaml. What an earlier demo wrote, and any edits to it, stays."""
    taxonomy = folder / "taxonomy.yaml"
    texts = {folder / f"{name}.yaml": dump_yaml(_card(name)) for name in _MERGED}
    texts[taxonomy] = dump_yaml({"datasets": {name: meanings(name) for name in _MERGED}})
    ours = [path for path in texts if path.is_file() and path.read_bytes().startswith(_MARK.encode())]
    for path in [*texts, *([] if ours else [folder / "data" / name for name in _MERGED])]:
        if path.exists() and path not in ours:
            raise UnitaxError(f"{path} exists and is not the demo's. Choose another --out.")
    for path in texts.keys() - ours:
        write_file(path, _MARK + texts[path])

    def write_frame(frame: tuple[str, str, int]) -> None:
        name, split, number = frame
        image_path, mask_path = (
            folder / "data" / name / kind / split / f"{number:04}.png" for kind in ("images", "masks")
        )
        if not mask_path.exists():
            image, things = draw_scene(np.random.default_rng([list(_MERGED).index(name), split == "val", number]))
            ids = {thing: id for id, held in enumerate(meanings(name).values()) for thing in held}
            write_file(image_path, encode(image), durable=False)
            write_file(mask_path, encode(np.array([ids[thing] for thing in THINGS], np.uint8)[things]), durable=False)

    frames = [(name, "train", number) for name in TRAINING for number in range(_TRAIN_FRAMES)]
    frames += [(name, "val", number) for name in _MERGED for number in range(_VAL_FRAMES)]
    for _ in progress.map("Drawing scenes", write_frame, frames):
        pass


def demo_plan(folder: Path, out: Path, changes: Mapping[str, Any] | None = None, progress: Progress = SILENT) -> Plan:
    """The training on the demo's data in `folder`."""
    own = {"datasets": [str(folder / f"{name}.yaml") for name in TRAINING], "taxonomy": str(folder / "taxonomy.yaml")}
    return new_plan("demo", own | dict(changes or {}), out, progress=progress)


def _card(name: str) -> dict[str, Any]:
    return {
        "name": name,
        "title": "Street scenes drawn by a program",
        "homepage": "none",
        "licence": "MIT",
        "root": f"data/{name}",
        "layouts": [{"images": "images/{split}/*", "masks": "masks/{split}/*"}],
        "void": 255,
        "classes": [{"id": id, "name": thing, "color": [*THINGS[thing]]} for id, thing in enumerate(meanings(name))],
    }
