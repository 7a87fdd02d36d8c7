"""What a score of format 1 lacks, worked out from the rest of its run. The files stay as they are."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open

from unitax.core.files import read_json
from unitax.runs.run import Run

_NEARLY_DONE = 0.98  # the log gives the time spent only to about this precision


def upgraded(score: dict[str, Any], counts: dict[str, np.ndarray] | None, run: Path) -> dict[str, Any]:
    """The fields of a stored score, with those that format 2 adds. Its content stays unknown."""
    score = score | {"done": _done(run, score["step"])}
    if counts:
        hits, _, missed = counts["closed"].sum(0)
        absent = [name for name, pixels in zip(score["figures"]["iou"], hits + missed, strict=True) if not pixels]
        score |= {"absent": absent}
    return score


def _done(run: Path, step: int) -> float:
    """The share of its schedule that the run had reached at a step."""
    with suppress(SafetensorError, OSError, KeyError), safe_open(run / "checkpoint.safetensors", "numpy") as file:
        clock = json.loads((file.metadata() or {})["unitax"])
        return min(1, clock["done"] * (step / max(1, clock["step"])))
    config = read_json(run / "run.json")["config"]  # the checkpoint was deleted
    if not config["minutes"]:
        return min(1, step / (config["steps"] or sum(stage["steps"] for stage in config["stages"])))
    logged = [record for record in Run(run).read_metrics() if "images_per_second" in record and record["step"] <= step]
    images = np.diff([0, *(record["step"] for record in logged)]) * max(s["batch_size"] for s in config["stages"])
    share = float((images / [record["images_per_second"] for record in logged]).sum() / (60 * config["minutes"]))
    return share if logged and share < _NEARLY_DONE else 1
