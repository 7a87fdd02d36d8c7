"""Recognising what a labelling tool exported: its layout, its classes and its splits."""

from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from unitax.core.errors import UnitaxError
from unitax.core.files import read_json, read_text
from unitax.core.names import join_names, name_key
from unitax.core.progress import SILENT, Progress
from unitax.core.words import is_void, split_named
from unitax.data.card import SHARED_FILES
from unitax.data.colors import color_for
from unitax.data.frame import Frame
from unitax.data.images import image_size
from unitax.data.reader import SHAPE_READERS
from unitax.data.sources import coco, yolo
from unitax.data.sources.index import Label, as_color
from unitax.data.sources.shapes import blaming, whole
from unitax.drafting.export_files import Batch, Folder, common_start, folder_of
from unitax.drafting.export_layouts import layouts_and_splits
from unitax.drafting.export_splits import stated_splits, yolo_settings

# Where a folder has several, the tools' own formats come before those that are usually converted from them.
TOOLS = {"cvat": "CVAT XML", "labelme": "LabelMe", "supervisely": "Supervisely", "coco": "COCO JSON", "yolo": "YOLO"}
_PLURALS = {"box": "boxes", "line": "lines", "point": "points"}
_LABELME_SPECIALS = {name_key("__ignore__"), name_key("_background_")}
_CHECKED = 2000  # frames of a COCO file whose polygons are checked here; all of COCO's would take a minute
_EXIF_SAMPLE = 300  # frames
_ANY_SIZE = (1000, 1000)  # YOLO's shapes are shares of the image, so counting them needs no image


class BoxesOnly(UnitaxError):
    """The annotations give no masks: no shape has an outline, or their images are not there."""


@dataclass
class Export:
    tool: str
    keys: dict[str, Any]  # of the card: `layouts`, `splits`, `void` and so on
    classes: list[dict[str, Any]]
    left_out: Counter[tuple[str, str]]  # shapes that are no masks, by kind and class
    notes: list[str]


def find_export(root: Path, progress: Progress = SILENT) -> Export | None:
    """What the folder holds, if that is shapes. A malformed shape is an error."""
    folder, notes = Folder(root), list[str]()
    found = list(folder.batches())
    by_tool = {encoding: [batch for batch in found if batch.encoding == encoding] for encoding in TOOLS}
    by_tool = {encoding: paired for encoding, batches in by_tool.items() if (paired := _paired(batches, folder))}
    if found and not by_tool:
        raise BoxesOnly(
            f"{root / found[0].path} is {TOOLS[found[0].encoding]}, but none of its images, such as "
            f"'{found[0].frames[0].key}', is in {root}. Name a folder that holds both, or export with the images."
        )
    for encoding, batches in by_tool.items():
        if encoding == "yolo":
            _refuse_other_tasks(folder)
        for batch in batches:
            _count_shapes(batch, progress)
        if any(batch.masks for batch in batches):
            if others := [TOOLS[other] for other in by_tool if other != encoding]:
                notes.append(f"the labels are the {TOOLS[encoding]} files, and not those of {join_names(others)}.")
            return _describe(_without_rivals(batches, notes), folder, notes)
    for encoding, batches in by_tool.items():
        kinds = sorted({_PLURALS[kind] for batch in batches for kind, _ in batch.shapes})
        what = f"only {' and '.join(kinds)}, which are not masks" if kinds else "no shapes"
        raise BoxesOnly(
            f"The {TOOLS[encoding]} annotations in {root / batches[0].path} have {what}. "
            "Segmentation needs polygons or brush strokes: export those, if the project has them."
        )
    return None


def _paired(batches: list[Batch], folder: Folder) -> list[Batch]:
    """With their splits, and with those of their frames that have an image."""
    shared = len(common_start(*(batch.path.split("/") for batch in batches))) if batches else 0
    paired = []
    for batch in batches:
        batch.split = split_named(batch.subset) or split_named("/".join(batch.path.split("/")[shared:]))
        images = folder.images_of(batch)
        if frames := [replace(frame, image=image) for frame, image in zip(batch.frames, images, strict=True) if image]:
            paired.append(replace(batch, frames=frames))
    return paired


