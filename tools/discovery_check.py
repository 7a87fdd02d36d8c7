"""How well meanings are suggested for a bundled dataset whose names are hidden, against its bundled meanings.

    python tools/discovery_check.py RUN DATASET [CLASS CLASS]

RUN should not have been trained on DATASET. With two classes, their meanings are swapped and audited too.
"""

import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

import unitax
from unitax.data.dataset import Dataset
from unitax.discovery.audit import audit
from unitax.discovery.evidence import gather_evidence
from unitax.discovery.proposal import write_proposal
from unitax.discovery.suggest import suggest
from unitax.evaluation.model import count
from unitax.inference.options import PLAIN
from unitax.taxonomy.resolve import resolve
from unitax.taxonomy.source import read_source


def main(run, name, *swapped):
    segmenter = unitax.load(run)
    (dataset,) = segmenter.run.datasets(name)
    frames, true = dataset.frames("train"), segmenter.meanings(dataset.card)
    rows = [{"id": e.ids, "name": str(row), "scored": e.scored} for row, e in enumerate(dataset.card.table)]
    hidden = Dataset(dataset.card.changed(name="hidden", classes=rows), dataset.root)

    began = time.perf_counter()
    count(segmenter, dataset, frames, PLAIN)
    evaluated = time.perf_counter()
    evidence = gather_evidence(segmenter, hidden, frames, len(frames))
    with tempfile.TemporaryDirectory() as folder:
        write_proposal(suggest(segmenter.source, [hidden.card], [evidence]), path := Path(folder, "t.yaml"))
        cost = (time.perf_counter() - evaluated) / (evaluated - began)
        print(path.read_text())
        found = list(resolve(read_source(path))["hidden"].values())

    scored = dataset.card.scored_rows
    mains = {row: next(iter(found[row].ranks), None) for row in scored}
    same = [row for row in scored if mains[row] == next(iter(true[row].ranks))]
    inside = [row for row in scored if mains[row] in true[row].ranks]
    print(f"The bundled main concept: {len(same)} of {len(scored)}. A concept of the bundled meaning: {len(inside)}.")
    ours, theirs = (segmenter.run.taxonomy.project([side[row] for row in scored]) for side in (found, true))
    agree = np.array([(a and dataset.card.names[int(a)]) == b for a, b in zip(ours, theirs, strict=True)])
    pixels = evidence.pixels[scored].sum(0)
    print(f"Labelled pixels that count for the same class: {pixels[agree].sum() / pixels.sum():.1%}.")
    print(f"Suggesting took {cost:.2f} times one evaluation.")

    if swapped:
        first, second = map(dataset.card.names.index, swapped)
        true[first], true[second] = (
            replace(true[a], ranks=true[b].ranks) for a, b in ((first, second), (second, first))
        )
        findings = sorted(audit(evidence, true), key=lambda finding: -finding.strength)
        print("Audit:", [(finding.name, round(finding.strength, 2)) for finding in findings])


if __name__ == "__main__":
    main(*sys.argv[1:])
