import json
import random

import networkx
import pytest
import yaml

import unitax
from unitax import UnitaxError
from unitax.core.files import bundled
from unitax.core.yamlfile import dump_yaml
from unitax.data.meanings import chosen_classes
from unitax.taxonomy.compiler import partition
from unitax.taxonomy.graph import LabelGraph
from unitax.taxonomy.resolve import resolve
from unitax.taxonomy.source import read_source


@pytest.fixture
def write(tmp_path):
    def write(text, name="t.yaml"):
        (tmp_path / name).write_text(text if isinstance(text, str) else yaml.safe_dump(text, sort_keys=False))
        return tmp_path / name

    return write


def concepts(path):
    return {
        held.title: list(held.ranks) for dataset in resolve(read_source(path)).values() for held in dataset.values()
    }


def test_the_slides_examples_hold():
    taxonomy = unitax.compile_taxonomy("rvc")
    held = {
        f"{dataset}/{name}": set(members)
        for dataset, classes in taxonomy.datasets.items()
        for name, members in classes.items()
    }
    assert held["wilddash/sky"] == held["cityscapes/sky"] == {"sky"}
    assert (held["kitti/car"], held["wilddash/van"]) == ({"car", "van"}, {"van"})
    assert {"pothole"} == held["vistas/pothole"] < held["viper/road"]
    assert (held["viper/truck"], held["ade20k/truck"]) == ({"truck", "pickup"}, {"truck", "trailer"})
    assert held["vistas/bike-lane"] == {"bike_lane"}
    assert held["cityscapes/road"] == {
        "road",
        "bike_lane",
        "crosswalk_plain",
        "zebra",
        "marking_other",
        "manhole",
        "pothole",
        "service_lane",
    }
    assert "pickup" in held["vistas/car"] & held["ade20k/van"]
    assert held["cityscapes/rider"] < held["viper/person"]
    assert 190 <= len(taxonomy.classes) <= 215


def test_every_declared_concept_is_used_and_only_chosen_datasets_decide():
    everything = unitax.compile_taxonomy("all")
    used = {concept for universal in everything.classes for concept in universal.concepts if "/" not in concept}
    assert used - {"other"} == set(read_source("all").concepts)
    assert set(everything.datasets) == set(bundled("datasets")) - {"kitti_ids"}  # each of its ids is its own concept
    assert unitax.compile_taxonomy("rvc", ["KITTI"]).datasets["kitti"]["car"] == ("car",)


def random_datasets(rng):
    pool, datasets = [f"c{i}" for i in range(rng.randint(1, 14))], {}
    for index in range(rng.randint(1, 5)):
        classes = datasets[f"d{index}"] = {}
        for concept in rng.sample(pool, rng.randint(1, len(pool))):
            classes.setdefault(f"k{rng.randrange(5)}", []).append(concept)
    return datasets


@pytest.mark.parametrize("seed", range(40))
def test_random_taxonomies_give_the_coarsest_exact_disjoint_cover_in_any_order(write, seed):
    rng = random.Random(seed)
    datasets = random_datasets(rng)
    taxonomy = unitax.compile_taxonomy(write({"datasets": datasets}))
    inside = {universal.name: set(universal.concepts) for universal in taxonomy.classes}
    assert sum(map(len, inside.values())) == len(set().union(*inside.values()))
    labels = {f"{d}/{name}": set(held) for d, classes in datasets.items() for name, held in classes.items()}
    for dataset, classes in taxonomy.datasets.items():
        for name, members in classes.items():
            assert set().union(*(inside[member] for member in members)) == labels[f"{dataset}/{name}"]
    holders = {name: frozenset(label for label in labels if held <= labels[label]) for name, held in inside.items()}
    assert len(set(holders.values())) == len(holders)
    for universal in taxonomy.classes:
        shadows = {name for name in holders if holders[universal.name] < holders[name]}
        assert universal.shadowed_by in (shadows or {None})

    def kind(a, b):
        return "merge" if a == b else "subset" if a < b or b < a else "overlap"

    relations = list(LabelGraph(taxonomy).relations())
    expected = {
        (frozenset((a, b)), kind(labels[a], labels[b]))
        for a in labels
        for b in labels
        if a != b and labels[a] & labels[b]
    }
    assert {(frozenset((r["a"], r["b"])), r["kind"]) for r in relations} == expected
    assert all(labels[r["a"]] < labels[r["b"]] for r in relations if r["kind"] == "subset")

    shuffled = {d: dict(rng.sample([*c.items()], len(c))) for d, c in rng.sample([*datasets.items()], len(datasets))}
    assert unitax.compile_taxonomy(write({"datasets": shuffled})) == taxonomy


