"""Which value in the masks each entry of a class list stands for."""

from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

from unitax.core.errors import UnitaxError
from unitax.core.files import read_json
from unitax.core.names import join_names
from unitax.core.words import bare, is_background, is_void
from unitax.drafting.classlist import Listed

_LEAST_GAP, _LEAST_GREY = 10, 50  # between greys that were chosen to be told apart, and of the second brightest


@dataclass(frozen=True)
class ClassList:
    classes: list[Listed]
    path: Path | None = None
    first_id: int | None = None  # the user's word on the value of the first class


def is_spread(used: set[int]) -> bool:
    """Whether values are greys that were chosen to be seen, such as 0, 127 and 255, and not ids that count up."""
    values = sorted(used)
    if len(values) == 2:
        return values[1] >= _LEAST_GREY
    return len(values) > 2 and values[-2] >= _LEAST_GREY and min(b - a for a, b in pairwise(values)) >= _LEAST_GAP


def number_classes(names: ClassList, used: set[int], notes: list[str]) -> dict[int, Listed]:
    """The listed classes by the value that they have in the masks."""
    listed = names.classes
    if not listed:
        return {}
    has_ids = listed[0].id is not None
    own = {place if entry.id is None else entry.id: entry for place, entry in enumerate(listed)}
    if names.first_id is not None:
        return _shifted(own, names.first_id - min(own))
    if not has_ids and _has_heading(listed, used):
        notes.append(f"'{listed[0].name}' is the list's heading.")
        return number_classes(replace(names, classes=listed[1:]), used, notes)
    void_beside_ids = len(used) > 2 and used - {0, 255} <= own.keys()
    if is_spread(used) and max(own) + 1 < max(used) and not void_beside_ids and not _gives_greys(own, used):
        pairs, why = _in_order(names, used), "the masks hold greys that the list does not give"
    elif has_ids:
        shift = _shift(names, own, used, notes)
        if not shift:
            return own
        pairs, why = _shifted(own, shift), f"the list's ids are one {'less' if shift > 0 else 'more'} than the masks'"
    elif len(used) == len(listed) and (len(used) == 2 or any(len(listed) < id < 255 for id in used)):
        pairs, why = dict(zip(sorted(used), listed, strict=True)), "the list has no ids"
    elif len(listed) == 1 and len(used - {255}) == 2 and 0 in used and not _is_nothing(listed[0]):
        pairs, why = {0: Listed("background"), min(used - {0}): listed[0]}, "the list has no ids"
    else:
        counts_from_one = (len(listed) in used or 0 not in used) and not _is_nothing(listed[0])
        pairs, why = _shifted(own, int(counts_from_one)), "the list has no ids"
    meanings = join_names((f"'{entry.name}' is {id}" for id, entry in pairs.items()), 4)
    notes.append(f"{why}, so {meanings}." + ("" if is_spread(used) else " If not, pass --first-id."))
    return pairs


def _is_nothing(entry: Listed) -> bool:
    return is_background(entry.name) or is_void(entry.name)


def _gives_greys(own: dict[int, Listed], used: set[int]) -> bool:
    return any(entry.id and entry.id in used for entry in own.values())


def _has_heading(listed: list[Listed], used: set[int]) -> bool:
    if len(listed) < 3 or bare(listed[1].name) != "background" or _is_nothing(listed[0]):
        return False
    return len(used) < len(listed) if is_spread(used) else len(listed) - 1 not in used


def _shifted(classes: dict[int, Listed], shift: int) -> dict[int, Listed]:
    return {id + shift: entry for id, entry in classes.items()}


def _in_order(names: ClassList, used: set[int]) -> dict[int, Listed]:
    """From the darkest grey to the brightest."""
    listed, greys = names.classes, sorted(used)
    if greys[0] == 0 and listed[0].id is None:
        listed = sorted(listed, key=lambda entry: bare(entry.name) != "background")
    if len(listed) == len(greys) - 1 and greys[0] == 0 and not _is_nothing(listed[0]):
        listed = [Listed("background"), *listed]
    if len(listed) == len(greys) or (len(listed) == len(greys) - 1 and greys[-1] == 255):  # then 255 is void
        return dict(zip(greys, listed, strict=False))
    for classes in (listed, [Listed("background"), *listed]):  # even steps, of which the masks lack some
        steps = [255 * place / max(1, len(classes) - 1) for place in range(len(classes))]
        ids = [next((grey for grey in greys if abs(grey - step) <= 2), round(step)) for step in steps]
        if len(greys) > 2 and used <= set(ids):
            return dict(zip(ids, classes, strict=True))
    raise UnitaxError(
        f"{names.path} has {len(names.classes)} classes, and the masks hold the greys {join_names(greys)}, so it is "
        "unclear which is which. Give each class its grey, in lines such as '255: road', with --classes FILE."
    )


def _shift(names: ClassList, own: dict[int, Listed], used: set[int], notes: list[str]) -> int:
    """What to add to a list's ids. Those in JSON or YAML often count a model's outputs, which leave out the void 0."""
    first, last = min(own), max(own)
    if first == 1 and bare(own[1].name) == "background" and 0 in used and last not in used:
        return -1
    if first != 0 or _is_nothing(own[0]) or names.path is None:
        return 0
    of_a_model = names.path.suffix.lower() in (".json", ".yaml", ".yml")
    one_over = last + 1 in used and last + 1 != 255
    if (one_over and 0 not in used) or (of_a_model and (one_over or 0 not in used or _reduces_labels(names.path))):
        return 1
    if of_a_model or one_over:
        notes.append(f"0 in the masks is '{own[0].name}', as the list says. If 0 is unlabelled, pass --first-id 1.")
    return 0


def _reduces_labels(path: Path) -> bool:
    """Whether Hugging Face's settings beside a list say that its ids are the masks' minus one."""
    settings = path.with_name("preprocessor_config.json")
    data = read_json(settings) if settings.is_file() else None
    return isinstance(data, dict) and bool(data.get("do_reduce_labels") or data.get("reduce_labels"))
