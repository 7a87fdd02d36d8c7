"""What the name of a class or a folder suggests."""

import re
from collections.abc import Iterable
from difflib import get_close_matches

from unitax.core.names import name_key

_VOID = {
    "void",
    "ignore",
    "ignored",
    "unlabeled",
    "unlabelled",
    "unannotated",
    "unknown",
    "undefined",
    "nodata",
    "dontcare",
}
_BACKGROUND = {"background", "bg", "other", "rest", "misc"}
_SPLITS = {
    "train": ("train", "training"),
    "val": ("validation", "validate", "valid", "val", "dev", "evaluation", "eval"),
    "test": ("testing", "test", "holdout"),
}
SPLIT_WORDS = {word: split for split, words in _SPLITS.items() for word in words}
SPLIT_WORD = re.compile(
    rf"(?:(?<![a-z])|(?<=images)|(?<=masks)|(?<=labels))({'|'.join(SPLIT_WORDS)})(?=$|[^a-z]|annot|mask|label|image|img|gt|set|data)",
    re.I,
)
# Common class names that no bundled dataset uses, as bare words.
GROUPS = {
    "vehicle": ("car", "van", "pickup", "truck", "bus", "trailer", "caravan"),
    "human": ("person", "bicyclist", "motorcyclist", "other_rider"),
    "people": ("person",),
    "cyclist": ("bicyclist",),
    "bike": ("bicycle",),
    "motorbike": ("motorcycle",),
    "lorry": ("truck",),
    "sign": ("traffic_sign", "billboard"),
    "marking": ("marking_other", "zebra"),
    "crosswalk": ("zebra", "crosswalk_plain"),
}


def bare(name: str) -> str:
    """Without separators or a plural's s, so that 'Traffic lights' meets 'trafficlight'."""
    return re.sub(r"(?<=\w\w[^su])s$", "", re.sub(r"[\W_]", "", name_key(name)))


def is_void(name: str) -> bool:
    return bare(name) in _VOID


def is_background(name: str) -> bool:
    return bare(name) in _BACKGROUND


def is_numbered(name: str) -> bool:
    """Whether a name says nothing, such as those that 'data init' makes up."""
    return re.fullmatch(r"(class|label|id|cls|c)?_?\d+|color_[0-9a-f]{6}", name_key(name)) is not None


def split_named(text: str) -> str | None:
    """'train', 'val' or 'test' for the first word in a name or path that means one, as in 'instances_val2017'."""
    word = SPLIT_WORD.search(text)
    return SPLIT_WORDS[word[1].casefold()] if word else None


def nearly(name: str, known: Iterable[str]) -> str | None:
    """The bare name that differs from this one by a slip of spelling, or is its last word."""
    options = set(known)
    last = bare(name_key(name).rpartition("_")[2])
    return next(iter(get_close_matches(bare(name), sorted(options), 1, 0.88)), last if last in options else None)