YARD = """
extends: rvc
concepts:
  forklift: a lifting truck
datasets:
  yard_2024:
    vehicle: [car, truck, forklift]
    road: cityscapes/road
    speed_bump: {part_of: cityscapes/road}
    background: rest
    blur: ignore
  yard_2025: yard_2024
"""


def test_parts_rest_and_aliases(write):
    held = concepts(write(YARD))
    assert held["yard_2024/speed_bump"] == held["yard_2025/speed_bump"] == ["yard_2024/speed_bump"]
    assert "yard_2024/speed_bump" in set(held["cityscapes/road"]) & set(held["vistas/road"])
    assert set(held["yard_2025/road"]) == set(held["cityscapes/road"]) - {"yard_2024/speed_bump"}
    assert {"other", "sky", "van"} <= set(held["yard_2025/background"])
    assert not {"car", "road", "yard_2024/speed_bump"} & set(held["yard_2024/background"])
    assert held["yard_2025/blur"] == []
    assert unitax.compile_taxonomy(write(YARD), "yard-2024").names == ["car", "other", "road", "yard_2024/speed_bump"]


def test_a_flattened_source_says_the_same(write):
    assert concepts(write(dump_yaml(read_source(write(YARD)).to_data()), "flat.yaml")) == concepts(write(YARD))


def test_parts_nest_and_are_not_shared_by_name(write):
    held = concepts(
        write("datasets:\n a: {x: {part_of: r}}\n b: {x: {part_of: r}}\n c: {y: {part_of: a/x}}\n d: {r: r}")
    )
    assert (held["a/x"], held["b/x"], set(held["d/r"])) == (["a/x", "c/y"], ["b/x"], {"r", "a/x", "b/x", "c/y"})


def test_datasets_may_refer_to_each_other_and_mean_the_class_after_cutting(write):
    held = concepts(write("datasets:\n a: {big: [p, q], small: q, z: b/z}\n b: {big: a/big, z: z, in: {part_of: b/z}}"))
    assert (held["b/big"], held["a/z"], held["b/in"]) == (["p"], ["z"], ["b/in"])


def test_extends_overrides_class_by_class_before_references_bind(write):
    held = concepts(write("extends: rvc\ndatasets:\n Cityscapes: {CAR: [car, van, pickup], truck: truck}"))
    assert (held["kitti/car"], held["kitti/sky"]) == (["car", "van", "pickup"], ["sky"])


def test_the_best_ranked_concept_names_a_class(write):
    taxonomy = unitax.compile_taxonomy(write("datasets:\n a: {no: [z, m, b], on: 1}\n b: {k: [m, z, b]}"))
    assert [universal.concepts for universal in taxonomy.classes] == [("1",), ("m", "z", "b")]
    assert taxonomy.datasets["a"] == {"no": ("m",), "on": ("1",)}


def test_a_class_counts_for_the_holder_of_its_first_known_concept(write):
    source = read_source(write("datasets:\n a: {v: [car, van, bus], s: sky}\n b: {van: van, bus: bus}"))
    assert partition(chosen_classes(source, "a")).project(chosen_classes(source, "b")) == ["van", None]


def test_the_baselines_are_other_tables(write):
    labels = chosen_classes(
        read_source(write("datasets:\n a: {v: [car, van], s: sky}\n b: {c: car, s: sky, i: ignore}"))
    )
    assert partition(labels, "concat").names == ["a/s", "a/v", "b/c", "b/s"]
    assert partition(labels, "merge").datasets["b"] == {"c": ("b/c",), "s": ("a/s",), "i": ()}


