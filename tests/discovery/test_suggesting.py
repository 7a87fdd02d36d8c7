"""Suggestions from made-up counts, which stand for models of any quality."""

import json

import numpy as np
import pytest

import unitax
from tests.helpers import own_card
from unitax.data.card import read_card
from unitax.discovery.evidence import Evidence
from unitax.discovery.proposal import proposal_text
from unitax.discovery.suggest import suggest
from unitax.taxonomy.resolve import resolve
from unitax.taxonomy.source import read_source

BASE = """
datasets:
  fine: {car: car, truck: truck, bus: bus, tree: tree, house: house, road: road, person: person}
  coarse: {motor: [car, truck, bus], person: person, tie: {part_of: person}}
"""
BACKGROUND = {"road": 90_000, "house": 60_000, "tree": 40_000}


@pytest.fixture
def draft(tmp_path):
    """From each card's {class: {what the model sees: pixels}} to each class's concepts and its question."""
    (tmp_path / "base.yaml").write_text(BASE)
    taxonomy = unitax.compile_taxonomy(tmp_path / "base.yaml", "fine")

    def draft(**datasets):
        evidence = []
        for name, classes in datasets.items():
            rows = json.dumps([{"id": id, "name": label} for id, label in enumerate(classes)])
            pixels = np.array([[seen.get(universal, 0) for universal in taxonomy.names] for seen in classes.values()])
            evidence.append(Evidence(read_card(own_card(tmp_path, rows, name=name)), taxonomy, pixels, None, []))
        proposal = suggest(read_source(tmp_path / "base.yaml"), [seen.card for seen in evidence], evidence)
        (tmp_path / "t.yaml").write_text(proposal_text(proposal, tmp_path / "t.yaml"))
        resolved = resolve(read_source(tmp_path / "t.yaml"))
        held = {found.title: set(found.ranks) for name in datasets for found in resolved[name].values()}
        lines = [(name, line) for name, lines in proposal.datasets.items() for line in lines]
        return held, {f"{name}/{line.meaning.name}": line.doubt for name, line in lines if line.doubt}, proposal

    return draft


OLD = {"background": BACKGROUND, "1": {"car": 9000, "truck": 3000, "bus": 2000}}


@pytest.mark.parametrize("order", [1, -1])
def test_a_bus_of_one_generation_does_not_become_the_background_of_the_next(draft, order):
    new = {"background": BACKGROUND, "1": {"car": 9000}, "2": {"truck": 3000}}
    held, questions, _ = draft(**dict([("old", OLD), ("new", new)][::order]))
    assert held["old/1"] == held["new/1"] | held["new/2"] == {"car", "truck", "bus"}
    assert list(questions) == ["new/1"] and "bus" in questions["new/1"] and "2 or background" in questions["new/1"]


def test_what_the_pixels_put_in_the_background_stays_there_and_is_shown(draft):
    held, questions, proposal = draft(old=OLD, new={"background": BACKGROUND | {"bus": 2000}, "1": {"car": 9000}})
    assert held["new/1"] == {"car", "truck"} and "bus" in held["new/background"]
    assert "the model finds it elsewhere" in questions["new/1"]
    header, rows = proposal.transitions()[0].table()
    assert header == ["old", "becomes in new", "falls into background"]
    assert rows == [["background", "", "everything else"], ["1", "1 (car, truck)", "bus"]]


def test_a_small_class_of_one_generation_is_found_inside_the_other(draft):
    scenery = {"road": 90_000, "person": 500}
    old = {"0": scenery, "1": {"car": 20_000, "road": 3000, "person": 450}}
    new = {"0": scenery, "1": {"car": 20_000, "road": 2700}, "2": {"person": 450, "road": 300}}
    assert draft(old=old)[0]["old/1"] == {"car"}
    assert draft(old=old, new=new)[0]["old/1"] == {"car", "person", "coarse/tie"}


def test_labelling_one_kind_of_vehicle_does_not_claim_the_others(draft):
    held, _, _ = draft(old=OLD, new={"background": BACKGROUND | {"car": 9000}, "1": {"truck": 3000}})
    assert held["new/1"] == {"truck"}


@pytest.mark.parametrize(
    ("name", "seen", "elsewhere"),
    [
        ("bus", {"tree": 900, "car": 100}, "background"),
        ("bus", {"tree": 900, "car": 100}, "tree"),
        ("bus", {"tree": 900, "car": 100}, "car"),
        ("7", {"tree": 700, "bus": 300}, "tree"),
        ("7", {"tree": 700, "bus": 300}, "background"),
    ],
)
def test_a_bus_that_is_mostly_taken_for_trees_is_still_a_bus(draft, name, seen, elsewhere):
    classes = {"background": {"road": 90_000}, "tree": {"tree": 90_000, "house": 9000}, "car": {"car": 9000}}
    classes[elsewhere] = classes[elsewhere] | {"bus": 1200}
    held, _, _ = draft(new=classes | {name: seen})
    assert held[f"new/{name}"] == {"bus"} and "bus" not in held["new/tree"]


@pytest.mark.parametrize(("pixels", "asked"), [(500, False), (2500, True)])
def test_stray_pixels_add_a_class_only_to_a_related_one(draft, pixels, asked):
    held, questions, _ = draft(
        new={
            "0": {"tree": 40_000, "road": 8000, "bus": pixels},
            "1": {"car": 9000, "road": 1000, "truck": 200},
            "2": {"road": 90_000},
        }
    )
    assert (held["new/0"], held["new/1"]) == ({"tree"}, {"car", "truck"})
    assert questions == ({"new/0": "do you label bus as this too? If so, add it."} if asked else {})


def test_a_model_that_sees_clearly_is_believed_about_small_things(draft):
    held, questions, _ = draft(new={"0": {"tree": 40_000, "bus": 500}, "1": {"road": 90_000}})
    assert held["new/0"] == {"tree", "bus"} and not questions


def test_only_a_meaning_that_is_weak_both_ways_is_marked(draft):
    held, questions, _ = draft(
        new={
            "0": {"house": 60_000, "truck": 900},
            "1": {"person": 450, "house": 550},
            "2": {"truck": 200, "house": 400, "road": 400},
            "3": {"house": 400, "road": 400, "tree": 200},
            "4": {"road": 90_000},
            "5": {"tree": 40_000},
        }
    )
    assert "person" in held["new/1"] and held["new/3"] == {"new_3"}
    assert questions == {"new/2": "is it truck? If not, write its concept, or a new one."}
