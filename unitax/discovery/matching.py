"""Deciding which concepts each class of a new dataset holds, from a model's evidence and from names.

Two shares describe a label and a universal class: *share*, the part of the label's pixels that are seen as the class,
and *purity*, the part of the class's pixels that lie in the label.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from unitax.core.names import join_names
from unitax.core.words import GROUPS, bare, is_background, is_numbered, is_void, nearly
from unitax.data.card import Card
from unitax.discovery.evidence import Evidence
from unitax.taxonomy.resolve import DatasetClass
from unitax.taxonomy.source import OTHER

_LEAST_PIXELS = 30
_LEAST_SHARE = 0.005
_NAME_BONUS = 4
_PART_SHARE = 0.6  # of a label that has no class of its own, for it to be a part of someone else's
_CLEAN = 0.9  # the share of two labels that must be explained before they may split a class between them


@dataclass
class Match:
    """One class's meaning in the making. With nothing in it, the class needs a new concept."""

    name: str
    special: Literal["ignore", "rest"] | None = None
    concepts: list[str] = field(default_factory=list)
    parts: list[str] = field(default_factory=list)  # the concepts that it has a part of
    profile: np.ndarray | None = None  # its shares of the universal classes
    reason: str = ""
    doubt: str = ""


class Vocabulary:
    """What names mean in the datasets that a taxonomy has."""

    def __init__(self, classes: Sequence[DatasetClass], concepts: Sequence[str]) -> None:
        votes: dict[str, Counter[tuple[str, ...]]] = {}
        for held in classes:
            if held.ranks and OTHER not in held.ranks and not is_numbered(held.name):
                votes.setdefault(bare(held.name), Counter())[tuple(held.ranks)] += 1
        self.meanings = {
            word: known for word, group in GROUPS.items() if (known := tuple(c for c in group if c in concepts))
        }
        self.meanings |= {bare(concept): (concept,) for concept in concepts if not is_numbered(concept)}
        self.meanings |= {word: counts.most_common(1)[0][0] for word, counts in votes.items()}

    def look_up(self, name: str) -> tuple[tuple[str, ...], bool]:
        """The concepts for a name, and whether it matched exactly."""
        if is_numbered(name):
            return (), False
        if bare(name) in self.meanings:
            return self.meanings[bare(name)], True
        return self.meanings.get(nearly(name, self.meanings) or "", ()), False


def match_card(card: Card, vocabulary: Vocabulary, evidence: Evidence | None) -> list[Match]:
    """A match for each row of the card. No concept is given to two of them."""
    matches = [Match(entry.name) for entry in card.table]
    for match, entry in zip(matches, card.table, strict=True):
        if (
            is_void(entry.name)
            or card.void in entry.ids
            or (not entry.scored and (is_numbered(entry.name) or is_background(entry.name)))
        ):
            match.special, match.reason = "ignore", "void in the card or by its name"
        elif is_background(entry.name) and not any(other.special == "rest" for other in matches):
            match.special, match.reason = "rest", "a background by its name"
    named = [((), False) if match.special else vocabulary.look_up(match.name) for match in matches]
    judged = _by_evidence(matches, named, evidence) if evidence else set()
    _by_names(matches, named, judged, evidence)
    return matches