MISTAKES = [
    ("dataset:\n a: {x: x}", r":1: unknown key 'dataset'. Did you mean 'datasets'"),
    ("datasets:\n a:\n  Big Car: x\n  big_car: y", r":4: duplicate key 'big_car'"),
    ("concepts: {truck: t}\ndatasets:\n a:\n  x: truk", r":4: unknown concept 'truk'. Did you mean 'truck'"),
    ("datasets:\n a: {x: b/y}\n b: {y: a/x}", r":2: a cycle of references: a/x -> b/y -> a/x"),
    ("datasets:\n a: b\n b: a", r":3: a cycle of references"),
    ("extends: t.yaml", r":1: a cycle"),
    ("extends: rcv", r":1: .*Did you mean 'rvc'"),
    ("datasets:\n a:\n  x: [p, q]\n  y: [q, r]", r":4: 'a/y' overlaps 'a/x' .* in q"),
    ("datasets:\n a:\n  x: p\n  y: p", r":4: 'a/y' equals 'a/x'"),
    ("datasets:\n a:\n  x: rest\n  y: rest", r":4: 'a/y' equals 'a/x'"),
    ("datasets:\n a:\n  x: [p, q]\n  y: p\n  z: q", r":3: nothing is left of 'a/x'"),
    ("datasets:\n a: {road: road}\n b:\n  x: a/raod", r":4: unknown class 'a/raod'. Did you mean 'road'"),
    ("datasets:\n a:\n  x: {partof: p}", r":3: unknown key 'partof'. Did you mean 'part_of'"),
    ("datasets:\n a:\n  x:", r":3: 'x' has no meaning"),
    ("datasets:\n a:\n  x: car, van", r":3: .*brackets"),
    ("datasets:\n a:\n  x: [p, rest]", r":3: 'rest' cannot be part of a list"),
    ("datasets:\n camvid:\n  sky: sky", r":2: no meaning for these classes of camvid's card: building"),
    (
        "extends: all\ndatasets:\n camvid:\n  pavment: ignore",
        r":4: the card of camvid has no class 'pavment'. Did you mean 'pavement'",
    ),
]


@pytest.mark.parametrize(("text", "message"), MISTAKES)
def test_a_mistake_gets_its_file_line_and_remedy(write, text, message):
    with pytest.raises(UnitaxError, match=r"t\.yaml" + message):
        unitax.compile_taxonomy(write(text))


def test_the_command_prints_and_writes_the_graph(cli, tmp_path, write):
    printed = json.loads(
        cli("compile-taxonomy", "rvc", "--datasets", "kitti,wilddash", "--json", "--out", tmp_path).out
    )
    assert printed == json.loads((tmp_path / "compiled.json").read_text())
    assert {"a": "wilddash/van", "b": "kitti/car", "kind": "subset"} in printed["relations"]
    assert printed["datasets"]["kitti"]["static"] == []
    assert networkx.read_graphml(tmp_path / "graph.graphml").edges["kitti/car", "universal:van"] == {"kind": "holds"}
    summary = " ".join(cli("compile-taxonomy", write(YARD), "--datasets", "yard_2024,viper").out.split())
    assert "yard_2024/road loses speed_bump" in summary
    assert "pickup overlap viper/truck overlaps yard_2024/background" in summary


def test_the_command_replaces_only_its_own_untouched_files(cli, tmp_path, write):
    command = ("compile-taxonomy", write("datasets: {a: {x: x}}"), "--out", tmp_path / "out")
    cli(*command)
    cli(*command)
    written = (tmp_path / "out/compiled.json").read_text()
    write("datasets: {a: {y: y}}")
    (tmp_path / "out/explorer.html").write_text("mine")
    assert "explorer.html" in cli(*command, fails=True).err
    assert (tmp_path / "out/compiled.json").read_text() == written
    cli(*command, "--force")
    assert (tmp_path / "out/explorer.html").read_text() != "mine"


def test_a_shadowed_class_is_explained_with_what_to_do(cli, write):
    printed = cli("compile-taxonomy", write("datasets:\n a: {v: [car, van], bg: rest}\n b: {car: car, sky: sky}")).out
    assert "van will be predicted as car: both lie in a/v" in printed
    assert "('other') will be predicted as a known class such as sky, since they lie together in a/bg" in printed
    assert "add a dataset that labels them apart" in printed
