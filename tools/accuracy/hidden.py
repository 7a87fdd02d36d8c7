"""Classes that nobody labelled: CamVid's halves each join pavement, sign and bicyclist to other classes.

python tools/accuracy/hidden.py --minutes 3
"""

import yaml
from experiment import Experiment, arguments, percent

import unitax
from unitax.data.dataset import open_datasets

BLOCK = 10  # neighbouring frames look alike, so they stay in the same half
HIDDEN = ["pavement", "signsymbol", "bicyclist"]
HOSTS = {"camvid_a": ["road", "pole", "pedestrian"], "camvid_b": ["building", "tree", "car"]}


def write_halves(folder):
    """A card for each half, and their meanings. Returns the paths of the cards and of the taxonomy."""
    (camvid,) = open_datasets("camvid")
    keys = [frame.key for frame in camvid.labelled_frames("train")]
    ids = {entry.name: entry.ids[0] for entry in camvid.card.table}
    files, meanings = {}, {}
    for half, (name, hosts) in enumerate(HOSTS.items()):
        guests = dict(zip(hosts, HIDDEN, strict=True))
        joined = {host: [host, guests[host]] if host in guests else [host] for host in ids if host not in HIDDEN}
        files[name] = {
            "name": name,
            "folder": "camvid",
            "layouts": [{"images": "{split}/*", "masks": "{split}annot/*"}],
            "splits": {"train": {"only": [key for index, key in enumerate(keys) if index // BLOCK % 2 == half]}},
            "classes": [
                {"id": [ids[part] for part in parts], "name": host, "scored": host != "unlabelled"}
                for host, parts in joined.items()
            ],
        }
        meanings[name] = {host: [f"camvid/{part}" for part in parts] for host, parts in joined.items()}
        meanings[name]["unlabelled"] = "ignore"
    files["meanings"] = {"extends": "all", "datasets": meanings}
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / f"{name}.yaml").write_text(yaml.safe_dump(content, sort_keys=False))
    return [folder / f"{name}.yaml" for name in HOSTS], folder / "meanings.yaml"


def main():
    options = arguments(__doc__, minutes=3).parse_args()
    experiment = Experiment("hidden", options)
    halves, taxonomy = write_halves(options.runs / "halves")
    for name, datasets in {"hidden": halves, "given": ["camvid"]}.items():
        segmenter = experiment.train(name, datasets, taxonomy=taxonomy)
        score = unitax.evaluate(segmenter, "camvid")["camvid"]
        ious = {key: percent(score["iou"][key]) for key in HIDDEN}
        experiment.record(
            name, steps=segmenter.step, **ious, sum=round(sum(ious.values()), 1), miou=percent(score["miou"])
        )
    experiment.print_table()


if __name__ == "__main__":
    main()
