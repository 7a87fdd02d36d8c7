"""The suspects of `audit-labels` as a page and as a table."""

from collections.abc import Sequence

import cv2
import numpy as np

from unitax.data.colors import Color, distinct_colors, highlight, tint
from unitax.data.reader import Reader, pixels_per_row
from unitax.discovery.gallery import MARK, SHOWN, card_colors, csv_text, for_page
from unitax.discovery.suspects import Suspect
from unitax.discovery.suspicion import SUSPECT
from unitax.report.pages import picture_uri, render

_COLUMNS = ["dataset", "split", "key", "score", "kind", "finding", "image", "mask"]
_LEAST_IN_LEGEND = 0.005  # of the frame, for a class that no finding names
_LEAST_BOX = 0.25  # of the largest marked piece: smaller ones get no box


def summary(suspects: Sequence[Suspect]) -> str:
    count = sum(suspect.verdict.score >= SUSPECT for suspect in suspects)
    return f"{count:,} of {len(suspects):,} frames stand out, with a score of {SUSPECT} or more."


def suspects_csv(suspects: Sequence[Suspect]) -> str:
    records = enumerate((suspect.to_data() for suspect in suspects), 1)
    return csv_text(["rank", *_COLUMNS], ([rank, *(data[key] for key in _COLUMNS)] for rank, data in records))


def suspects_page(suspects: Sequence[Suspect], notes: Sequence[str]) -> str:
    gallery = [(suspect, *_pictures(suspect)) for suspect in suspects[:SHOWN]]
    return render("suspects.html", title="Audit of labels", summary=summary(suspects), notes=notes, gallery=gallery)


def _pictures(suspect: Suspect) -> tuple[dict[str, str], list[tuple[str, Color]]]:
    """The pictures by caption, and a legend of the classes in them."""
    assert suspect.sketch
    card, judge, verdict = suspect.dataset.card, suspect.judge, suspect.verdict
    image, rows = Reader(card).read(suspect.frame)
    seen, marked = suspect.sketch.read()
    as_whole = verdict.fit or verdict.widespread
    if not as_whole:
        cells, named = judge.cells(rows), np.zeros_like(marked)
        for region in verdict.regions:
            named |= (cells == region.label) & (seen == region.seen)
        marked = marked & named

    colors = card_colors(card)
    colors += distinct_colors([[] for _ in judge.names[len(colors) :]], colors)
    image, rows = for_page(image), for_page(rows)
    seen, marked = (_enlarged(cells, rows.shape) for cells in (seen, marked.view(np.uint8)))
    pictures = {
        "image": image,
        "labels": tint(image, rows, colors),
        "the model": tint(image, seen, colors),
        "contradicted": highlight(image, marked, MARK) if as_whole else _boxed(highlight(image, marked, MARK), marked),
    }
    shares = np.maximum(*(pixels_per_row(side, len(colors)) for side in (rows, seen))) / rows.size
    named_rows = {row for region in verdict.regions for row in (region.label, region.seen)}
    present = sorted(named_rows.union(np.flatnonzero(shares >= _LEAST_IN_LEGEND).tolist()))
    legend = [(judge.names[row], colors[row]) for row in present if any(colors[row])]
    return {caption: picture_uri(picture) for caption, picture in pictures.items()}, legend


def _enlarged(cells: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return cv2.resize(cells, (shape[1], shape[0]), interpolation=cv2.INTER_NEAREST_EXACT)


def _boxed(picture: np.ndarray, marked: np.ndarray) -> np.ndarray:
    """With a box around the larger pieces, as a small one is easily overlooked."""
    pieces = cv2.connectedComponentsWithStats(marked)[2][1:].tolist()
    largest, margin = max((piece[4] for piece in pieces), default=0), max(2, min(marked.shape) // 60)
    for left, top, width, height, area in pieces:
        if area >= _LEAST_BOX * largest:
            corners = (left - margin, top - margin), (left + width + margin, top + height + margin)
            cv2.rectangle(picture, *corners, (255, 230, 0), max(1, margin // 3))
    return picture
