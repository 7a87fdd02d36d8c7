"""Whether the model of the five datasets gives a street's fences and trees their own names.

python tools/accuracy/names.py --minutes 10
"""

import numpy as np
from experiment import FIVE, Experiment, arguments, percent

from unitax.data.cache import FrameStore

RIVALS = {"fence": "railing", "tree": "plant"}
LABELS = {
    "kitti": {"fence": "fence", "tree": "vegetation"},
    "camvid": {"fence": "fence", "tree": "tree"},
    "facades": {"fence": "fence", "tree": "vegetation"},
}


def right_shares(segmenter, name):
    """Of the val pixels with each label that get the right name or its rival, the percentage with the right one."""
    (dataset,) = segmenter.space.open([FIVE[name]])
    store, classes = FrameStore(dataset), segmenter.classes
    counts = {right: np.zeros(len(classes)) for right in RIVALS}
    for frame in dataset.labelled_frames("val"):
        image, rows = store.read(frame)
        mask = segmenter.predict(image).mask
        for right, label in LABELS[name].items():
            counts[right] += np.bincount(mask[rows == dataset.card.names.index(label)], minlength=len(classes))
    shares = {}
    for right, rival in RIVALS.items():
        won, lost = counts[right][[classes.index(right), classes.index(rival)]]
        shares[right] = percent(won / (won + lost)) if won + lost else None
    return shares


def main():
    experiment = Experiment("names", arguments(__doc__, minutes=10).parse_args())
    segmenter = experiment.train_on_five()
    for name in LABELS:
        experiment.record(name, **right_shares(segmenter, name))
    experiment.print_table()


if __name__ == "__main__":
    main()
