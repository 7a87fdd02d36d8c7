"""Making the meanings of cards that are drafted together agree, as two generations of one team's labels must.

Each card is matched alone first. So last year's `vehicle` may hold buses while none of this year's classes does, and
training would then call a bus background.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import permutations
from typing import Any

from unitax.core.names import join_names
from unitax.discovery.matching import CardMatch, Match
from unitax.discovery.ownership import HARDLY, MOSTLY

_ALMOST = 0.7  # a class that contains another has at least its purity, less what differs between two sets of frames


def link_sets(cards: Sequence[CardMatch]) -> None:
    """Give each card the concepts that the same kind of class holds in another one."""
    for source, target in [*permutations(cards, 2)] * 2:  # twice, so that what a card gains passes on to the others
        for whole in source.things:
            if whole.concepts and _place_main(source, whole, target):
                _place_others(source, whole, target)


def _place_main(source: CardMatch, whole: Match, target: CardMatch) -> bool:
    """Whether `target` labels the main concept of `whole`. A class gains it where the model finds it in both."""
    main = whole.concepts[0]
    if any(main in match.concepts + match.parts for match in target.things):
        return True
    purity = source.purity(main, [whole]) or 0
    if whole.covered < HARDLY or purity < HARDLY:
        return False
    holder = target.holder(main, max(HARDLY, _ALMOST * purity))
    if not holder or holder.special or (holder.named.exact and not holder.covered):
        return False
    if not holder.concepts:  # it is no new thing after all
        holder.parts, holder.questions = [], []
    holder.concepts.append(main)
    holder.links.append(f"{source.card.name}/{whole.name}")
    return True


def _place_others(source: CardMatch, whole: Match, target: CardMatch) -> None:
    title = f"{source.card.name}/{whole.name}"
    placed = {concept for match in target.things for concept in match.concepts + match.parts}
    relatives = [match for match in target.things if {*match.concepts, *match.parts} & {*whole.concepts}]
    relatives.sort(key=lambda match: whole.concepts[0] not in match.concepts)  # the first wins a tie

    # Parts are left out here: they go with the concept that they were cut from.
    guessed: dict[Any, list[Any]] = defaultdict(list)
    sure, refused = defaultdict(list), []
    for concept in (concept for concept in whole.concepts if concept not in placed and "/" not in concept):
        seen_in, inside = target.holder(concept, MOSTLY), target.purity(concept, relatives)
        if seen_in in relatives:
            sure[seen_in].append(concept)
        elif inside is not None and inside < HARDLY and source.holder(concept, MOSTLY) is whole:
            refused.append(concept)  # the model knows it well enough in the one card to be believed in the other
        else:
            closest = max(relatives, key=lambda m: target.vocabulary.kinship(concept, (m.concepts + m.parts)[0]))
            (guessed if len(relatives) > 1 or target.rest else sure)[closest].append(concept)

    for match, concepts in sure.items():
        match.concepts += concepts
        match.links.append(title)
    for match, concepts in guessed.items():
        match.concepts += concepts
        others = [other.name for other in [*relatives, target.rest] if other and other is not match]
        match.questions.append(
            f"do you label {join_names(concepts)} as this? {title} does. If not, move it to {' or '.join(others)}"
        )
    if refused:
        relatives[0].questions.append(
            f"do you label {join_names(refused)} as this? {title} does, but here the model finds it "
            "elsewhere. If so, add it"
        )
