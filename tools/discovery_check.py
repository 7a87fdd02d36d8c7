"""How well meanings are suggested for a dataset whose names are hidden, against its known meanings.

    python tools/discovery_check.py RUN DATASET [--taxonomy FILE] [--split train] [--images 500]

RUN should not have been trained on DATASET. Every pair of its meanings is also swapped and audited.
"""

import argparse
import tempfile
import time
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np

import unitax
from unitax.data.check import evenly
from unitax.data.dataset import Dataset
from unitax.discovery.audit import audit
from unitax.discovery.evidence import gather_evidence
from unitax.discovery.proposal import proposal_text
from unitax.discovery.suggest import suggest
from unitax.evaluation.model import count
from unitax.inference.options import PLAIN
from unitax.taxonomy.resolve import resolve
from unitax.taxonomy.source import read_source


def main(run, name, taxonomy, split, images):
    segmenter = unitax.load(run)
    informed = segmenter.with_taxonomy(taxonomy) if taxonomy else segmenter
    (dataset,) = segmenter.space.open(name)
    frames = evenly(dataset.frames(split), images)
    true = informed.meanings(dataset.card)
    rows = [
        {"id": e.ids, "name": str(row), "scored": e.scored, "color": e.color}
        for row, e in enumerate(dataset.card.table)
    ]
    hidden = Dataset(dataset.card.changed(name="hidden", classes=rows), dataset.root)

    began = time.process_time()
    list(count(informed, dataset, frames, PLAIN))
    evaluated = time.process_time()
    evidence = gather_evidence(segmenter, hidden, frames, len(frames))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "t.yaml")
        proposal = suggest(segmenter.source, [hidden.card], [evidence])
        path.write_text(proposal_text(proposal, path))
        cost = (time.process_time() - evaluated) / (evaluated - began)
        print(path.read_text())
        found = list(resolve(read_source(path))["hidden"].values())

    scored = dataset.card.scored_rows
    mains = {row: next(iter(found[row].ranks), None) for row in scored}
    same = [row for row in scored if mains[row] == next(iter(true[row].ranks))]
    inside = [row for row in scored if mains[row] in true[row].ranks]
    print(f"The known main concept: {len(same)} of {len(scored)}. A concept of the known meaning: {len(inside)}.")
    print(f"Marked CHECK: {sum(bool(line.doubt) for line in proposal.datasets['hidden'])}.")
    ours, theirs = (segmenter.space.taxonomy.project([side[row] for row in scored]) for side in (found, true))
    agree = np.array([(a and dataset.card.names[int(a)]) == b for a, b in zip(ours, theirs, strict=True)])
    pixels = evidence.pixels[scored].sum(0)
    print(f"Labelled pixels that count for the same class: {pixels[agree].sum() / pixels.sum():.1%}.")
    print(f"Suggesting took {cost:.2f} times the CPU time of one evaluation.")

    def contradicted(meanings):
        return [finding.name for finding in sorted(audit(evidence, meanings), key=lambda finding: -finding.strength)]

    pairs, missed = list(combinations(scored, 2)), []
    for a, b in pairs:
        swapped = [*true]
        swapped[a], swapped[b] = replace(true[a], ranks=true[b].ranks), replace(true[b], ranks=true[a].ranks)
        if set(contradicted(swapped)[:2]) != {true[a].name, true[b].name}:
            missed.append(f"{true[a].name}/{true[b].name}")
    print(f"The audit puts both first for {len(pairs) - len(missed)} of {len(pairs)} swaps. Missed: {missed}")
    print(f"With the known meanings it lists: {contradicted(true)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("run")
    parser.add_argument("name", metavar="dataset", help="a bundled name or a card")
    parser.add_argument("--taxonomy", help="a file with the dataset's meanings, if the run's lacks them")
    parser.add_argument("--split", default="train")
    parser.add_argument("--images", type=int, default=500)
    main(**vars(parser.parse_args()))
