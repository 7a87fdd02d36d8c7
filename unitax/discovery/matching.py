"""Deciding which concepts each class of a new dataset holds, from a model's evidence and from names."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from unitax.core.names import join_names
from unitax.core.words import is_background, is_numbered, is_void
from unitax.data.card import Card
from unitax.discovery.evidence import Evidence
from unitax.discovery.ownership import HARDLY, LEAST_PIXELS, MOST, NEARLY_ALL, Ownership
from unitax.discovery.vocabulary import Named, Vocabulary
from unitax.taxonomy.source import OTHER

# Where its classes cover less of a label than this, it is something else. A name that fits nothing says so too.
_LEAST_COVERED, _LEAST_COVERED_IF_NAMED = 0.05, 0.25
# A meaning is taken on trust if it covers this much of its label, and the mean of that and its purity is this high.
_TRUSTED_COVER, _TRUSTED_TIE = 0.25, 0.35
_MENTIONED = 0.05  # the least share that a comment names


@dataclass(eq=False)
class Match:
    """One class's meaning in the making. With nothing in it, the class needs a new concept."""

    name: str
    named: Named = field(default_factory=Named)
    special: Literal["ignore", "rest"] | None = None
    concepts: list[str] = field(default_factory=list)
    parts: list[str] = field(default_factory=list)  # the concepts that it has a part of
    profile: np.ndarray | None = None  # its shares of the universal classes
    covered: float = 0  # the share of its pixels that the model sees as `concepts` and `parts`
    looks_like: tuple[str, float] = ("", 0)  # the universal class with the largest share
    reasons: list[str] = field(default_factory=list)
    links: list[str] = field(default_factory=list)  # the classes of other cards that it has gained concepts from
    questions: list[str] = field(default_factory=list)  # what a person must decide


