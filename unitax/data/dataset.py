"""A card and a folder together: which frames a split has, with every file accounted for."""

import os
import re
from collections.abc import Callable, Container, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from unitax.core.errors import UnitaxError, raise_all
from unitax.core.files import bundled, read_json
from unitax.core.names import join_names, name_key, split_commas, suggestion
from unitax.core.progress import SILENT, Progress
from unitax.data.card import Card, Encoding, Layout, read_card
from unitax.data.patterns import entries, match, tops


@dataclass(frozen=True, slots=True)
class Frame:
    """The files of one picture. Those that it lacks are ''."""

    key: str
    image: str
    mask: str = ""
    encoding: Encoding = "ids"
    instances: str = ""
    segments: Mapping[int, int] | None = None  # panoptic segment id -> class id
    shapes_digest: str = ""  # where `mask` is a file that many frames share: a digest of this frame's part of it


@dataclass
class SplitIndex:
    frames: list[Frame] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    unpaired: list[str] = field(default_factory=list)  # the keys behind the faults that `skip` would cure


@dataclass(frozen=True)
class Dataset:
    card: Card
    root: Path
    by_name: bool = False  # found under the data root, so it moves with that

    @property
    def name(self) -> str:
        return self.card.name

    def frames(self, split: str, progress: Progress = SILENT, need_images: bool = True) -> list[Frame]:
        """The split's frames by key. Any fault in pairing them is an error, and so is finding none."""
        found = self.index(split, need_images)
        raise_all(found.faults)
        if not found.frames:
            raise UnitaxError(self.absence(split))
        for notice in found.notices:
            progress.notice(notice)
        return found.frames

    def labelled_frames(self, split: str, progress: Progress = SILENT, need_images: bool = True) -> list[Frame]:
        if split in self.card.splits and split not in self.labelled_splits():
            raise UnitaxError(f"The split '{split}' of {self.name} has no public labels. See 'unitax submission'.")
        return self.frames(split, progress, need_images)

    def labelled_splits(self) -> list[str]:
        return [name for name, split in self.card.splits.items() if not split.images]

    def index(self, split: str, need_images: bool = True) -> SplitIndex:
        """The frames that pair up and what is wrong with the other files. Empty if the split is absent."""
        if split not in self.card.splits:
            return SplitIndex()
        for pattern in self.card.splits[split].images:
            found = SplitIndex()
            images = self._find(pattern, split, found)
            if images:
                found.frames = [Frame(key, path) for key, path in sorted(images.items())]
                return found
        layouts = () if self.card.splits[split].images else self.card.layouts
        for layout in layouts:
            found = SplitIndex()
            if masks := self._find(layout.masks, split, found, layout.segments):
                return self._pair(layout, split, masks, found, need_images)
        for layout in layouts:
            if images := self._find(layout.images, split, SplitIndex()):
                return SplitIndex(faults=[self.absence(split, f"{len(images)} images but no masks")])
        return SplitIndex()

    def absence(self, split: str, what: str = "no files") -> str:
        """Why a split has no frames, and how to get them."""
        card = self.card
        if split not in card.splits:
            return f"{card.name} has no split '{split}'. {suggestion(split, card.splits)}"
        forms = card.splits[split].images or [f"{layout.images}  with  {layout.masks}" for layout in card.layouts]
        lines = [
            f"{card.name}: found {what} for the split '{split}' in {self.root}"
            + ("." if self.root.is_dir() else ", which is not a folder."),
            "Expected there, with or without the archive's own top folder:",
            *(f"  {self._for_split(form, split)}" for form in forms),
        ]
        if card.download:
            lines.append(f"Download from {card.homepage} and unpack there: {', '.join(card.download)}.")
        lines.append(f"If the data is elsewhere, pass --data-root DIR or --datasets {card.name}=FOLDER.")
        return "\n".join(lines)

    def _for_split(self, pattern: str, split: str) -> str:
        return pattern.replace("{split}", self.card.splits[split].folder or split)

    def _find(
        self,
        pattern: str,
        split: str,
        found: SplitIndex,
        beside: str | None = None,
        masks: Container[str] | None = None,
    ) -> dict[str, str]:
        """The split's files by key, from the shallowest top folders that have any (and hold the file `beside`).

        When looking for images, `masks` are the files to pass over, and any others that do not fit get a notice.
        """
        pattern = self._for_split(pattern, split)
        for level in tops(self.root):
            bases = [base for base in level if not beside or Path(base, self._for_split(beside, split)).exists()]
            matches = [(key, path) for base in bases for key, path in match(base, pattern) if path not in (masks or ())]
            if any(key for key, _ in matches):
                break
        if masks is not None and (misfits := [path for key, path in matches if key is None]):
            found.notices.append(f"{self.name}: not used, as they do not fit {pattern}: {join_names(misfits, 3)}.")
        files: dict[str, str] = {}
        belongs, skipped = self._selector(split), set(self.card.skip)
        for key, path in matches:
            try:
                if key and key not in skipped and belongs(key) and files.setdefault(key, path) != path:
                    found.faults.append(f"{files[key]} and {path} are both frame '{key}'. Remove one.")
            except LookupError:
                found.faults.append(f"{path}: {self.name} is split by frame number, and this name has none.")
        return files

    def _selector(self, name: str, whole: bool = True) -> Callable[[str], bool]:
        split = self.card.splits[name]
        only = None if split.only is None else set(split.only)
        others = [self._selector(other, whole=False) for other in split.without if whole]

        def belongs(key: str) -> bool:
            if only is not None and key not in only and key.partition("/")[0] not in only:
                return False
            if split.numbers:
                number = int(re.findall(r"\d+", key.rpartition("/")[2])[0])
                if number % split.numbers.modulo not in split.numbers.remainders:
                    return False
            return not any(other(key) for other in others)

        return belongs

    def _pair(
        self, layout: Layout, split: str, masks: dict[str, str], found: SplitIndex, need_images: bool
    ) -> SplitIndex:
        instances = self._find(layout.instances, split, found) if layout.instances else {}
        images = self._find(layout.images, split, found, layout.segments, {*masks.values(), *instances.values()})
        segments = self._segments(self._for_split(layout.segments, split)) if layout.segments else None
        if need_images and not images:
            return SplitIndex(faults=[self.absence(split, f"{len(masks)} masks but no images")])
        for key in sorted(masks.keys() | images.keys()):
            stem = key.rpartition("/")[2]
            if key not in masks:
                fault = f"{images[key]} has no mask like {self._for_split(layout.masks, split)}."
            elif need_images and key not in images:
                fault = f"{masks[key]} has no image like {self._for_split(layout.images, split)}."
            elif segments is not None and stem not in segments:
                fault = f"{masks[key]} has no entry in {layout.segments}."
            else:
                files = (images.get(key, ""), masks[key], layout.encoding, instances.get(key, ""))
                found.frames.append(Frame(key, *files, segments[stem] if segments else None))
                continue
            found.unpaired.append(key)
            found.faults.append(f"{fault} Restore it, remove the frame, or list '{key}' under 'skip:' in the card.")
        if instances and (lacking := sorted(masks.keys() - instances.keys())):
            found.notices.append(
                f"{self.name}: no iIoU, as these frames have no instance file: {join_names(lacking, 3)}."
            )
        return found

    def _files_named(self, name: str) -> list[Path]:
        for level in tops(self.root):
            if paths := [path for base in level if (path := Path(base, name)).exists()]:
                return paths
        return []

    def _segments(self, name: str) -> dict[str, dict[int, int]]:
        """For each mask's stem, the class id of each segment, from COCO's panoptic JSON."""
        segments = {}
        for path in self._files_named(name):
            try:
                for entry in read_json(path)["annotations"]:
                    ids = {int(part["id"]): int(part["category_id"]) for part in entry["segments_info"]}
                    segments[Path(entry["file_name"]).stem] = ids
            except (LookupError, TypeError, ValueError) as error:
                raise UnitaxError(
                    f"{path} is not panoptic JSON with annotations and segments_info: {error!r}."
                ) from error
        return segments

    def with_shipped_flags(self) -> "Dataset":
        """With the `evaluate` flags of the file that the card names as the authority, where the download has it."""
        paths = self._files_named(self.card.scored_flags) if self.card.scored_flags else []
        if not paths:
            return self
        try:
            meta = read_json(paths[0])
            rows = meta if isinstance(meta, list) else meta.get("categories") or meta["labels"]
            flags = {int(row.get("id", index)): bool(row["evaluate"]) for index, row in enumerate(rows)}
            classes = [row.model_copy(update={"scored": flags.get(row.id[0], row.scored)}) for row in self.card.classes]
            return replace(self, card=self.card.changed(classes=[row.model_dump() for row in classes]))
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            raise UnitaxError(
                f"{paths[0]} does not list categories with usable 'evaluate' flags: {error!r}."
            ) from error


