"""How well meanings are suggested for a bundled dataset whose names are hidden, against its bundled meanings.

    python tools/discovery_check.py RUN DATASET [SPLIT]

RUN should not have been trained on DATASET. Every pair of its meanings is also swapped and audited.
"""

import sys
import tempfile
import time
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np

import unitax
from unitax.data.dataset import Dataset
from unitax.discovery.audit import audit
from unitax.discovery.evidence import gather_evidence
from unitax.discovery.proposal import proposal_text
from unitax.discovery.suggest import suggest
from unitax.evaluation.model import count
from unitax.inference.options import PLAIN
from unitax.taxonomy.resolve import resolve
from unitax.taxonomy.source import read_source


def main(run, name, split="train"):
    segmenter = unitax.load(run)
    (dataset,) = segmenter.space.open(name)
    frames, true = dataset.frames(split), segmenter.meanings(dataset.card)
    rows = [{"id": e.ids, "name": str(row), "scored": e.scored} for row, e in enumerate(dataset.card.table)]
    hidden = Dataset(dataset.card.changed(name="hidden", classes=rows), dataset.root)

    began = time.perf_counter()
    count(segmenter, dataset, frames, PLAIN)
    evaluated = time.perf_counter()
    evidence = gather_evidence(segmenter, hidden, frames, len(frames))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "t.yaml")
        path.write_text(proposal_text(suggest(segmenter.source, [hidden.card], [evidence]), path))
        cost = (time.perf_counter() - evaluated) / (evaluated - began)
        print(path.read_text())
        found = list(resolve(read_source(path))["hidden"].values())

    scored = dataset.card.scored_rows
    mains = {row: next(iter(found[row].ranks), None) for row in scored}
    same = [row for row in scored if mains[row] == next(iter(true[row].ranks))]
    inside = [row for row in scored if mains[row] in true[row].ranks]
    print(f"The bundled main concept: {len(same)} of {len(scored)}. A concept of the bundled meaning: {len(inside)}.")
    ours, theirs = (segmenter.space.taxonomy.project([side[row] for row in scored]) for side in (found, true))
    agree = np.array([(a and dataset.card.names[int(a)]) == b for a, b in zip(ours, theirs, strict=True)])
    pixels = evidence.pixels[scored].sum(0)
    print(f"Labelled pixels that count for the same class: {pixels[agree].sum() / pixels.sum():.1%}.")
    print(f"Suggesting took {cost:.2f} times one evaluation.")

    def contradicted(meanings):
        return [finding.name for finding in sorted(audit(evidence, meanings), key=lambda finding: -finding.strength)]

    pairs, missed = list(combinations(scored, 2)), []
    for a, b in pairs:
        swapped = [*true]
        swapped[a], swapped[b] = replace(true[a], ranks=true[b].ranks), replace(true[b], ranks=true[a].ranks)
        if set(contradicted(swapped)[:2]) != {true[a].name, true[b].name}:
            missed.append(f"{true[a].name}/{true[b].name}")
    print(f"The audit puts both first for {len(pairs) - len(missed)} of {len(pairs)} swaps. Missed: {missed}")
    print(f"With the bundled meanings it lists: {contradicted(true)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