class CardMatch:
    """A match for each row of a card. No concept is given to two of them."""

    def __init__(self, card: Card, vocabulary: Vocabulary, evidence: Evidence | None) -> None:
        self.card, self.vocabulary, self.evidence = card, vocabulary, evidence
        self.matches = [Match(entry.name) for entry in card.table]
        for match, entry in zip(self.matches, card.table, strict=True):
            says_nothing = is_numbered(entry.name) or is_background(entry.name)
            if is_void(entry.name) or card.void in entry.ids or (not entry.scored and says_nothing):
                match.special, match.reasons = "ignore", ["void in the card or by its name"]
            elif is_background(entry.name) and not self.rest:
                match.special, match.reasons = "rest", ["a background by its name"]
            else:
                match.named = vocabulary.look_up(match.name)
        self.classes = evidence.taxonomy.classes if evidence else ()
        self.column = {
            concept: c for c, u in enumerate(self.classes) if OTHER not in u.concepts for concept in u.concepts
        }
        if evidence:
            self.pixels = evidence.pixels * np.array([[match.special != "ignore"] for match in self.matches])
            self._by_evidence()
        self._by_names()

    @property
    def things(self) -> list[Match]:
        return [match for match in self.matches if not match.special]

    @property
    def rest(self) -> Match | None:
        return next((match for match in self.matches if match.special == "rest"), None)

    def purity(self, concept: str, labels: Iterable[Match]) -> float | None:
        """How much of what the model takes for a concept lies in these labels. None where it sees too little of it."""
        if concept not in self.column or (pixels := self.pixels[:, self.column[concept]]).sum() < LEAST_PIXELS:
            return None
        return float(sum(pixels[self.matches.index(match)] for match in labels) / pixels.sum())

    def holder(self, concept: str, least_purity: float) -> Match | None:
        """The smallest label that has this much of what the model takes for a concept. Large ones catch strays."""
        if concept not in self.column or (pixels := self.pixels[:, self.column[concept]]).sum() < LEAST_PIXELS:
            return None
        rows = np.flatnonzero(pixels >= least_purity * pixels.sum())
        return self.matches[rows[self.pixels[rows].sum(1).argmin()]] if len(rows) else None

    def add_parts(self, parts: Mapping[str, Sequence[str]]) -> None:
        """Let the known parts of a concept go with it, unless another label holds them."""
        held = {concept for match in self.things for concept in match.concepts}
        for match in self.things:
            for concept in match.concepts:  # which grows, since parts nest
                free = [part for part in parts.get(concept, ()) if part not in held]
                match.concepts += free
                held.update(free)

    def _by_evidence(self) -> None:
        leading = [universal.concepts[0] for universal in self.classes]
        found = Ownership(
            self.pixels,
            hinted=np.array([[m.named.exact and c in m.named.concepts for c in leading] for m in self.matches]),
            special=np.array([match.special is not None for match in self.matches]),
            things=np.array([concept in self.column for concept in leading]),
            related=lambda a, b: self.vocabulary.kinship(leading[a], leading[b]) > 0,
        )
        for row, match in enumerate(self.matches):
            if not found.judged[row]:
                continue
            self._describe(match, found, row)
            if found.like_background[row] and is_numbered(match.name) and not match.special and not self.rest:
                match.special = "rest"
                match.questions.append("is it the background? If it also hides things that you label, write ignore")
            if not match.special:
                self._adopt(match, found, row)

    def _describe(self, match: Match, found: Ownership, row: int) -> None:
        share, owned = found.share[row], found.owned[row] | found.doubted[row]
        owned &= not (match.special or found.like_background[row])  # a background's list would be long and say little
        order = np.argsort(-share, kind="stable")
        match.profile, match.looks_like = share, (self.classes[order[0]].name, float(share[order[0]]))
        seen = (
            f"{self.classes[c].name} {share[c]:.0%}" + (f" ({found.purity[row, c]:.0%} of it)" if owned[c] else "")
            for rank, c in enumerate(order)
            if owned[c] or (rank < 3 and share[c] >= _MENTIONED)
        )
        match.reasons = [f"seen as {join_names(seen)}"]

    def _adopt(self, match: Match, found: Ownership, row: int) -> None:
        """Give a label the classes that it owns, or else make it a part of the one that it looks like."""
        share, owned, shared = found.share[row], found.owned[row], found.shared[row]
        order = [c for c in np.argsort(-share, kind="stable") if owned[c] or shared[c]]
        covered = float(share[order].sum())
        least = _LEAST_COVERED if is_numbered(match.name) else _LEAST_COVERED_IF_NAMED
        name_agrees = any(self.classes[c].concepts[0] in match.named.concepts for c in order)
        if covered < least and not name_agrees:
            if (whole := found.whole_of(row)) is not None and (main := self.classes[whole].concepts[0]) in self.column:
                match.parts = [main]
                if share[whole] < NEARLY_ALL:
                    match.questions.append(f"would other datasets label it as {main}? If not, give it a new concept")
            elif covered >= HARDLY:
                match.questions.append(f"is it new? If it is {self.classes[order[0]].name}, write that instead")
            return
        whole_classes = [self.classes[c] for c in order if owned[c] and not found.split[c]]
        match.concepts = [concept for universal in whole_classes for concept in universal.concepts]
        match.parts = [self.classes[c].concepts[0] for c in order if shared[c] or found.split[c]]
        match.covered = covered
        tie = np.sqrt(covered * found.purity[row, order[0]])
        if not name_agrees and (covered < _TRUSTED_COVER or tie < _TRUSTED_TIE):
            match.questions.append(f"is it {self.classes[order[0]].name}? If not, write its concept, or a new one")
        if doubted := [self.classes[c].name for c in np.flatnonzero(found.doubted[row])]:
            match.questions.append(f"do you label {' or '.join(doubted)} as this too? If so, add it")

    def _by_names(self) -> None:
        """Names give out what the data left open, and tell apart the concepts that are one class to the model."""
        taken: set[str] = set()
        # Every class gets its main concept before any gets more; exact and narrow names go first.
        named = [match for match in self.things if match.named.concepts and (match.named.exact or not match.concepts)]
        named.sort(key=lambda match: (not match.named.exact, len(match.named.concepts)))
        granted = [match for match in named if self._grant_main(match, taken)]
        taken.update(concept for match in self.things for concept in match.concepts + match.parts)
        for match in granted:
            more = [concept for concept in match.named.concepts if concept not in taken]
            taken.update(more)
            # A weak model's stray pixels lie in the background too, so that alone takes nothing from a name.
            match.concepts += more
            if outside := [c for c in more if self._is_in_rest(c, match) and self.classes[self.column[c]].name == c]:
                match.questions.append(
                    f"do you label {join_names(outside)} as this? The model finds it in the background. "
                    "If not, remove it"
                )

    def _is_in_rest(self, concept: str, match: Match) -> bool:
        found_in_rest = self.rest is not None and self.holder(concept, NEARLY_ALL) is self.rest
        return found_in_rest and match.covered >= NEARLY_ALL and (self.purity(concept, [match]) or 0) < HARDLY

    def _grant_main(self, match: Match, taken: set[str]) -> bool:
        """Make the concept that a label's name stands for its main one, unless another label has a better claim."""
        concepts, exact = match.named
        main = next((concept for concept in concepts if concept not in taken), concepts[0]) if exact else concepts[0]
        rival = next((other for other in self.things if other is not match and main in other.concepts[:1]), None)
        if main in taken or (rival and rival.covered >= MOST and not rival.named.exact) or (rival and not exact):
            if match.covered < MOST and (exact or not match.parts):
                match.concepts, match.parts, match.questions = [], [concepts[0]], []
                match.reasons.insert(0, "by its name")
            holder = rival.name if rival else "another class"
            match.questions.append(f"its name suggests {concepts[0]}, which {holder} holds. Decide which of them is it")
            return False
        if rival and match.covered >= MOST:
            match.questions.append(
                f"is it {main}, as its name says? The model finds that in {rival.name}. If so, swap their meanings"
            )
            return False
        if main not in match.concepts:
            self._overrule(match, main)
        for other in self.things:
            other.concepts = [concept for concept in other.concepts if concept != main]
        match.concepts.insert(0, main)
        taken.add(main)
        return True

    def _overrule(self, match: Match, main: str) -> None:
        """A name that the pixels do not bear out wins, and what the model saw instead stays only if it is related."""

        def related(concept: str) -> bool:
            leading = self.classes[self.column[concept]].concepts[0]
            return self.column[concept] == self.column.get(main) or self.vocabulary.kinship(leading, main) > 0

        match.concepts = [*filter(related, match.concepts)] if main in self.column else []
        match.parts = [part for part in match.parts if match.concepts and part != main and related(part)]
        unjudged = self.evidence is not None and match.profile is None
        match.reasons.insert(0, "by its name" + (", with too few pixels to judge" if unjudged else ""))
        seen, share = match.looks_like
        match.questions = []
        if not match.named.exact:
            match.questions.append(f"its name is only close to {main}. If it is not that, give it a new concept")
        elif share >= MOST and seen in self.column and not related(seen):
            match.questions.append(
                f"is it {main}, as its name says? If other datasets label it as {seen}, write {{part_of: {seen}}}"
            )
