"""How long commands take and how much memory they need, on large generated inputs. Needs Linux.

    python tools/limits.py [--flat]

--flat also trains a tiny network for 5,000 steps and prints its memory along the way.
"""

import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
import yaml

from unitax.data.dataset import open_datasets

UNITAX = [sys.executable, "-m", "unitax"]


def run(title, *arguments):
    began = time.perf_counter()
    process = subprocess.Popen([*UNITAX, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    errors, (_, status, usage) = process.stderr.read(), os.wait4(process.pid, 0)
    assert status == 0, errors.decode()
    if title:
        print(f"| {title} | {time.perf_counter() - began:.2f} s | {usage.ru_maxrss / 1e6 * 1.024:.2f} GB |", flush=True)


def write_dataset(root, classes, sizes):
    for split, (height, width) in sizes.items():
        ids = cv2.resize(
            np.random.default_rng(0).integers(classes, size=(20, 20)).astype(np.uint8),
            (width, height),
            interpolation=cv2.INTER_NEAREST,
        )
        for kind, pixels in (("images", cv2.applyColorMap(ids, cv2.COLORMAP_TURBO)), ("masks", ids)):
            (root / kind / split).mkdir(parents=True)
            cv2.imwrite(root / kind / split / "0.png", pixels)
    layout = {"images": "images/{split}/*", "masks": "masks/{split}/*"}
    card = {"root": ".", "layouts": [layout], "classes": [{"id": id, "name": f"c{id}"} for id in range(classes)]}
    (root / "big.yaml").write_text(yaml.safe_dump(card))
    return root / "big.yaml"


def main(root):
    print("| Case | Time | Peak memory |\n|---|--:|--:|")
    run("`unitax --help`", "--help")
    run("`compile-taxonomy all`", "compile-taxonomy", "all")

    rng, lines = random.Random(0), ["datasets:"]
    for dataset in range(50):
        concepts = rng.sample(range(5000), 3000)
        lines += [f" d{dataset}:", *(f"  k{k}: [{', '.join(f'c{c}' for c in concepts[k::1000])}]" for k in range(1000))]
    (root / "huge.yaml").write_text("\n".join(lines))
    run("Compiling 50 datasets of 1,000 classes", "compile-taxonomy", root / "huge.yaml")

    for kind, extension in (("images", "jpg"), ("annotations", "png")):
        (root / "ade20k" / kind / "training").mkdir(parents=True)
        for number in range(100_000):
            (root / "ade20k" / kind / "training" / f"{number}.{extension}").touch()
    began = time.perf_counter()
    count = len(open_datasets("ade20k", root)[0].frames("train"))
    print(f"| Listing {count:,} pairs | {time.perf_counter() - began:.2f} s | |")

    card = write_dataset(root / "big", 200, {"train": (300, 400), "val": (300, 400), "large": (3000, 4000)})
    card.write_text(card.read_text() + "splits: {train: {}, val: {}, large: {}}\n")
    start = ("train", "--datasets", card, "--recipe", "swiftnet", "--weights", "none")
    run("", *start, "--steps", 1, "--out", root / "run")
    run("Evaluating a 4000x3000 image, 200 classes, SwiftNet-RN18", "evaluate", root / "run", "--split", "large")

    for number in range(100):
        shutil.copytree(root / "run", root / f"runs/{number}", ignore=shutil.ignore_patterns("*.safetensors"))
    run("A leaderboard of 100 runs", "leaderboard", root / "runs")

    if "--flat" in sys.argv:
        small = ("--backbone", "test_resnet", "--crop", 32, "--batch-size", 2, "--set", "model.width=8")
        rest = (
            "--steps",
            5000,
            "--set",
            "validate_every=1000",
            "--set",
            "checkpoint_minutes=0.2",
            "--out",
            root / "long",
        )
        process, seen = subprocess.Popen([*UNITAX, *map(str, (*start, *small, *rest))], stdout=subprocess.DEVNULL), 0
        while process.poll() is None:
            log = root / "long/metrics.jsonl"
            if log.exists() and (step := 10 * log.read_text().count('"loss"')) >= 1000 * seen + 900:
                pages, seen = int(Path(f"/proc/{process.pid}/statm").read_text().split()[1]), seen + 1
                print(f"| Resident memory at step {step} | | {pages * os.sysconf('SC_PAGE_SIZE') / 1e9:.3f} GB |")
            time.sleep(0.2)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ["UNITAX_CACHE"] = f"{folder}/cache"
        main(Path(folder))