def _count_shapes(batch: Batch, progress: Progress) -> None:
    with progress.task(f"Reading {batch.path or 'the shapes'}") as update:
        for done, frame in enumerate(batch.frames):
            if frame.encoding == "coco" and done >= _CHECKED:
                batch.shapes.update(coco.kinds(frame))
            else:
                read = partial(yolo.read, size=_ANY_SIZE) if frame.encoding == "yolo" else SHAPE_READERS[frame.encoding]
                batch.shapes.update((shape.kind, shape.label) for shape in read(frame).shapes)
            update(done / len(batch.frames), f"{done}/{len(batch.frames)}")


def _without_rivals(batches: list[Batch], notes: list[str]) -> list[Batch]:
    """Of batches for much the same images, such as all.json beside train.json and val.json, only the best."""
    kept, taken = [], set[str]()
    for batch in sorted(batches, key=lambda batch: (not batch.masks, not batch.split, -batch.masks)):
        images = {frame.image for frame in batch.frames}
        if len(images & taken) > len(images) / 2:
            notes.append(f"{batch.path or '.'} is not used, as other annotations describe its images too.")
        else:
            kept.append(batch)
            taken |= images
    return sorted(kept, key=lambda batch: (batch.split not in (None, "train"), batch.path))


def _describe(batches: list[Batch], folder: Folder, notes: list[str]) -> Export:
    encoding = batches[0].encoding
    keys = layouts_and_splits(batches, folder, stated_splits(batches, folder, notes))
    shapes = sum((batch.shapes for batch in batches), Counter[tuple[str, str | int]]())
    names = _yolo_names(folder, notes) if encoding == "yolo" else {}
    if encoding == "yolo":
        numbers = sorted({*names, *(int(label) for _, label in shapes)})
        labels = [Label(names.setdefault(number, f"class_{number}"), number) for number in numbers]
    else:
        labels = _supervisely_labels(folder) if encoding == "supervisely" else []
        labels += [label for batch in batches for label in batch.labels]
        labels += [Label(label) for label in sorted({str(label) for _, label in shapes})]
    counts: Counter[tuple[str, str]] = Counter()
    for (kind, label), count in shapes.items():
        counts[kind, names[label] if isinstance(label, int) else label.strip()] += count
    rows = _rows(labels, counts, encoding, notes)
    left_out = Counter({key: count for key, count in counts.items() if key[0] != "mask"})
    for kind, plural in _PLURALS.items():
        if of_kind := {name: count for (its_kind, name), count in left_out.most_common() if its_kind == kind}:
            total, which = sum(of_kind.values()), join_names(f"{count} {name}" for name, count in of_kind.items())
            notes.append(f"{total} {plural if total > 1 else kind} left out, with void in their place: {which}.")
    notes.append("pixels that no shape covers are background. If they are only unlabelled, set 'undrawn: void'.")
    used = {frame.image for batch in batches for frame in batch.frames}
    places = set(map(folder_of, used))
    spare = [path for paths in folder.images.values() if used.isdisjoint(paths) for path in paths]
    if spare := [path for path in spare if folder_of(path) in places]:
        some = f"{len(spare)} images without annotations ({join_names(spare, 2)})"
        if encoding == "yolo":
            notes.append(f"{some} show nothing, unless skipped. If they were never labelled, set 'no_mask: skip'.")
        else:
            notes.append(f"{some} are not used. If they show nothing, set 'no_mask: background'.")
            keys |= {} if encoding in SHARED_FILES else {"no_mask": "skip"}
    if encoding != "yolo" and _ignores_exif([frame for batch in batches for frame in batch.frames], folder):
        keys["exif"] = "stored"
        notes.append("the shapes follow the images as they are stored, and not as their EXIF data turns them.")
    ids = {row["id"] for row in rows}
    keys |= {"undrawn": "background", "void": 255 if max(ids) < 255 else max(ids) + 1}
    return Export(TOOLS[encoding], keys, rows, left_out, notes)


