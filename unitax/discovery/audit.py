"""Finding the meanings that the data contradicts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from unitax.discovery.evidence import Evidence
from unitax.taxonomy.resolve import DatasetClass

_LEAST_PIXELS = 200
_LEAST_SHARE = 0.15
_LEAST_TIE = 0.1


@dataclass(frozen=True)
class Finding:
    dataset: str
    name: str  # of the class
    seen_as: str  # the universal class that its meaning lacks most
    counts_for: str | None  # the class whose meaning holds that one
    share: float  # of the class's pixels that are seen as that
    agreement: float  # the share of its pixels that its meaning covers
    strength: float
    frames: list[str]


def audit(evidence: Evidence, meanings: Sequence[DatasetClass]) -> list[Finding]:
    """The findings for one dataset, whose `meanings` are in the order of its card.

    A weak model loses a small class to its surroundings, but that class then has few of their pixels. A wrong meaning
    shows both ways: much of the class looks like something else, and that something lies mostly in this class. The
    strength is the geometric mean of the two shares, lowered by the same mean for the meaning as it is.
    """
    targets = evidence.taxonomy.project(meanings)
    labelled = [row for row, meaning in enumerate(meanings) if meaning.ranks]
    totals = np.maximum(1, evidence.pixels[labelled].sum(0))
    findings = []
    for row in labelled:
        pixels, name = evidence.pixels[row], meanings[row].name
        own = np.array([target == name for target in targets])
        if pixels.sum() < _LEAST_PIXELS or not own.any():  # the model cannot judge what it has no class for
            continue
        shares = pixels / pixels.sum()
        ties = np.sqrt(shares * pixels / totals)
        rival = int(np.where(own, -1, ties).argmax())
        agreement = float(shares[own].sum())
        support = np.sqrt(agreement * pixels[own].sum() / totals[own].sum())
        outweighs = ties[rival] > max(_LEAST_TIE, 2 * support)
        lies_here = pixels[rival] > totals[rival] / 2 and shares[rival] > _LEAST_SHARE
        if own[rival] or not (outweighs or lies_here):
            continue
        findings.append(
            Finding(
                evidence.card.name,
                name,
                evidence.taxonomy.names[rival],
                targets[rival],
                float(shares[rival]),
                agreement,
                float(ties[rival] ** 2 / (ties[rival] + 4 * support)),
                [evidence.images[index] for index in evidence.examples[row, rival] if index >= 0],
            )
        )
    return findings
