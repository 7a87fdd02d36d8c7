import csv
import json

import numpy as np
import pytest

from tests.helpers import save
from tests.labels.world import CAR, COLORS, MODEL, ROAD, SKY, World, ids_in, picture, scene


@pytest.fixture
def world(tmp_path):
    return World(tmp_path, 20)


@pytest.fixture
def audit(cli, world):
    def run(*more, fails=False):
        given = ["--datasets", world.cards["old"], "--taxonomy", world.taxonomy]
        return cli("audit-labels", world.run, *given, *MODEL, *more, fails=fails)

    return run


def spoil(world):
    things = {
        1: scene(1)[:, ::-1],
        3: np.roll(scene(3), (-2, 4), (0, 1)),
        5: scene(5)[::-1],
        7: np.where(scene(7) == SKY, ROAD, scene(7)),
        9: np.where(scene(9) == CAR, ROAD, scene(9)),
        11: np.roll(scene(12).T.repeat(2, 1)[:48, :64], 20, 1),
    }
    for number, spoilt in things.items():
        save(world.mask(number), ids_in("old", spoilt))


def test_right_masks_do_not_stand_out(audit):
    assert "0 of 20 frames stand out" in audit().out


def test_spoilt_masks_come_first_with_what_is_wrong(world, audit):
    spoil(world)
    found = json.loads(audit("--json").out)
    first = {int(suspect["key"]): suspect for suspect in found[:6]}
    kinds = {1: "mirrored", 3: "shifted", 5: "upside down", 7: "regions", 9: "regions", 11: "whole mask"}
    assert {number: suspect["kind"] for number, suspect in first.items()} == kinds
    assert "4 pixels left and 2 pixels down" in first[3]["finding"]
    assert first[7]["finding"].endswith("pixels of road look like sky.")
    (region,) = first[9]["regions"]
    assert region == {"label": "road", "looks_like": "vehicle", "pixels": pytest.approx((scene(9) == CAR).sum(), 0.05)}
    assert len(found) == 20 and found[5]["score"] >= 3 > found[6]["score"] and found[0]["dataset"] == "old"


def test_a_small_fault_outranks_what_the_model_always_gets_wrong(world, audit):
    for number in range(20):  # puddles that look like sky, and are larger than the car
        image = picture(scene(number))
        image[-6 - number % 3 * 2 :][scene(number)[-6 - number % 3 * 2 :] == ROAD] = COLORS["sky"]
        save(world.image(number), image)
    save(world.mask(9), ids_in("old", np.where(scene(9) == CAR, ROAD, scene(9))))
    first = json.loads(audit("--json").out)[0]
    assert first["key"] == "09" and first["regions"][0]["looks_like"] == "vehicle"


def test_outlines_void_and_ignored_pixels_are_no_faults(world, audit):
    things = scene(0)
    save(world.mask(0), ids_in("old", np.where((np.roll(things, 1, 0) == SKY) & (things == ROAD), SKY, things)))
    save(world.mask(1), np.full((48, 64), 255, np.uint8))
    save(world.mask(2), np.full((48, 64), 3, np.uint8))
    assert not any(suspect["regions"] for suspect in json.loads(audit("--json").out))


def test_a_class_that_the_model_does_not_know_is_left_out_and_named(world, audit):
    world.taxonomy.write_text(world.taxonomy.read_text().replace("[car, truck, bus]", "forklift"))
    result = audit()
    assert "does not know them: vehicle" in result.err and "0 of 20" in result.out


def test_files_are_refused_before_the_work_and_list_every_frame(world, audit):
    table = world.folder / "audit.csv"
    assert ".html or .csv" in audit("--out", "audit.pdf", fails=True).err
    table.write_text("mine")
    assert "--force" in audit("--out", table, fails=True).err and table.read_text() == "mine"
    spoil(world)
    found = json.loads(audit("--out", table, "--force", "--json").out)
    rows = list(csv.DictReader(table.read_text().splitlines()))
    assert [(row["key"], row["finding"]) for row in rows] == [(one["key"], one["finding"]) for one in found]


@pytest.mark.slow
def test_the_page_shows_the_suspects(world, audit, visit):
    spoil(world)
    audit("--out", world.folder / "audit.html")
    page = visit(world.folder / "audit.html")
    assert "6 of 20 frames stand out" in page.inner_text("body") and page.locator(".frame").count() == 20


def test_a_part_that_the_model_cannot_see_is_neither_contradicted_nor_named(world, audit):
    world.taxonomy.write_text(world.taxonomy.read_text().replace("junk: ignore", "junk: {part_of: road}"))
    for number, id in ((0, 3), (1, 2)):  # the road as its part, and as a vehicle
        save(world.mask(number), np.where(scene(number) == ROAD, np.uint8(id), ids_in("old", scene(number))))
    found = {one["key"]: one["finding"] for one in json.loads(audit("--json").out)}
    assert found["00"].startswith("The model agrees") and found["01"].endswith("of vehicle look like road.")
