"""The page of `compare`: its tables, and pictures of the frames that changed most."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from unitax.core.errors import UnitaxError
from unitax.core.progress import SILENT, Progress
from unitax.data.colors import Color, grey, tint
from unitax.report.comparison import NOTES, Comparison, overview
from unitax.report.frames import ScoredFrames, scored_dataset
from unitax.report.pages import picture_uri, render

if TYPE_CHECKING:
    from unitax.inference.segmenter import Segmenter

_MENDED_AND_BROKEN: list[Color] = [(0, 130, 255), (255, 110, 0)]  # blue and orange, which the colour-blind tell apart


def comparison_page(
    comparisons: Sequence[Comparison], load: Callable[[Path], "Segmenter"], progress: Progress = SILENT
) -> str:
    """`load` gives the model of a run's folder. Where a model or the frames are gone, the tables stand alone."""
    each = 2 if len(comparisons) <= 6 else 1  # which keeps the page to a few megabytes
    sections = []
    for comparison in comparisons:
        section = {"comparison": comparison, "legend": [], "gallery": [], "fault": ""}
        try:
            section |= _pictures(comparison, load, each) if comparison.frames else {}
        except UnitaxError as error:
            section["fault"] = str(error)
            progress.notice(f"The page has no pictures of {comparison.title}. {error}")
        sections.append(section)
    changes = list(zip(("only the second run is right", "only the first is"), _MENDED_AND_BROKEN, strict=True))
    return render(
        "comparison.html",
        title="Comparison",
        table=overview(comparisons),
        notes=NOTES,
        sections=sections,
        changes=changes,
    )


def _pictures(comparison: Comparison, load: Callable[[Path], "Segmenter"], each: int) -> dict[str, Any]:
    first, second = comparison.first, comparison.second
    if first.run.pack or second.run.pack:
        raise UnitaxError("A pack does not name its frames.")
    known = second if second.own_root else first  # one of them may never have seen the card
    dataset = scored_dataset(known.run, known.score)
    before, after = (ScoredFrames(load(r.run.folder), r.run, r.score, dataset) for r in (first, second))
    gains = [frame for frame in comparison.frames if frame.difference > 0]
    losses = [frame for frame in reversed(comparison.frames) if frame.difference < 0]
    gallery = []
    for frame in (*gains[:each], *losses[:each]):
        old, new = before.view(frame.key), after.view(frame.key)
        change = np.where(old.wrong == new.wrong, -1, new.wrong)
        pictures = {
            "image": picture_uri(old.image),
            "labels": old.tinted(old.truth),
            f"first: {comparison.names[0]}": old.tinted(old.predicted),
            f"second: {comparison.names[1]}": new.tinted(new.predicted),
            "what changed": picture_uri(tint(grey(old.image), change, _MENDED_AND_BROKEN)),
        }
        gallery.append((frame, pictures))
    return {"legend": before.legend, "gallery": gallery}
