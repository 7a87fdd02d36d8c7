"""A team's own small dataset, drawn in whatever way a test needs."""

import numpy as np

from tests.helpers import blocks, photo, save
from unitax.data.reader import Reader
from unitax.drafting.classlist import Listed

NAMES = ["background", "traffic sign", "Straße"]
COLORS = [(0, 0, 0), (128, 0, 0), (0, 128, 64)]
PLAIN = [Listed(name) for name in NAMES]
WITH_IDS = [Listed(name, id) for id, name in enumerate(NAMES)]
WITH_COLORS = [Listed(name, None, color) for name, color in zip(NAMES, COLORS, strict=True)]
LISTS = [
    (
        "labelmap.txt",
        "# label:color_rgb:parts:actions\nbackground:0,0,0::\ntraffic sign:128,0,0::\nStraße:0,128,64::\n",
        WITH_COLORS,
    ),
    ("_classes.csv", "Pixel Value, Class\n0, background\n1, traffic sign\n2, Straße", WITH_IDS),
    ("class_dict.csv", "name,r,g,b\nbackground,0,0,0\ntraffic sign,128,0,0\nStraße,0,128,64", WITH_COLORS),
    ("c.csv", 'Class;Colour\nbackground;#000000\ntraffic sign;"128, 0, 0"\nStraße;#008040', WITH_COLORS),
    (
        "c.csv",
        "sep=;\nOur classes;;\n;;\nID;Name;Note\n0;background;\n1.0;traffic sign;big, red\n2;Straße;\n;;\n",
        WITH_IDS,
    ),
    ("c.csv", "0\tbackground\n1\ttraffic sign\n2\tStraße", WITH_IDS),
    ("c.csv", 'name\nbackground\n"traffic sign"\nStraße', PLAIN),
    ("classes.txt", "background\ntraffic sign  \nStraße\n", PLAIN),
    ("classes.txt", "background, traffic sign, Straße\n", PLAIN),
    ("classes.txt", "0: background\n1: traffic sign\n2: Straße\n", WITH_IDS),
    ("label_colors.txt", "0 0 0\tbackground\n128 0 0\t\ttraffic sign\n0 128 64 Straße\n", WITH_COLORS),
    ("id2label.json", '{"0": "background",\n"1": "traffic sign", "2": "Straße"}', WITH_IDS),
    ("config.json", '{"model": "x", "id2label": {"0": "background", "1": "traffic sign", "2": "Straße"}}', WITH_IDS),
    ("c.csv", "Mask value,Class\n0,background\n2,Straße\n1,traffic sign", WITH_IDS),
    ("labels.txt", "__ignore__\nbackground\ntraffic sign\nStraße", PLAIN),
    ("data.yaml", "nc: 3\nnames:\n  0: background\n  1: traffic sign\n  2: Straße", WITH_IDS),
]


def as_colors(ids):
    return np.uint8(COLORS)[ids]


def write_yard(tmp_path, values, folders=("",), encode=lambda ids: ids, palette=None, files=None):
    for number, folder in enumerate(folders):
        for n in range(4 * number, 4 * number + 4):
            save(tmp_path / f"yard/images/{folder}/f{n}.jpg", photo(n))
            save(tmp_path / f"yard/masks/{folder}/f{n}.png", encode(blocks(values, n)), palette)
    for name, text in (files or {}).items():
        (tmp_path / "yard" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "yard" / name).write_text(text)


def write_pairs(tmp_path, masks, image="images/f{n}.jpg", mask="masks/f{n}.png", palette=None):
    for n, pixels in enumerate(masks):
        save(tmp_path / "yard" / image.format(n=n), photo(n, pixels.shape[:2]))
        save(tmp_path / "yard" / mask.format(n=n), pixels, palette)


def all_frames(dataset):
    frames = [frame for split in dataset.card.splits for frame in dataset.frames(split)]
    return sorted(frames, key=lambda frame: frame.key)


def keys_of(dataset, split):
    return [frame.key for frame in dataset.frames(split)]


def named_labels(dataset):
    """Each frame's labels, as the classes' names."""
    names = np.array([*dataset.card.names, "void"])
    return [names[Reader(dataset.card).labels(frame)] for frame in all_frames(dataset)]


def names_by_id(dataset):
    return {entry.ids[0]: entry.name for entry in dataset.card.table}
