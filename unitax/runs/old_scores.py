"""What a score of format 1 lacks, worked out from the rest of its run. The files stay as they are."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any, get_args

import numpy as np
from safetensors import SafetensorError, safe_open

from unitax.core.files import read_json
from unitax.data.scoring import MeanOver, Rule
from unitax.runs.resampling import Bootstrap, block_length, resample
from unitax.runs.run import Run

_NEARLY_DONE = 0.98  # the log gives the time spent only to about this precision


def upgraded(score: dict[str, Any], counts: dict[str, np.ndarray] | None, run: Path) -> dict[str, Any]:
    """The fields of a stored score, with those that format 2 adds. Its content stays unknown."""
    score = score | {"done": done_in_format_1(run, score["step"])}
    if counts:
        hits, _, missed = counts["closed"].sum(0)
        absent = [name for name, pixels in zip(score["figures"]["iou"], hits + missed, strict=True) if not pixels]
        rule, block = _rule(score, counts), block_length(counts)
        score |= {"absent": absent, "block": block, "mean_over": rule.mean_over}
        if block > 1:
            score["resampled"] = resample(counts, rule, block)
    return score


def _rule(score: dict[str, Any], counts: dict[str, np.ndarray]) -> Rule:
    """The way of taking the mean that gives the stored draws."""
    bootstrap, stored = Bootstrap(counts["key"], 1), score["resampled"]["miou"]
    rules = [Rule(mean_over=over) for over in get_args(MeanOver)]
    return min(rules, key=lambda rule: np.abs(bootstrap.means(counts["closed"], rule) - stored).max().round(5))


def done_in_format_1(run: Path, step: int) -> float:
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
