"""From matches to the lines of a taxonomy, with the new concepts of several datasets linked."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise, zip_longest

import numpy as np

from unitax.core.errors import UnitaxError
from unitax.core.names import join_names, name_key
from unitax.core.words import bare, is_numbered
from unitax.data.card import Card
from unitax.discovery.evidence import Evidence
from unitax.discovery.linking import link_sets
from unitax.discovery.matching import CardMatch, Match
from unitax.discovery.transitions import Transitions
from unitax.discovery.vocabulary import Vocabulary
from unitax.taxonomy.resolve import DatasetClass, parts_of, resolve
from unitax.taxonomy.source import OTHER, Entry, Meaning, Source, Term, concept_named

_ALIKE = 0.8  # the overlap of two classes' profiles at which they are taken for the same thing
_SPELT_OUT = 3  # so many concepts are easier to read than the name of a class that holds them
_HALF = 0.5  # a new thing of which the model takes this much for one class may be that class


@dataclass(frozen=True)
class Line:
    meaning: Meaning
    reason: str
    doubt: str  # what a person must decide, if anything


@dataclass
class Proposal:
    base: Source
    concepts: dict[str, str] = field(default_factory=dict)  # the new ones
    datasets: dict[str, list[Line]] = field(default_factory=dict)

    def resolved(self) -> dict[str, dict[str, DatasetClass]]:
        entries = {
            name_key(name): Entry(name, {name_key(line.meaning.name): line.meaning for line in lines})
            for name, lines in self.datasets.items()
        }
        return resolve(Source({}, self.base.entries | entries))

    def transitions(self) -> list[Transitions]:
        """From each dataset to the next one."""
        resolved = self.resolved()
        classes = [[*resolved[name_key(name)].values()] for name in self.datasets]
        return [Transitions.between(old, new) for old, new in pairwise(classes)]


@dataclass(frozen=True, eq=False)
class _Novel:
    """A class that is nothing but a new concept or a new part, and the term by which later datasets can share that."""

    card: Card
    match: Match
    term: Term


def suggest(base: Source, cards: Sequence[Card], evidence: Sequence[Evidence] = ()) -> Proposal:
    """Meanings for the cards' classes in the terms of `base`. Without `evidence`, from their names alone."""
    new = {name_key(card.name) for card in cards}
    resolved = resolve(base)
    for card in cards:
        if resolved.get(name_key(card.name), {}).keys() - set(map(name_key, card.names)):
            raise UnitaxError(
                f"The taxonomy already has a {card.name} with other classes. Give the card another 'name'."
            )
    classes = [held for key, dataset in resolved.items() if key not in new for held in dataset.values()]
    known = {*base.concepts, *(concept for held in classes for concept in held.ranks)} - {OTHER}
    vocabulary, proposal = Vocabulary(classes, sorted(known)), Proposal(base)
    novel: list[_Novel] = []
    matched = [CardMatch(card, vocabulary, seen) for card, seen in zip_longest(cards, evidence)]
    link_sets(matched)
    parts = parts_of(base)
    for found in matched:
        found.add_parts(parts)
    for card, matches in ((found.card, found.matches) for found in matched):
        unlinked = list(novel)
        wishes: list[list[Term]] = []
        for match in matches:
            terms = [*map(Term, _terms(match.concepts, classes, parts))]
            terms += [Term(re.sub(r"#\d+$", "", part) if "/" in part else part, part=True) for part in match.parts]
            if not match.special and not match.concepts and len(terms) < 2 and (twin := _twin(match, unlinked)):
                unlinked.remove(twin)
                terms = [twin.term]
            elif not match.special and not match.concepts and len(terms) < 2:
                terms = terms or [Term(_new_concept(card, match, known, proposal))]
                novel.append(_Novel(card, match, Term(f"{card.name}/{match.name}") if match.parts else terms[0]))
            wishes.append(terms)
        if not _set(proposal, card, matches, wishes):
            _trim(proposal, card, matches, wishes, known)
    return proposal


