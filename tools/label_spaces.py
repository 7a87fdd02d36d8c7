"""Universal against merge against concat on the demo's drawn data, three seeds each.

python tools/label_spaces.py [FOLDER]
"""

import sys
from collections import defaultdict
from pathlib import Path

import numpy as np

import unitax
from unitax.core.memory import keep_freed_memory
from unitax.demo.datasets import FINE, TRAINING, demo_plan, write_demo
from unitax.runs.scores import latest_scores
from unitax.taxonomy.compiler import LABEL_SPACES
from unitax.training.launch import train


def main(folder):
    keep_freed_memory()
    write_demo(folder)
    print(f"| Label space | Logits | {' | '.join(TRAINING)} | {FINE} | pickup IoU |\n|---|---|{'--:|' * 5}")
    for space in LABEL_SPACES:
        results = defaultdict(lambda: defaultdict(list))
        for seed in range(3):
            segmenter = train(demo_plan(folder, folder / f"{space}-{seed}", {"label_space": space, "seed": seed}))
            fine = unitax.evaluate(segmenter, folder / f"{FINE}.yaml", progress=False)[FINE]
            results["concept"][FINE].append(fine["miou"])
            results["concept"]["pickup"].append(fine["iou"]["pickup"])
            for score in latest_scores(segmenter.run.folder):
                results[score.options.get("logits", "concept")][score.dataset].append(score.figures["miou"])
        for way, found in results.items():
            columns = [100 * np.array(found[name]) for name in (*TRAINING, FINE, "pickup")]
            cells = [f"{values.mean():.1f} ± {values.std(ddof=1):.1f}" if len(values) else "" for values in columns]
            print(f"| {space} | {way} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "runs/label-spaces"))
