"""What the accuracy experiments share. Each keeps its runs, so the same command goes on where it was stopped."""

import argparse
import json
import platform
import statistics
import timeit
from pathlib import Path

import torch

import unitax
from unitax.core.files import write_file
from unitax.core.memory import keep_freed_memory
from unitax.models.machine import choose_device, choose_precision
from unitax.runs.scores import latest_scores

HERE = Path(__file__).parent
STREETS = ["kitti", "camvid", "facades"]
FIVE = {"kitti": "kitti", "camvid": "camvid"} | {
    name: str(HERE / "five" / f"{name}.yaml") for name in ("facades", "msrc", "corridors")
}
MEANINGS = HERE / "five" / "meanings.yaml"


def arguments(description, minutes):
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--minutes", type=float, default=minutes, help="of training, for a run of full length")
    parser.add_argument("--steps", type=int, help="in place of minutes, where the machine is shared")
    parser.add_argument("--runs", type=Path, default=Path("runs/accuracy"), help="where the runs are kept")
    parser.add_argument("--results", type=Path, default=HERE / "results", help="where the figures are kept")
    return parser


class Experiment:
    """Rows of figures, kept in RESULTS/NAME-LENGTH.json. The data is found through UNITAX_DATA."""

    def __init__(self, name, options):
        keep_freed_memory(training=True)  # as the command does
        self.options = options
        self.length = f"{options.steps}steps" if options.steps else f"{options.minutes:g}min"
        self.path = options.results / f"{name}-{self.length}.json"
        self.rows = {}

    def train(self, name, datasets, share=1, recipe="default", **settings):
        """The run of this name, given a share of the time. Experiments that name the same run share it."""
        steps, minutes = self.options.steps, self.options.minutes
        length = {"steps": max(1, round(steps * share))} if steps else {"minutes": minutes * share}
        out = self.options.runs / f"{name}-{self.length}"
        return unitax.train(datasets, out=out, recipe=recipe, **length, **settings)

    def train_on_five(self, names=tuple(FIVE), share=1, recipe="default", label_space="universal"):
        name = f"{'+'.join(names)}-{recipe}-{label_space}"
        datasets = [FIVE[name] for name in names]
        return self.train(name, datasets, share, recipe, taxonomy=MEANINGS, label_space=label_space)

    def record(self, row, **figures):
        self.rows[row] = figures
        self.path.parent.mkdir(parents=True, exist_ok=True)
        write_file(self.path, json.dumps({"machine": machine(), "rows": self.rows}, indent=1) + "\n")

    def print_table(self):
        columns = list(dict.fromkeys(column for figures in self.rows.values() for column in figures))
        print(f"\n| | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
        for row, figures in self.rows.items():
            print(f"| {row} | {' | '.join(str(figures.get(column, '')) for column in columns)} |")
        print(f"\nWrote {self.path}")


def percent(fraction):
    return round(100 * fraction, 1)


def mious(segmenter, names, **options):
    """Val mIoU in percent on some of the five datasets. What the training has scored already is not scored again."""
    wanted = {key: value for key, value in options.items() if value is not None}
    found = {
        s.dataset: s.figures for s in latest_scores(segmenter.run.folder) if (s.split, s.options) == ("val", wanted)
    }
    if missing := [FIVE[name] for name in names if name not in found]:
        found |= unitax.evaluate(segmenter, missing, **options)
    return {name: percent(found[name]["miou"]) for name in names}


def with_mean(scores):
    return scores | {"mean": round(sum(scores.values()) / len(scores), 1)}


def frame_milliseconds(segmenter, scales=None):
    """The time to read and predict one KITTI frame in float32."""
    frame = segmenter.space.open("kitti")[0].labelled_frames("val")[0]
    times = timeit.repeat(lambda: segmenter.predict(frame.image, labels="kitti", scales=scales), number=1, repeat=6)
    return round(1000 * statistics.median(times[1:]))


def machine():
    device = choose_device()
    return {
        "device": torch.cuda.get_device_name(device) if device.type == "cuda" else platform.machine(),
        "instructions": torch.backends.cpu.get_cpu_capability(),
        "threads": torch.get_num_threads(),
        "precision": str(choose_precision("auto", device)).removeprefix("torch."),
        "torch": torch.__version__,
    }
