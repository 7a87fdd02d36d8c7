"""How many spoilt masks `audit-labels` puts among the first 15% of its list, and what it costs.

    python tools/audit_check.py RUN DATASET [--split val] [--taxonomy FILE] [--objects car,person] [--cost]

Each trial spoils a tenth of the masks, in the five ways of spoil.py in turn. The model sees each frame once, and its
opinion serves all trials.
"""

import argparse
import tempfile
import time
from collections import Counter, defaultdict

import numpy as np
from spoil import WAYS

import unitax
from unitax.core.memory import keep_freed_memory
from unitax.data.reader import Reader
from unitax.discovery.contradictions import Judge, contradiction
from unitax.discovery.suspects import audit_labels
from unitax.discovery.suspects_page import suspects_page
from unitax.discovery.suspicion import SUSPECT, verdicts

OBJECTS = "car,pedestrian,bicyclist,person,rider,truck,bus,window,balcony,shop"
TRIALS, SPOILT, FIRST = 200, 0.1, 0.15
VERSIONS = 2  # of each fault in each frame


def measure(segmenter, dataset, frames, objects):
    """For each frame, lists of (contradiction, baseline) by the way that it is spoilt. None is the mask as it is."""
    card, reader, rng = dataset.card, Reader(dataset.card), np.random.default_rng(0)
    judge, measured = Judge(segmenter.space, card), []
    kinds = {"classes": card.scored_rows, "objects": [row for row in card.scored_rows if card.names[row] in objects]}
    for index, frame in enumerate(frames):
        image, rows = reader.read(frame)
        opinion = judge.opinion(segmenter.tiles(image, card), rows.shape)
        versions = defaultdict(list, {None: [judged(opinion, judge.cells(rows))]})
        for way in WAYS * VERSIONS:
            other = frames[(index + rng.integers(1, len(frames))) % len(frames)]
            if (spoilt := way(rows, rng, other=lambda other=other: reader.labels(other), **kinds)) is not None:
                versions[way.__name__].append(judged(opinion, judge.cells(spoilt)))
        measured.append(versions)
    return measured


def judged(opinion, cells):
    """The baseline is the share of pixels whose label gets under 2% of the probability."""
    unlikely = np.take_along_axis(opinion.mass, cells[None], 0)[0] < 0.02
    return contradiction(opinion, cells)[0], (unlikely & (cells >= 0)).mean()


def trials(measured):
    """By the way of spoiling, whether each spoilt mask came early in our list and in the baseline's, and its kind."""
    rng, count, results = np.random.default_rng(1), len(measured), defaultdict(list)
    for trial in range(TRIALS):
        chosen, spoilt = [versions[None][0] for versions in measured], {}
        for turn in range(round(SPOILT * count)):
            way = WAYS[(trial + turn) % len(WAYS)].__name__
            index = rng.choice([i for i in range(count) if measured[i][way] and i not in spoilt])
            spoilt[index], chosen[index] = way, measured[index][way][rng.integers(len(measured[index][way]))]
        found = verdicts([one for one, _ in chosen])
        lists = [verdict.score for verdict in found], [baseline for _, baseline in chosen]
        ours, plain = (np.argsort(np.negative(scores), kind="stable")[: round(FIRST * count)] for scores in lists)
        for index, way in spoilt.items():
            results[way].append((index in ours, index in plain, found[index].kind))
    return results


def report(measured):
    results = trials(measured)
    results = {way.__name__: results[way.__name__] for way in WAYS}
    for way, found in (results | {"all": [one for some in results.values() for one in some]}).items():
        ours, plain, kinds = zip(*found, strict=True)
        told = ", ".join(f"{kind} {n / len(kinds):.0%}" for kind, n in Counter(kinds).most_common(2))
        print(f"{way:17} found {np.mean(ours):6.1%}   by the 2% rule {np.mean(plain):6.1%}   told as {told}")
    alarms = sum(verdict.score >= SUSPECT for verdict in verdicts([versions[None][0][0] for versions in measured]))
    print(f"Unspoilt, {alarms} of {len(measured)} frames stand out.")


def cost(segmenter, dataset, split, spec):
    began = time.process_time()
    unitax.evaluate(segmenter, [spec], split, progress=False)
    evaluated = time.process_time()
    with tempfile.TemporaryFile() as sketches:
        suspects_page(audit_labels(segmenter, [(dataset, {split: dataset.frames(split)})], sketches=sketches), [])
    print(
        f"CPU time, with the page: {(time.process_time() - evaluated) / (evaluated - began):.2f} times one evaluation."
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run")
    parser.add_argument("dataset")
    parser.add_argument("--split", default="val")
    parser.add_argument("--taxonomy")
    parser.add_argument("--objects", default=OBJECTS, help="the classes whose pieces may go missing")
    parser.add_argument("--every", type=int, default=1, help="use only each Nth frame")
    parser.add_argument("--cost", action="store_true", help="also time an evaluation and an audit")
    given = parser.parse_args()
    keep_freed_memory()
    segmenter = unitax.load(given.run, taxonomy=given.taxonomy)
    (dataset,) = segmenter.space.open([given.dataset])
    report(measure(segmenter, dataset, dataset.frames(given.split)[:: given.every], given.objects.split(",")))
    if given.cost:
        cost(segmenter, dataset, given.split, given.dataset)
