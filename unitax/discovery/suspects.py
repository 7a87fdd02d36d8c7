"""`audit-labels`: the frames whose masks a model contradicts, with what is wrong in each."""

import os
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import IO, Any

import numpy as np

from unitax.core.errors import UnitaxError
from unitax.core.names import join_names
from unitax.core.progress import SILENT, Progress
from unitax.data.dataset import Dataset, Frame
from unitax.data.reader import Reader
from unitax.discovery.contradictions import Judge, contradiction
from unitax.discovery.suspicion import Verdict, verdicts
from unitax.inference.options import PLAIN, Options
from unitax.inference.segmenter import Segmenter


@dataclass(frozen=True)
class Sketch:
    """What the model saw in a frame and where it objects, kept in a file so that memory does not fill with them."""

    file: IO[bytes]
    offset: int
    length: int
    shape: tuple[int, ...]

    @classmethod
    def keep(cls, file: IO[bytes], seen: np.ndarray, marked: np.ndarray) -> "Sketch":
        both = np.stack([seen, marked]).astype(np.int16)
        return cls(file, file.seek(0, os.SEEK_END), file.write(zlib.compress(both.tobytes(), 1)), both.shape)

    def read(self) -> tuple[np.ndarray, np.ndarray]:
        self.file.seek(self.offset)
        seen, marked = np.frombuffer(zlib.decompress(self.file.read(self.length)), np.int16).reshape(self.shape)
        return seen, marked > 0


@dataclass(frozen=True)
class Suspect:
    dataset: Dataset
    split: str
    frame: Frame
    size: tuple[int, ...]  # of its mask
    area: float  # the share of it in contradicted regions
    sketch: Sketch | None
    verdict: Verdict
    judge: Judge = field(repr=False)

    def regions(self) -> list[dict[str, Any]]:
        """Pixels are counted on a coarser grid, so only two digits mean anything."""
        names, pixels = self.judge.names, self.size[0] * self.size[1]
        return [
            {"label": names[r.label], "looks_like": names[r.seen], "pixels": int(float(f"{r.area * pixels:.2g}"))}
            for r in self.verdict.regions
        ]

    def finding(self) -> str:
        fit = self.verdict.fit
        if fit and fit.flip:
            return f"The mask seems to be {fit.flip}."
        if fit:
            down, right = (round(share * length) for share, length in zip(fit.move, self.size, strict=True))
            ways = [(abs(right), "right" if right > 0 else "left"), (abs(down), "down" if down > 0 else "up")]
            moves = " and ".join(f"{pixels} pixels {way}" for pixels, way in ways if pixels)
            return f"The mask seems to be shifted: it fits better {moves}."
        parts = [f"{r['pixels']:,} pixels of {r['label']} look like {r['looks_like']}" for r in self.regions()]
        if self.verdict.widespread:
            return f"{self.area:.0%} of the frame is contradicted, in several classes. Is it another frame's mask?"
        return "; ".join(parts) + "." if parts else "The model agrees, but for outlines and specks."

    def to_data(self) -> dict[str, Any]:
        return {
            "dataset": self.dataset.name,
            "split": self.split,
            "key": self.frame.key,
            "score": round(self.verdict.score, 3),
            "kind": self.verdict.kind,
            "finding": self.finding(),
            "regions": self.regions(),
            "image": self.frame.image,
            "mask": self.frame.mask,
        }


def caveats(segmenter: Segmenter, dataset: Dataset, splits: Iterable[str]) -> list[str]:
    """Faults that this audit is blind to, or nearly."""
    judge, lines = Judge(segmenter.space, dataset.card), []
    if trained := [split for split in splits if split in (segmenter.provenance.splits_of(dataset.name) or ())]:
        lines.append(
            f"The model was trained on {dataset.name} {join_names(trained)}, and may have learned some of its faults."
        )
    pairs = zip(segmenter.meanings(dataset.card), judge.judged, strict=True)
    if unknown := [held.name for held, judged in pairs if held.ranks and not judged]:
        lines.append(f"Not checked, as the model does not know them: {join_names(unknown)} of {dataset.name}.")
    return lines


def audit_labels(
    segmenter: Segmenter,
    work: Sequence[tuple[Dataset, Mapping[str, Sequence[Frame]]]],
    options: Options = PLAIN,
    progress: Progress = SILENT,
    sketches: IO[bytes] | None = None,
) -> list[Suspect]:
    """Every frame of these datasets and splits, the most suspect first. A page needs a scratch file of `sketches`."""
    judges = [Judge(segmenter.space, dataset.card) for dataset, _ in work]  # a missing meaning should not wait
    for (dataset, _), judge in zip(work, judges, strict=True):
        if not judge.judged.any():
            raise UnitaxError(f"The model knows none of the classes of {dataset.name}. Check its meanings.")
    suspects = []
    for (dataset, splits), judge in zip(work, judges, strict=True):
        frames = [(split, frame) for split, some in splits.items() for frame in some]
        read = Reader(dataset.card).read
        loaded = progress.map(f"Auditing {dataset.name}", read, [frame for _, frame in frames], segmenter.readers)
        found, facts = [], []
        for image, rows in loaded:
            opinion = judge.opinion(segmenter.tiles(image, dataset.card, options), rows.shape)
            disagreement, marked = contradiction(opinion, judge.cells(rows))
            found.append(disagreement)
            sketch = Sketch.keep(sketches, opinion.seen, marked) if sketches else None
            facts.append((rows.shape, disagreement.area, sketch))
        for (split, frame), (size, area, sketch), verdict in zip(frames, facts, verdicts(found), strict=True):
            suspects.append(Suspect(dataset, split, frame, size, area, sketch, verdict, judge))
    return sorted(suspects, key=lambda suspect: -suspect.verdict.score)
