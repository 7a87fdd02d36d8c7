"""What a model's weights have seen, so that a score on those frames is never taken for a fair one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from unitax.core.files import digest
from unitax.core.names import name_key
from unitax.core.progress import SILENT, Progress
from unitax.data.dataset import Dataset, Frame
from unitax.data.fingerprints import fingerprints


@dataclass(frozen=True)
class Provenance:
    seen: dict[str, dict[str, Any]] = field(default_factory=dict)  # each dataset's splits, licence and home page
    marks: frozenset[str] = frozenset()  # of each frame: the content of its image, and the place of its mask

    def after(
        self,
        datasets: Sequence[Dataset],
        splits: Sequence[str],
        frames: Mapping[str, Sequence[Frame]],
        progress: Progress = SILENT,
    ) -> "Provenance":
        """Once these frames have been trained on too."""
        seen, marks = dict(self.seen), set(self.marks)
        for dataset in datasets:
            seen[dataset.name] = {
                "splits": sorted({*splits, *seen.get(dataset.name, {}).get("splits", ())}),
                "licence": dataset.card.licence,
                "homepage": dataset.card.homepage,
            }
            marks.update(*_marks(dataset, frames[dataset.name], progress))
        return Provenance(seen, frozenset(marks))

    def splits_of(self, dataset: str) -> list[str] | None:
        """None if the dataset was not trained on."""
        return next((facts["splits"] for name, facts in self.seen.items() if name_key(name) == name_key(dataset)), None)

    def trained_frames(self, dataset: Dataset, frames: Sequence[Frame], progress: Progress = SILENT) -> list[Frame]:
        """Those of the frames that were trained on, under whatever card, split or file name."""
        pairs = zip(frames, _marks(dataset, frames, progress), strict=True)
        return [frame for frame, marks in pairs if not self.marks.isdisjoint(marks)]


def place_mark(dataset: Dataset, frame: Frame) -> str:
    """Finds a frame again after its image was saved anew. It is also the only mark that format 1 has."""
    place = [name_key(dataset.name), frame.mask.removeprefix(str(dataset.root))]
    return digest([*place, frame.key] if frame.shapes_digest or not frame.mask else place)


def _marks(dataset: Dataset, frames: Sequence[Frame], progress: Progress) -> list[tuple[str, str]]:
    contents = fingerprints(dataset, frames, progress).images.tolist()
    return [(f"{content:016x}", place_mark(dataset, frame)) for frame, content in zip(frames, contents, strict=True)]