def _set(proposal: Proposal, card: Card, matches: list[Match], terms: list[list[Term]]) -> bool:
    """Give the card's classes these terms. Returns whether the proposal compiles with them."""
    proposal.datasets[card.name] = [
        Line(Meaning(match.name, match.special or tuple(own) or "ignore"), _reason(match), _doubt(match))
        for match, own in zip(matches, terms, strict=True)
    ]
    try:
        proposal.resolved()
    except UnitaxError:
        return False
    return True


def _reason(match: Match) -> str:
    linked = [f"widened to agree with {join_names(dict.fromkeys(match.links))}"] if match.links else []
    return "; ".join(match.reasons + linked)


def _doubt(match: Match) -> str:
    return " Also, ".join(f"{question}." for question in dict.fromkeys(match.questions))


def _trim(proposal: Proposal, card: Card, matches: list[Match], wishes: list[list[Term]], known: set[str]) -> None:
    """Keep every term that does not make two classes overlap, main ones first.

    No concept is wished for twice, but a part also belongs to whichever class holds the concept that it was cut from.
    """
    kept: list[list[Term]] = [[] for _ in matches]
    for rank in range(max(map(len, wishes))):
        for match, wished, own in zip(matches, wishes, kept, strict=True):
            if rank < len(wished):
                own.append(wished[rank])
                if not _set(proposal, card, matches, kept):
                    match.questions.append(
                        f"does it hold {own.pop().name}? If so, take that out of the class that overlaps it"
                    )
    for match, own in zip(matches, kept, strict=True):
        if not own and not match.special:
            own.append(Term(_new_concept(card, match, known, proposal)))
    _set(proposal, card, matches, kept)


def _terms(concepts: list[str], classes: Sequence[DatasetClass], parts: Mapping[str, Sequence[str]]) -> list[str]:
    """The concepts as a person would write them. A known class stands in for a long list, and names or omits a part."""
    wanted, terms = set(concepts), []
    inside = [held for held in classes if held.ranks and held.ranks.keys() <= wanted]
    inside.sort(key=lambda held: -len(held.ranks))
    left = set(concepts)
    implied = {part for concept in concepts for part in parts.get(concept, ())}
    for concept in concepts:
        if concept not in left:
            continue
        whole = next((held for held in inside if next(iter(held.ranks)) == concept and held.ranks.keys() <= left), None)
        omits_part = not wanted.issuperset(parts.get(concept, ()))
        is_long = whole and len(whole.ranks.keys() - implied) > _SPELT_OUT
        if whole and (is_long or "/" in concept or omits_part):
            terms.append(whole.title)
            left -= whole.ranks.keys()
        elif "/" not in concept:  # a part that no class names goes with the concept that it was cut from
            terms.append(concept)
            left -= {concept, *parts.get(concept, ())}
    return terms


def _twin(match: Match, candidates: list[_Novel]) -> _Novel | None:
    """The new class of an earlier dataset that this one is: by name or, where there are only numbers, by its pixels."""

    def likeness(other: Match) -> float:
        if not is_numbered(match.name) and not is_numbered(other.name):
            return 2 * (bare(match.name) == bare(other.name))
        if match.profile is None or other.profile is None or match.parts != other.parts:
            return 0
        return float(np.minimum(match.profile, other.profile).sum())

    best = max(candidates, key=lambda candidate: likeness(candidate.match), default=None)
    if best is None or likeness(best.match) < _ALIKE:
        return None
    title = f"{best.card.name}/{best.match.name}"
    match.reasons.insert(0, f"the same as {title}")
    question = f"is it the same as {title}? The model sees them alike. If not, give it a new concept"
    match.questions = [] if likeness(best.match) > 1 else [question]
    return best


def _new_concept(card: Card, match: Match, known: set[str], proposal: Proposal) -> str:
    name = concept_named(match.name.replace(",", " "))
    name = concept_named(f"{card.name} {name}") if is_numbered(name) else name
    while name in known or name in proposal.concepts:
        name = concept_named(f"{card.name} {name}")
    proposal.concepts[name] = f"what {card.name} calls {match.name}"
    match.reasons.insert(0, "a new concept")
    seen, share = match.looks_like
    if match.profile is None:
        match.questions.append("is it new? If other datasets label it as some X, write X or {part_of: X}")
    elif share >= _HALF and seen != OTHER:
        match.questions.append(f"is it new? If other datasets label it as {seen}, write {{part_of: {seen}}}")
    return name
