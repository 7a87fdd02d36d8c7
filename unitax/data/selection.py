"""Choosing a split's frames among those that its patterns find."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

from unitax.core.files import read_text
from unitax.core.names import join_names
from unitax.data.card import Card
from unitax.data.lists import match_lines
from unitax.data.patterns import files_named

Files = Sequence[tuple[str, str]]  # (key, path)


class Selection:
    def __init__(self, card: Card, root: Path, files_of: Callable[[str], Files]) -> None:
        self.card, self.root, self.files_of = card, root, files_of
        self.faults: list[str] = []
        self.notices: list[str] = []

    def choose(self, name: str, files: Files) -> set[str]:
        split = self.card.splits[name]
        skipped = {*self.card.skip, *split.skip}
        keys, unmatched = self._of_split(name, files, skipped)
        if unmatched and split.partial:
            if keys:
                self.notices.append(
                    f"{self.card.name}: {len(unmatched)} entries of the list of '{name}' are not there."
                )
        elif unmatched:
            self._refuse(name, unmatched)
        # A line that misses its frame leaves that frame in the other split, so it is a fault of that one too.
        for other in split.without:
            theirs, unmatched = self._of_split(other, files, skipped)
            keys -= theirs
            if unmatched and not self.card.splits[other].partial:
                own_files = self.files_of(other)
                if unmatched := match_lines(unmatched, (key for key, _ in own_files), own_files)[1]:
                    self._refuse(other, unmatched)
        return keys

    def _of_split(self, name: str, files: Files, skipped: set[str]) -> tuple[set[str], list[str]]:
        """The keys that a split's list and numbers choose, and the list's lines that match no frame."""
        split, lines = self.card.splits[name], self._lines(name)
        keys, unmatched = {key for key, _ in files}, list[str]()
        if lines is not None and self.card.lenient and not split.listed_in:
            listed = set(lines)
            keys = {key for key in keys if key in listed or key.partition("/")[0] in listed}
        elif lines is not None:
            keys, unmatched = match_lines(lines, keys | skipped | set(split.skip), files)
            keys &= {key for key, _ in files}
        keys -= skipped
        if split.numbers:
            numbers = {key: re.search(r"\d+", key.rpartition("/")[2]) for key in keys}
            for key, path in files:
                if key in keys and not numbers[key]:
                    self.faults.append(f"{path}: {self.card.name} is split by frame number, and this name has none.")
            modulo, remainders = split.numbers.modulo, split.numbers.remainders
            keys = {key for key, number in numbers.items() if number and int(number[0]) % modulo in remainders}
        return keys, unmatched

    def _lines(self, name: str) -> Sequence[str] | None:
        split = self.card.splits[name]
        if not split.listed_in:
            return split.only
        paths = files_named(self.root, split.listed_in)
        if not paths:
            self.faults.append(
                f"{self.card.name}: {self.root} lacks {split.listed_in}, the list of '{name}'. Restore it."
            )
        lines = [line.strip() for path in paths for line in read_text(Path(path)).splitlines()]
        return [*filter(None, lines), *(split.only or ())]

    def _refuse(self, name: str, lines: list[str]) -> None:
        self.faults.append(
            f"{self.card.name}: the list of the split '{name}' has {len(lines)} lines that match no frame, or several: "
            f"{join_names(map(repr, lines), 5)}. Correct them, or give the split 'partial: true' if those frames are "
            "known to be absent."
        )