def data_root(chosen: str | Path | None = None) -> Path:
    return Path(chosen or os.environ.get("UNITAX_DATA") or "data").expanduser().resolve()


def open_datasets(
    specs: str | Iterable[str], root: str | Path | None = None, known: Mapping[str, Dataset | Card] | None = None
) -> list[Dataset]:
    """The datasets of a `--datasets` list of `name`, `name=FOLDER`, `CARD.yaml` or `CARD.yaml=FOLDER`.

    `known` are a run's datasets and other cards by folded name, which come before the bundled ones.
    """
    datasets: dict[str, Dataset] = {}
    for spec in split_commas(specs):
        name, _, folder = (spec, "", "") if Path(spec).is_file() else spec.partition("=")
        found = (known or {}).get(name_key(name))
        if not found and name_key(name) not in bundled("datasets") and not Path(name).expanduser().is_file():
            raise UnitaxError(
                f"'{name}' is neither a known dataset nor a card file. "
                f"{suggestion(name, [*bundled('datasets'), *(known or ())])} For your own data, see 'unitax data init'."
            )
        stored = found if isinstance(found, Dataset) else None
        card = found.card if isinstance(found, Dataset) else found or read_card(name)
        if name_key(card.name) in datasets:
            raise UnitaxError(f"--datasets names {card.name} twice. Give each dataset once, or a card another 'name'.")
        dataset = Dataset(card, Path(folder).expanduser().resolve()) if folder else _located(card, root, stored)
        datasets[name_key(card.name)] = dataset.with_shipped_flags()
    if not datasets:
        raise UnitaxError("No datasets were named. Pass --datasets, for example --datasets kitti,camvid.")
    return list(datasets.values())


def _located(card: Card, root: str | Path | None, stored: Dataset | None) -> Dataset:
    """The first place that exists: under a data root that was asked for, where it was or the card says, or by name."""
    names = [name_key(name) for name in (card.folder or card.name, *([stored.root.name] if stored else []))]
    present = {name_key(entry.name): Path(entry.path) for entry in entries(data_root(root)) if entry.is_dir()}
    folder = next((present[name] for name in names if name in present), data_root(root) / (card.folder or card.name))
    by_name = Dataset(card, folder, by_name=True)
    own = stored or (Dataset(card, Path(card.root)) if card.root else None)
    if own is None or (root and (own.by_name or (stored and folder.is_dir()))):
        return by_name
    return by_name if folder.is_dir() and not own.root.is_dir() else own
