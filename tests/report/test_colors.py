import cv2
import numpy as np
import pytest

from tests.helpers import own_card
from unitax import compile_taxonomy
from unitax.data.card import read_card
from unitax.data.colors import BLACK, distinct_colors, highlight, marker_color, tint
from unitax.data.universal_colors import universal_colors


def least_distance(colors):
    lab = cv2.cvtColor(np.float32([colors]) / 255, cv2.COLOR_RGB2Lab)[0]
    return np.linalg.norm(lab[:, None] - lab, axis=2)[np.triu_indices(len(lab), 1)].min()


@pytest.mark.parametrize(("count", "apart"), [(12, 35), (40, 22), (250, 9)])
def test_chosen_colours_keep_apart(count, apart):
    assert least_distance([BLACK, *distinct_colors([[]] * count)]) > apart


def test_a_wish_is_granted_unless_it_looks_like_an_earlier_one():
    blue, nearly, green = (70, 130, 180), (75, 125, 190), (0, 200, 0)
    assert distinct_colors([[blue], [nearly, green]]) == [blue, green]
    assert len(distinct_colors([[blue]] * 4000)) == 4000


@pytest.mark.parametrize(("name", "apart"), [("kitti", 28), ("camvid", 28), ("ade20k", 15)])
def test_the_marker_is_no_class_s_colour(name, apart):
    colors = [entry.color for entry in read_card(name).table]
    marker = marker_color(colors)
    assert min(least_distance([marker, color]) for color in colors) > apart


def test_void_and_black_classes_stay_untinted():
    image = np.full((1, 3, 3), 100, np.uint8)
    assert tint(image, np.int16([[-1, 0, 1]]), [BLACK, (200, 0, 0)]).tolist() == [[[100] * 3, [100] * 3, [160, 40, 40]]]
    assert highlight(image, np.bool_([[1, 0, 0]]), (200, 0, 0))[0, :, 0].tolist() == [160, 100, 100]


def test_universal_classes_keep_apart_and_keep_the_colours_that_their_users_know():
    taxonomy, cards = compile_taxonomy("all", "kitti,camvid"), {name: read_card(name) for name in ("kitti", "camvid")}
    colors = dict(zip(taxonomy.names, universal_colors(taxonomy, cards), strict=True))
    assert least_distance([BLACK, *colors.values()]) >= 28
    assert (colors["road"], colors["sky"], colors["car"]) == ((128, 64, 128), (70, 130, 180), (0, 0, 142))


def test_a_background_has_no_colour_and_a_black_class_gets_one(tmp_path):
    card = own_card(tmp_path, "[{id: 0, name: scenery, color: [0, 200, 0]}, {id: 1, name: car, color: [0, 0, 0]}]")
    name = read_card(card).name
    (tmp_path / "meanings.yaml").write_text(f"datasets: {{{name}: {{scenery: rest, car: car}}}}")
    taxonomy = compile_taxonomy(tmp_path / "meanings.yaml")
    colors = dict(zip(taxonomy.names, universal_colors(taxonomy, {name: read_card(card)}), strict=True))
    assert colors["other"] == BLACK != colors["car"]