def _by_evidence(matches: list[Match], named: list[tuple[tuple[str, ...], bool]], evidence: Evidence) -> set[str]:
    """Give each universal class to at most one label. Returns the concepts on which the data has spoken."""
    classes = evidence.taxonomy.classes
    pixels = evidence.pixels * np.array([[match.special != "ignore"] for match in matches])
    sizes = pixels.sum(1, keepdims=True)
    share, purity = pixels / np.maximum(1, sizes), pixels / np.maximum(1, pixels.sum(0))
    hinted = np.array(
        [[exact and universal.concepts[0] in concepts for universal in classes] for concepts, exact in named]
    )

    # Every large label leaks a little into every class, so a label's size is partly discounted.
    owners = (pixels / np.maximum(1, sizes) ** 0.35 * np.where(hinted, _NAME_BONUS, 1)).argmax(0)
    stands_out = (purity >= 0.5) | ((purity >= 0.15) & (purity >= 4 * sizes / max(1, sizes.sum()))) | hinted
    is_best = share == share.max(1, keepdims=True)
    owned = (owners == np.arange(len(matches))[:, None]) & (pixels >= _LEAST_PIXELS)
    owned &= (stands_out & (share >= _LEAST_SHARE)) | (is_best & (share >= _PART_SHARE))

    # The model's own background is no thing: it makes a label a background too, or shows that the label is new.
    things = np.array([OTHER not in universal.concepts for universal in classes])
    backgrounds = (owned & ~things & is_best).any(1)
    owned &= things

    # Where two well-explained labels both fill much of a class, each is given a part of it.
    much = (share >= 0.1) & (purity >= 0.15) & ~owned & owned.any(0)
    clean = (share * (owned | much)).sum(1) >= _CLEAN
    shared = much & (clean & owned.any(1))[:, None] & clean[owners]
    shared &= np.array([[match.special is None] for match in matches])
    split = shared.any(0) & np.array([matches[owner].special is None for owner in owners])

    for row, match in enumerate(matches):
        if match.special == "ignore" or sizes[row] < _LEAST_PIXELS:
            continue
        order = np.argsort(-share[row], kind="stable")
        match.profile = share[row]
        match.reason = "seen as " + join_names(
            f"{classes[c].name} {share[row, c]:.0%}" + (f" ({purity[row, c]:.0%} of it)" if owned[row, c] else "")
            for rank, c in enumerate(order)
            if owned[row, c] or (rank < 3 and share[row, c] >= 0.05)
        )
        if match.special:
            continue
        match.concepts = [concept for c in order if owned[row, c] and not split[c] for concept in classes[c].concepts]
        match.parts = [classes[c].concepts[0] for c in order if shared[row, c] or (owned[row, c] and split[c])]
        explained = share[row, owned[row] | shared[row]].sum()
        slight = [classes[c].name for c in order if owned[row, c] and (share[row, c] < 0.03 or purity[row, c] < 0.5)]
        if not owned[row].any() and share[row, order[0]] >= _PART_SHARE and things[order[0]]:
            match.parts = [classes[order[0]].concepts[0]]
            match.doubt = "" if share[row, order[0]] >= _CLEAN else "it may be a new thing that the model overlooks"
        elif explained < _PART_SHARE:
            match.doubt = f"its meaning covers only {explained:.0%} of its pixels"
        elif slight:
            match.doubt = f"little evidence for {join_names(slight)}"

    backgrounds[0] |= owned[0].sum() >= max(4, owned.sum() / 2)
    for match in (match for match, likely in zip(matches, backgrounds, strict=True) if likely):
        if is_numbered(match.name) and not match.special and all(other.special != "rest" for other in matches):
            match.special, match.concepts, match.parts, match.doubt = "rest", [], [], "it looks like a background"
    return {concept for c in np.flatnonzero(owned.any(0)) for concept in classes[c].concepts}


def _by_names(
    matches: list[Match], named: list[tuple[tuple[str, ...], bool]], judged: set[str], evidence: Evidence | None
) -> None:
    """Names give out what the data left open, and tell apart the concepts that are one class to the model."""
    leading = {universal.concepts[0] for universal in evidence.taxonomy.classes} if evidence else set()
    taken: set[str] = set()
    # Every class gets its main concept before any gets more; exact and narrow names go first.
    order = sorted(range(len(matches)), key=lambda row: (not named[row][1], len(named[row][0])))
    granted = []
    for row in order:
        match, (concepts, exact) = matches[row], named[row]
        if not concepts or (match.concepts and not exact):
            continue
        main = next((concept for concept in concepts if concept not in taken), None) if exact else concepts[0]
        if main is None or main in taken or (main in judged & leading and main not in match.concepts):
            if not match.concepts and not match.parts and match.profile is None:
                match.parts, match.reason = [concepts[0]], "by its name"
            if concepts[0] not in match.parts or match.profile is None:
                match.doubt = match.doubt or f"its name suggests {concepts[0]}, which another class holds"
            continue
        if main not in match.concepts:
            if match.profile is None:
                match.reason = "by its name" + ("; it has too few pixels to judge" if evidence else "")
            if not exact or match.profile is None or main not in judged:
                match.doubt = "only its name speaks for " + main if evidence or not exact else ""
            if not match.concepts:
                match.parts = []
        for other in matches:
            other.concepts = [concept for concept in other.concepts if concept != main]
        match.concepts.insert(0, main)
        taken.add(main)
        granted.append(row)
    for row in granted:
        more = [concept for concept in named[row][0] if concept not in taken | judged]
        matches[row].concepts += more
        taken.update(more)
