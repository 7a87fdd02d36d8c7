import json
from dataclasses import replace

import numpy as np
import pytest
import yaml

import unitax
from tests.helpers import own_card
from unitax.data.card import read_card
from unitax.demo.datasets import TRAINING, meanings
from unitax.discovery.evidence import Evidence, gather_evidence
from unitax.discovery.proposal import proposal_text
from unitax.discovery.suggest import suggest
from unitax.taxonomy.graph import LabelGraph
from unitax.taxonomy.source import read_source


def hidden(demo_data, folder, name):
    """A demo dataset's card with numbers for names."""
    card = yaml.safe_load((demo_data / f"{name}.yaml").read_text())
    card |= {"name": "new", "root": str(demo_data / card["root"])}
    card["classes"] = [{"id": row["id"], "name": str(row["id"])} for row in card["classes"]]
    (folder / "new.yaml").write_text(yaml.safe_dump(card))
    return folder / "new.yaml"


def relations(path, datasets):
    return {(r["a"], r["b"], r["kind"]) for r in LabelGraph(unitax.compile_taxonomy(path, datasets)).relations()}


def assert_recovered(demo_data, folder, name, known):
    true = {
        "extends": str(demo_data / "taxonomy.yaml"),
        "datasets": {"new": {str(i): m for i, m in enumerate(meanings(name).values())}},
    }
    (folder / "true.yaml").write_text(yaml.safe_dump(true))
    found, expected = (relations(folder / file, ["new", *known]) for file in ("t.yaml", "true.yaml"))
    assert found == expected, (folder / "t.yaml").read_text()


@pytest.mark.slow
@pytest.mark.parametrize("name", [*TRAINING, "fine"])
def test_the_true_relations_are_recovered_with_names_hidden(cli, demo_run, demo_data, tmp_path, name):
    new = hidden(demo_data, tmp_path, name)
    cli("suggest-taxonomy", demo_run, "--datasets", new, "--split", "val", "--out", tmp_path / "t.yaml")
    assert_recovered(demo_data, tmp_path, name, [*TRAINING, "fine"])


@pytest.mark.slow
@pytest.mark.parametrize("name", ["east", "west", "fine"])
def test_a_coarser_model_recovers_them_through_parts(demo_run, demo_data, tmp_path, name):
    """The demo's model stands in for one that knows north's classes only."""
    segmenter = unitax.load(demo_run)
    (dataset,) = segmenter.space.open([str(hidden(demo_data, tmp_path, name))])
    seen = gather_evidence(segmenter, dataset, dataset.frames("val"), 40)
    north = unitax.compile_taxonomy(demo_data / "taxonomy.yaml", "north")
    inside = np.array([[fine in coarse.concepts for coarse in north.classes] for fine in segmenter.classes])
    proposal = suggest(segmenter.source, [dataset.card], [replace(seen, taxonomy=north, pixels=seen.pixels @ inside)])
    (tmp_path / "t.yaml").write_text(text := proposal_text(proposal, tmp_path / "t.yaml"))
    assert_recovered(demo_data, tmp_path, name, ["north"])
    assert "part_of" in text


def card(folder, name, classes):
    return read_card(own_card(folder, json.dumps([{"id": id, "name": n} for id, n in enumerate(classes)]), name=name))


def test_names_alone_draft_and_link_two_generations(cli, tmp_path):
    card(tmp_path, "old", ["Background", "Vehicle", "Road", "Fork lifts", "void"])
    card(tmp_path, "new", ["background", "car", "Trucks", "road", "forklift", "pothole", "no", "a/b: #c"])
    command = (
        "suggest-taxonomy",
        "--datasets",
        f"{tmp_path}/old.yaml,{tmp_path}/new.yaml",
        "--out",
        tmp_path / "t.yaml",
    )
    printed = " ".join(cli(*command).out.split())
    assert "old becomes in new falls into background" in printed and "Fork lifts forklift (fork_lifts)" in printed
    held = unitax.compile_taxonomy(tmp_path / "t.yaml", "old,new").datasets
    assert {*held["old"]["Vehicle"]} == {*held["new"]["car"], *held["new"]["Trucks"]}
    assert relations(tmp_path / "t.yaml", "old,new") >= {
        ("new/car", "old/Vehicle", "subset"),
        ("new/Trucks", "old/Vehicle", "subset"),
        ("new/forklift", "old/Fork lifts", "merge"),
        ("new/pothole", "old/Road", "subset"),
        ("new/no", "old/Background", "subset"),
    }
    text = (tmp_path / "t.yaml").read_text()
    assert "extends: all" in text and "Fork lifts: fork_lifts  # CHECK" in text and "void: ignore" in text
    cli(*command)
    (tmp_path / "t.yaml").write_text(f"{text}# read and approved\n")
    assert "--force" in cli(*command, fails=True).err
    cli(*command, "--force")
    assert (tmp_path / "t.yaml").read_text() == text


@pytest.mark.parametrize("seed", range(25))
def test_any_evidence_gives_a_file_that_compiles(tmp_path, seed):
    random = np.random.default_rng(seed)
    (tmp_path / "base.yaml").write_text(
        "datasets:\n a: {car: [car, van], road: road, bump: {part_of: road}, sky: sky, bg: rest}\n"
        " b: {van: van, tree: [tree, palm], lane: {part_of: a/road}}"
    )
    taxonomy = unitax.compile_taxonomy(tmp_path / "base.yaml", str(random.choice(["a", "a,b"])))
    words = ["0", "1", "2", "3", "car", "van", "road", "bump", "palm", "background", "other", "crane", "big car"]
    cards = [card(tmp_path, name, random.permutation(words)[: random.integers(2, 9)].tolist()) for name in ("x", "y")]
    counts = [
        (
            random.dirichlet([0.1] * len(taxonomy.classes), len(c.table))
            * 10 ** random.uniform(1, 5, (len(c.table), 1))
        ).astype(int)
        for c in cards
    ]
    evidence = [Evidence(c, taxonomy, pixels, None, []) for c, pixels in zip(cards, counts, strict=True)]
    proposal = suggest(read_source(tmp_path / "base.yaml"), cards, evidence)
    (tmp_path / "t.yaml").write_text(proposal_text(proposal, tmp_path / "t.yaml"))
    assert list(unitax.compile_taxonomy(tmp_path / "t.yaml").datasets["y"]) == cards[1].names


@pytest.mark.slow
def test_the_audit_puts_swapped_meanings_first_and_changes_nothing(cli, own_run, tmp_path):
    before = sorted(own_run.rglob("*"))
    assert json.loads(cli("audit-taxonomy", own_run, "--json").out) == []
    (tmp_path / "t.yaml").write_text("extends: own/taxonomy.yaml\ndatasets: {east: {tree: van, van: tree}}")
    findings = json.loads(cli("audit-taxonomy", own_run, "--taxonomy", tmp_path / "t.yaml", "--json").out)
    assert {(f["dataset"], f["name"], f["counts_for"]) for f in findings} == {
        ("east", "tree", "van"),
        ("east", "van", "tree"),
    }
    assert all(finding["share"] > 0.7 and len(finding["frames"]) == 3 for finding in findings)
    assert sorted(own_run.rglob("*")) == before
