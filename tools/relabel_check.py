"""How well `relabel` restores CamVid's eleven classes from five coarse ones, and what it costs.

    python tools/relabel_check.py RUN [--split val] [--out DIR]

RUN knows CamVid's classes. The coarse dataset is new to it, and its masks hold nothing but the five.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np

import unitax
from unitax.core.files import write_file
from unitax.core.memory import keep_freed_memory
from unitax.core.outputs import Outputs
from unitax.core.yamlfile import dump_yaml
from unitax.data.dataset import open_datasets
from unitax.data.reader import Reader
from unitax.data.writers.masks import MaskWriter
from unitax.discovery.relabel import RelabelJob, Relabeller
from unitax.discovery.targets import targets_for

COARSE = {
    "sky": ["sky"],
    "ground": ["road", "pavement"],
    "structure": ["building", "tree", "fence"],
    "furniture": ["pole", "signsymbol"],
    "moving": ["car", "pedestrian", "bicyclist"],
}


def write_coarse(segmenter, camvid, split, folder):
    """The dataset, a taxonomy that knows it, and the coarse row of each of CamVid's rows (and of void)."""
    holder = {name: row for row, names in enumerate(COARSE.values()) for name in names}
    merged = np.array([*(holder.get(name, -1) for name in camvid.card.names), -1])
    card = camvid.card.changed(name="coarse", void=255, classes=[{"id": n, "name": c} for n, c in enumerate(COARSE)])
    frames, reader = camvid.frames(split), Reader(camvid.card)
    writer = MaskWriter(Outputs(folder, "check"), card, camvid, {split: frames})
    for frame in frames:
        writer.add(split, frame, merged[reader.labels(frame)])
    (coarse,) = open_datasets([str(writer.finish())])
    taxonomy = segmenter.source.to_data()
    taxonomy["datasets"]["coarse"] = {name: [f"camvid/{part}" for part in parts] for name, parts in COARSE.items()}
    write_file(folder / "meanings.yaml", dump_yaml(taxonomy))
    return coarse, folder / "meanings.yaml", merged


def main(run, split, out):
    keep_freed_memory()
    segmenter = unitax.load(run)
    (camvid,) = segmenter.space.open("camvid")
    coarse, taxonomy, merged = write_coarse(segmenter, camvid, split, out / "coarse")
    segmenter = segmenter.with_taxonomy(taxonomy)
    segmenter.predict(camvid.frames(split)[0].image)  # the first frame is slower

    began = time.process_time()
    plain = unitax.evaluate(segmenter, "camvid", split, progress=False)["camvid"]
    evaluated = time.process_time()
    (target,), _ = targets_for(segmenter.space, "camvid", [None])
    frames = {split: coarse.frames(split)}
    result = RelabelJob(Relabeller(segmenter, coarse, target), frames, Outputs(out / "fine", "relabel")).run()
    cost = (time.process_time() - evaluated) / (evaluated - began)

    (fine,), count = open_datasets([str(result.path)]), len(camvid.card.table)
    confusion, strays = np.zeros((count, count), int), 0
    for true, made in zip(camvid.frames(split), fine.frames(split), strict=True):
        truth, rows = Reader(camvid.card).labels(true), Reader(fine.card).labels(made)
        strays += int((merged[truth] != merged[rows]).sum())
        np.add.at(confusion, (truth[merged[truth] >= 0], rows[merged[truth] >= 0]), 1)
    scored = camvid.card.scored_rows
    iou = confusion.diagonal()[scored] / (confusion.sum(0) + confusion.sum(1) - confusion.diagonal())[scored]
    for row, value in zip(scored, iou, strict=True):
        name = camvid.card.names[row]
        print(f"{name:12} predict {100 * plain['iou'][name]:5.1f}   relabel {100 * value:5.1f}")
    print(f"{'mIoU':12} predict {100 * plain['miou']:5.1f}   relabel {100 * iou.mean():5.1f}")
    print(f"Pixels outside their old label: {strays}. CPU time: {cost:.2f} times one evaluation.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run")
    parser.add_argument("--split", default="val")
    parser.add_argument("--out", type=Path, help="an empty folder in which to keep the datasets and the page")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        main(given.run, given.split, given.out or Path(scratch))
