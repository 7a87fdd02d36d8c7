"""Matching a checkpoint's class names to a card's."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from unitax.core.errors import UnitaxError, raise_all
from unitax.core.names import choose, join_names, name_key, suggestion
from unitax.core.progress import Progress
from unitax.core.words import bare, is_background, is_numbered, is_void
from unitax.data.card import Card

IGNORE = "ignore"
# If this share of the names stand where the card has them, the rest are other words for the classes in their places.
_LEAST_IN_ORDER = 0.75


def match_classes(
    names: Sequence[str], card: Card, renames: Mapping[str, str], by_order: bool, progress: Progress
) -> list[str | None]:
    """For each of the checkpoint's classes, the card's class that it is, or None if it is left out."""
    matched = [_by_name(name, card.names) for name in names]
    order = _order(card, len(names))
    if by_order and order is None:
        raise UnitaxError(
            f"--by-order needs as many classes as the card has. The checkpoint has {len(names)}, and {card.name} has "
            f"{len(card.names)}, of which {len(card.scored_rows)} are scored."
        )
    by_place = set()
    if order and (by_order or _is_in_order(matched, order)):
        by_place = {index for index in range(len(names)) if matched[index] != order[index]}
        matched = [*order]
    left_out = {i for i, name in enumerate(names) if is_void(name) or is_background(name)}
    for old, new in renames.items():
        index = choose(old, {name: index for index, name in enumerate(names)}, "class of the checkpoint")
        matched[index] = choose(new, {**{name: name for name in card.names}, IGNORE: None}, f"class of {card.name}")
        left_out.add(index)
        by_place.discard(index)

    unknown = [name for index, name in enumerate(names) if matched[index] is None and index not in left_out]
    _refuse(unknown, [name for name in card.names if name not in matched], card)
    for name, count in Counter(filter(None, matched)).items():
        if count > 1:
            rivals = [f"'{own}'" for own, found in zip(names, matched, strict=True) if found == name]
            raise UnitaxError(
                f"{join_names(rivals)} all match '{name}' of {card.name}. Settle it with --class OLD=NEW."
            )
    if by_place:
        pairs = [f"'{names[index]}' is {matched[index]}" for index in sorted(by_place)]
        progress.notice(f"These classes are matched by their place: {join_names(pairs, 40)}.")
    return matched


def _by_name(name: str, known: Sequence[str]) -> str | None:
    """By the whole name, then by the first of its synonyms ('road, route'), then by its last level ('flat--road')."""
    for spelling in (name, re.split("[,;]", name)[0], name.rpartition("--")[2]):
        for form in (name_key, bare):
            found = [other for other in known if form(other) == form(spelling)]
            if len(found) == 1:
                return found[0]
    return None


def _order(card: Card, count: int) -> list[str] | None:
    """The card's scored classes or all of them, whichever are `count`, by their train ids or else by their ids."""
    for entries in ([card.table[row] for row in card.scored_rows], card.table):
        if len(entries) == count:
            train_ids = {own.name: own.train_id for own in card.classes if own.train_id is not None}
            ids = {entry.name: entry.ids[0] for entry in entries}
            return sorted(ids, key=(train_ids if ids.keys() <= train_ids.keys() else ids).__getitem__)
    return None


def _is_in_order(matched: Sequence[str | None], order: Sequence[str]) -> bool:
    agree = [found == expected for found, expected in zip(matched, order, strict=True) if found]
    return all(agree) and len(agree) >= _LEAST_IN_ORDER * len(order)


def _refuse(unknown: Sequence[str], free: Sequence[str], card: Card) -> None:
    if unknown and all(map(is_numbered, unknown)):
        raise UnitaxError(
            f"The checkpoint's classes have numbers for names: {join_names(unknown, 3)}. If they are those of "
            f"{card.name} in its order, pass --by-order. Otherwise name each with --class {unknown[0]}=NAME."
        )
    raise_all(
        [
            f"{card.name} has no class '{name}'. {suggestion(name, free)} Pass --class OLD=NEW, or OLD={IGNORE}."
            for name in unknown
        ]
    )
