"""What `relabel` leaves for a person to check: the frames in order of doubt, as a list and as a page."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from unitax.core.errors import UnitaxError
from unitax.core.files import digest, read_json, write_file
from unitax.core.names import percent
from unitax.core.outputs import Outputs
from unitax.data.card import Card
from unitax.data.colors import highlight, tint
from unitax.data.frame import Frame
from unitax.data.images import run_lengths
from unitax.data.patterns import entries
from unitax.discovery.gallery import MARK, SHOWN, card_colors, csv_text, for_page, legend_of
from unitax.report.pages import picture_uri, render

FLOW_HEADER = ["old class", "how", "became", "pixels"]
_MOST_TARGETS = 6  # that a line of the table names


class Relabelled(NamedTuple):
    image: np.ndarray | None  # None where the old labels left nothing to decide
    old: np.ndarray
    rows: np.ndarray
    confidence: np.ndarray


@dataclass(frozen=True)
class Flow:
    """Where the pixels of one old class went."""

    name: str
    how: str
    pixels: dict[str, int]  # by new class, the largest first

    def cells(self) -> list[str]:
        total = sum(self.pixels.values())
        parts = [f"{name} {_share(pixels / total)}%" for name, pixels in self.pixels.items()]
        more = f" and {len(parts) - _MOST_TARGETS} more" if len(parts) > _MOST_TARGETS else ""
        return [self.name, self.how, ", ".join(parts[:_MOST_TARGETS]) + more, f"{total:,}"]


class Note(NamedTuple):
    split: str
    frame: Frame
    doubt: float  # the share of the frame's pixels that the model expects to have got wrong
    void: float
    most_doubted: int  # the new row with the largest part of the doubt, or -1


class Review:
    """Keeps a small file for each frame, so that a job that resumes still ranks and counts them all."""

    def __init__(self, outputs: Outputs, old: Card | None, new: Card) -> None:
        self.outputs, self.old, self.new = outputs, old, new
        self.page, self.table = outputs.folder / "review.html", outputs.folder / "review.csv"
        outputs.claim([self.page, self.table])
        self._notes = outputs.folder / f".{new.name}.unitax-review"
        self._shape = (len(old.table) + 1 if old else 1, len(new.table) + 1)
        self._kept: dict[tuple[float, str, str], Relabelled] = {}  # the frames of the page so far, at its size

    def claim(self, frames: Mapping[str, Sequence[Frame]]) -> None:
        """Refuse if the folder holds other frames' labels, which would be replaced or drop out of the card."""
        own = {self._file(split, frame).name for split, some in frames.items() for frame in some}
        others = [entry.path for entry in entries(self._notes) if entry.name not in own]
        if others and not self.outputs.force:
            raise UnitaxError(
                f"{self.outputs.folder} holds the labels of {len(others):,} other frames, which would be lost. "
                "Relabel all frames in one command, choose another --out, or pass --force."
            )
        for path in others:
            Path(path).unlink()

    def has(self, split: str, frame: Frame) -> bool:
        return self._file(split, frame).is_file()

    def add(self, split: str, frame: Frame, result: Relabelled) -> None:
        (old, new), lengths = run_lengths(result.old, result.rows)
        pairs, which = np.unique(np.ravel_multi_index((old, new), self._shape, mode="wrap"), return_inverse=True)
        counts = np.bincount(which, lengths).astype(int)
        doubts = np.add.reduceat(1 - result.confidence.ravel(), np.cumsum(lengths) - lengths)
        by_row = np.bincount(new + 1, doubts)
        doubt, void = float(by_row.sum()) / result.rows.size, int(lengths[new < 0].sum()) / result.rows.size
        most_doubted = int(by_row[1:].argmax()) if by_row[1:].any() else -1
        note = [doubt, void, most_doubted, pairs.tolist(), counts.tolist()]
        write_file(self._file(split, frame), json.dumps(note), durable=False)

        place = (-doubt, split, frame.key)
        if doubt and (len(self._kept) < SHOWN or place < max(self._kept)):
            self._kept[place] = _small(result)
            if len(self._kept) > SHOWN:
                del self._kept[max(self._kept)]

    def read(self, frames: Mapping[str, Sequence[Frame]]) -> tuple[list[Note], np.ndarray]:
        """The frames, least certain first, and the pixels [old, new] of each pair of rows, with void last."""
        notes, pixels = [], np.zeros(self._shape, np.int64)
        for split, some in frames.items():
            for frame in some:
                *facts, pairs, counts = read_json(self._file(split, frame))
                notes.append(Note(split, frame, *facts))
                pixels.reshape(-1)[pairs] += counts
        return sorted(notes, key=_place), pixels

    def write(
        self, notes: Sequence[Note], flows: Sequence[Flow], caveats: Sequence[str], again: Callable[[Frame], Relabelled]
    ) -> None:
        """`again` relabels a frame that an earlier call wrote, for its pictures."""
        names = [*self.new.names, ""]
        header = ["rank", "split", "key", "doubt", "void", "most_doubted", "image"]
        rows = (
            [rank, n.split, n.frame.key, round(n.doubt, 5), round(n.void, 5), names[n.most_doubted], n.frame.image]
            for rank, n in enumerate(notes, 1)
        )
        self.outputs.write(self.table, csv_text(header, rows))
        shown = [(n, self._kept.get(_place(n)) or _small(again(n.frame))) for n in notes[:SHOWN] if n.doubt]
        page = render(
            "review.html",
            title=f"Review of {self.new.name}",
            source=self.old and self.old.name,
            labelled_by=self.new.labelled_by,
            count=len(notes),
            header=FLOW_HEADER,
            flows=[flow.cells() for flow in flows],
            caveats=caveats,
            old_legend=legend_of(self.old, (result.old for _, result in shown)) if self.old else [],
            new_legend=legend_of(self.new, (result.rows for _, result in shown)),
            gallery=[(note, names[note.most_doubted], self._pictures(result)) for note, result in shown],
        )
        self.outputs.write(self.page, page)

    def _file(self, split: str, frame: Frame) -> Path:
        return self._notes / digest([split, frame.key, frame.image])

    def _pictures(self, result: Relabelled) -> dict[str, str]:
        assert result.image is not None
        pictures = {"image": result.image}
        if self.old:
            pictures["old labels"] = tint(result.image, result.old, card_colors(self.old))
        pictures["new labels"] = tint(result.image, result.rows, card_colors(self.new))
        strength, everywhere = np.minimum(1, 2 * (1 - result.confidence))[..., None], np.ones(result.rows.shape, bool)
        plain, marked = (highlight(result.image, where, MARK) for where in (~everywhere, everywhere))
        pictures["doubt"] = (plain * (1 - strength) + marked * strength).astype(np.uint8)
        return {caption: picture_uri(picture) for caption, picture in pictures.items()}


def _place(note: Note) -> tuple[float, str, str]:
    return -note.doubt, note.split, note.frame.key


def _small(result: Relabelled) -> Relabelled:
    assert result.image is not None
    return Relabelled(*map(for_page, (result.image, result.old, result.rows, result.confidence)))


def _share(fraction: float) -> str:
    """Only all is 100, and nothing is 0."""
    return "100" if fraction == 1 else "<0.1" if fraction < 0.001 else percent(min(fraction, 0.999))