def _ignores_exif(frames: list[Frame], folder: Folder) -> bool:
    """Tools differ in this. The size that they state tells, at the first image that is turned on its side."""
    for frame in frames[:: max(1, len(frames) // _EXIF_SAMPLE)]:
        path = folder.root / frame.image
        with suppress(UnitaxError):  # 'data check' names damaged images
            if (stored := image_size(path)) != image_size(path, as_viewed=True):
                return SHAPE_READERS[frame.encoding](frame).size == stored
    return False


def _rows(
    labels: list[Label], counts: Counter[tuple[str, str]], encoding: str, notes: list[str]
) -> list[dict[str, Any]]:
    """A class for each label, but for those that only boxes, lines and points have, and one for the background."""
    masked = {name for kind, name in counts if kind == "mask"}
    unfit = {name for _, name in counts} - masked
    classes: dict[object, Label] = {}
    for label in labels:
        label = label._replace(name=label.name.strip())
        if label.name and label.name not in unfit and name_key(label.name) not in _LABELME_SPECIALS:
            classes.setdefault(label.id if encoding == "yolo" else label.name, label)
    spellings = defaultdict(list)
    for label in classes.values():
        spellings[name_key(label.name)].append(label)
    if encoding == "labelme":  # whose labels are typed for each shape
        for alike in (alike for alike in spellings.values() if len(alike) > 1):
            notes.append(f"{join_names(repr(label.name) for label in alike)} are one class, spelt in several ways.")
        classes = {key: alike[0] for key, alike in spellings.items()}
    chosen = list(classes.values())
    if unused := [label.name for label in chosen if label.name not in masked]:
        notes.append(f"no shape has these listed classes, which is only right if they are rare: {join_names(unused)}.")
    if "background" not in spellings:
        last = max((label.id or 0 for label in labels), default=0)
        background = Label("background", last + 1 if encoding == "yolo" else 0, [0, 0, 0])
        chosen.insert(len(chosen) if encoding == "yolo" else 0, background)
    ids = [label.id for label in chosen]
    if encoding != "yolo" and (len(set(ids)) < len(ids) or any(id is None or id > 65_000 for id in ids)):
        chosen.sort(key=lambda label: name_key(label.name) != "background")
        chosen = [label._replace(id=id) for id, label in enumerate(chosen)]
    rows = []
    for label in chosen:
        row = {"id": label.id, "name": label.name, "color": label.color or [*color_for(label.name)]}
        if (twins := spellings.get(name_key(label.name))) and twins[0].name != label.name:
            row |= {"name": f"{label.name} {label.id}", "label": label.name}
            notes.append(f"'{label.name}' is named '{row['name']}', as names must differ in more than letter case.")
        if encoding == "yolo" and label.name == "background" and "background" not in spellings:
            row["drawn"] = False
        if is_void(label.name):
            notes.append(f"'{label.name}' is void, going by its name. If it is a class, set 'scored: true'.")
        rows.append(row | {"scored": not is_void(label.name)})
    return rows


def _supervisely_labels(folder: Folder) -> list[Label]:
    labels = []
    for path in (path for path in folder.files if path.rpartition("/")[2] == "meta.json"):
        with blaming(str(folder.root / path)):
            for entry in read_json(folder.root / path).get("classes", ()):
                if entry.get("shape") in ("polygon", "bitmap", "alpha_mask", "any"):
                    labels.append(Label(str(entry["title"]), None, as_color(entry.get("color"))))
    return labels


def _refuse_other_tasks(folder: Folder) -> None:
    path, data = yolo_settings(folder) or (None, {})
    if "kpt_shape" in data or data.get("task") in ("pose", "obb"):
        what = "oriented boxes" if data.get("task") == "obb" else "pose: boxes with keypoints"
        raise BoxesOnly(f"{path} describes YOLO {what}, which are not masks. Export polygons.")


def _yolo_names(folder: Folder, notes: list[str]) -> dict[int, str]:
    """From data.yaml, or else the shallowest class list, which may lie a folder up."""
    if (settings := yolo_settings(folder)) and (names := settings[1].get("names")):
        with blaming(f"{settings[0]}: 'names'"):
            if isinstance(names, str):
                raise ValueError("it is neither a list nor a mapping")
            pairs = names.items() if isinstance(names, dict) else enumerate(names)
            return {whole(number): str(name).strip() for number, name in pairs if name not in (None, "")}
    files = [folder.root / path for path in sorted(folder.files, key=lambda path: path.count("/"))]
    files.append(folder.root.parent / "classes.txt")
    for path in files:
        if (path.name.lower() in ("classes.txt", "labels.txt") or path.suffix == ".names") and path.is_file():
            lines = read_text(path).strip().splitlines()
            return {number: line.strip() for number, line in enumerate(lines) if line.strip()}
    notes.append("there is no data.yaml or classes.txt, so classes are named by their numbers. Rename them.")
    return {}
