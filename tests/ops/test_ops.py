import cv2
import numpy as np
import pytest
import torch
from torch.nn import functional

import unitax
from tests.helpers import blocks
from unitax.ops import cells, compiling, decoding, loss

DEVICES = [
    "cpu",
    pytest.param("cuda", marks=[pytest.mark.cuda, pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")]),
]
SHAPES = [
    ((12, 20), (12, 20)),
    ((6, 10), (24, 40)),
    ((3, 5), (24, 40)),
    ((6, 10), (21, 37)),
    ((2, 3), (9, 17)),
    ((1, 1), (40, 33)),
    ((9, 9), (4, 30)),
    ((7, 5), (7, 16)),
    ((20, 31), (9, 13)),
]


def upsampled(logits, size):
    return functional.interpolate(logits.double(), size, mode="bilinear", align_corners=False)


def case(low, size, device="cpu", classes=11):
    torch.manual_seed(0)
    membership = torch.rand(7, classes) < 0.3
    membership[0], membership[1:, 0], membership[1:, 1] = False, True, False
    parts = (
        3 * torch.randn(2, classes, *low),
        torch.randint(-2, 7, (2, *size)),
        membership,
        1 + 7 * torch.rand(2, *size),
    )
    return [part.to(device) for part in parts]


def assert_matches_plain(logits, labels, membership, alpha, tolerance=2e-5, **options):
    ours, exact = logits.clone().requires_grad_(), logits.double().requires_grad_()
    value, expected = (
        unitax.nll_plus(ours, labels, membership, alpha, **options),
        loss.plain_nll_plus(exact, labels, membership, alpha),
    )
    (3 * value).backward()
    (3 * expected).backward()
    assert value.item() == pytest.approx(expected.item(), rel=min(tolerance, 2e-5))
    assert ours.grad.dtype == logits.dtype
    assert (ours.grad - exact.grad).abs().max() <= tolerance * exact.grad.abs().max()


@pytest.fixture(autouse=True)
def several_tiles(monkeypatch):
    monkeypatch.setitem(cells._TILE_VALUES, "cpu", 3000)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("low", "size"), SHAPES)
def test_loss_and_gradient_match_the_formula(low, size, device):
    assert_matches_plain(*case(low, size, device))


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("gap", [20, 35, 60, 200, 5000])
def test_loss_is_exact_when_the_label_is_far_below_the_winner(gap, device):
    logits, *rest = case((6, 10), (24, 40), device)
    logits[:, 1, :3] += gap
    assert_matches_plain(logits, *rest, tolerance=1e-4 if gap < 1000 else 2e-3)


@pytest.mark.parametrize("gap", [0, 35, 200])
@pytest.mark.parametrize(("low", "size"), SHAPES)
def test_loss_is_exact_with_small_labels_among_many_classes(low, size, gap):
    logits, labels, membership, alpha = case(low, size, classes=80)
    membership[:, 7:] = False
    membership[2, 79] = True
    assert loss.Sets.of(membership.float()).listed is not None
    logits[:, 1, :3] += gap
    assert_matches_plain(logits, labels, membership, alpha, tolerance=1e-4)


def test_loss_is_exact_when_neighbours_disagree_wildly():
    logits, *rest = case((6, 10), (24, 40))
    assert_matches_plain(100 * logits, *rest, tolerance=2e-4)


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.bfloat16, 5e-3), (torch.float64, 1e-12)])
def test_loss_in_other_precisions(dtype, tolerance):
    logits, *rest = case((6, 10), (21, 37))
    with torch.autocast("cpu"):
        assert_matches_plain(logits.to(dtype), *rest, tolerance=tolerance)


@pytest.mark.parametrize("label", [-1, 0])
def test_ignoring_every_pixel_gives_zero_loss_and_gradient(label):
    logits, labels, membership, _ = case((6, 10), (24, 40))
    value = unitax.nll_plus(logits.requires_grad_(), labels.fill_(label), membership)
    value.backward()
    assert value == 0 and not logits.grad.any()


def test_single_classes_without_focus_are_cross_entropy_and_parts_add_up():
    logits, labels, _, _ = case((6, 10), (24, 40))
    labels, identity = labels.abs().to(torch.uint8), torch.eye(11).bool()
    expected = functional.cross_entropy(upsampled(logits, (24, 40)), labels.long()).item()
    parts = [unitax.nll_plus(logits[[i]], labels[[i]], identity, gamma=0, denominator=labels.numel()) for i in (0, 1)]
    assert sum(parts).item() == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("poison", [torch.nan, torch.inf])
def test_a_broken_logit_shows_in_the_gradient(poison):
    logits, labels, membership, _ = case((6, 10), (24, 40))
    logits[0, 3, 2, 2] = poison
    unitax.nll_plus(logits.requires_grad_(), labels, membership).backward()
    assert not logits.grad.isfinite().all()


@pytest.mark.parametrize("dtype", [torch.int16, torch.uint8, torch.float16, torch.float32, torch.float64])
def test_labels_and_weights_of_any_type_give_the_same_loss(dtype):
    logits, labels, membership, alpha = case((6, 10), (21, 37))
    labels, alpha = labels.abs() if dtype == torch.uint8 else labels, alpha.long()
    expected = unitax.nll_plus(logits, labels, membership, alpha)
    assert unitax.nll_plus(logits, labels.to(dtype), membership, alpha.to(dtype)) == expected


@pytest.mark.parametrize("tile", [500, 50_000])
def test_each_samples_sum_is_its_own_loss(tile, monkeypatch):
    monkeypatch.setitem(cells._TILE_VALUES, "cpu", tile)
    logits, labels, membership, alpha = case((6, 10), (21, 37))
    sums = torch.empty(2)
    total = unitax.nll_plus(logits.requires_grad_(), labels, membership, alpha, sample_sums=sums)
    alone = [unitax.nll_plus(logits[[i]], labels[[i]], membership, alpha[[i]], denominator=1).item() for i in (0, 1)]
    assert sums.tolist() == pytest.approx(alone, rel=1e-6) and not sums.requires_grad
    assert total == unitax.nll_plus(logits, labels, membership, alpha)


@pytest.fixture
def unknown_compilers():
    compiling.can_compile.cache_clear()
    yield
    compiling.can_compile.cache_clear()


def test_without_a_compiler_the_loss_goes_on_with_a_notice(unknown_compilers, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    for variable in ("CC", "CXX"):
        monkeypatch.delenv(variable, raising=False)
    with pytest.warns(UserWarning, match="without torch.compile.*CXX"):
        assert_matches_plain(*case((2, 3), (9, 17)), compile=True)
    monkeypatch.setattr(compiling, "has_triton", lambda: True)
    with pytest.warns(UserWarning, match="gcc or clang"):
        assert not compiling.compiles_by_default(torch.device("cuda"))


@pytest.mark.slow
@pytest.mark.parametrize("device", DEVICES)
def test_the_compiled_loss_matches_the_formula(device):
    if not compiling.can_compile(torch.device(device)):
        pytest.skip("no compiler")
    assert_matches_plain(*case((1, 1), (2, 2), device), compile=True)


@pytest.mark.slow
@pytest.mark.parametrize("careful", [False, True])
def test_a_tile_compiles_without_graph_breaks(careful):
    tile = torch.compile(loss.tile_loss, fullgraph=True, backend="aot_eager")
    inputs = (
        torch.rand(5, 16, 4),
        -torch.rand(5, 4, 3),
        torch.randint(3, (5, 16)),
        loss.Sets(torch.eye(3)),
        torch.rand(5, 16),
        0.5,
        careful,
    )
    torch.testing.assert_close(tile(*inputs), loss.tile_loss(*inputs))


@pytest.mark.parametrize("device", DEVICES)
def test_wrong_shapes_and_labels_are_named(device):
    logits, labels, membership, _ = case((6, 10), (24, 40), device)
    with pytest.raises(unitax.UnitaxError, match="whole numbers"):
        unitax.nll_plus(logits, labels / 255, membership)
    with pytest.raises(unitax.UnitaxError, match="Label 255"):
        unitax.nll_plus(logits, labels.fill_(255), membership)
    with pytest.raises(unitax.UnitaxError, match="membership"):
        unitax.decode(logits, membership.T)


SCORED = torch.arange(4)[:, None] == torch.tensor([0, 0, 0, 1, 1, 2, 9, 9, 9, 9, 9])  # row 3 is empty


def assert_decodes_plainly(logits, size, scored=SCORED, least_clear=0.99):
    full = upsampled(logits, size)
    table = torch.cat([scored, torch.zeros(1, 11).bool(), ~scored.any(0, keepdim=True)]).to(logits.device)
    mass = torch.stack([full[:, row].logsumexp(1) for row in table], 1)
    best = mass[:, :-1].topk(2, 1)
    clear = (best.values[:, 0] - best.values[:, 1] > 1e-3) & ((mass[:, -1] - best.values[:, 0]).abs() > 1e-3)
    assert clear.float().mean() > least_clear
    *with_confidence, confidence = unitax.decode(logits, scored, size, confidence=True)
    for rows, ood in (unitax.decode(logits, scored, size), with_confidence):
        assert torch.equal(rows[clear], best.indices[:, 0][clear])
        assert torch.equal(ood[clear], (mass[:, -1] > best.values[:, 0])[clear])
    assert (confidence - (best.values[:, 0] - full.logsumexp(1)).exp()).abs().max() < 1e-4


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("low", "size"), SHAPES)
def test_decoding_sums_before_it_chooses(low, size, device):
    assert_decodes_plainly(case(low, size, device)[0], size)


def test_decoding_under_autocast_stays_exact_and_leaves_exact_cells_behind():
    cells._cells.cache_clear()
    logits, *rest = case((6, 10), (21, 37))
    with torch.autocast("cpu"):
        assert_decodes_plainly(logits, (21, 37))
    assert_matches_plain(logits, *rest)


TABLES = {
    "one class in each row": torch.eye(11).bool().flip(0),
    "one row": torch.arange(11)[None] > 2,
    "rows of mixed sizes": torch.arange(7)[:, None] == torch.tensor([5, 3, 9, 1, 3, 6, 0, 1, 4, 4, 4]),
    "overlapping rows": torch.eye(9, 11).bool() | torch.eye(9, 11).roll(1, 1).bool(),
}


@pytest.mark.parametrize("table", TABLES)
def test_decoding_with_any_table_and_memory_layout(table):
    logits = case((6, 10), (21, 37))[0].contiguous(memory_format=torch.channels_last)
    assert_decodes_plainly(logits, (21, 37), TABLES[table], least_clear=0.95)


def test_the_first_of_equal_rows_wins():
    table = torch.arange(4)[:, None] == torch.tensor([0, 3, 3, 1, 1, 2])
    assert unitax.decode(torch.zeros(1, 6, 3, 3), table, (12, 12))[0].eq(1).all()
    assert unitax.decode(torch.zeros(1, 6, 3, 3), torch.eye(6), (12, 12))[0].eq(0).all()


def test_the_best_scored_class_is_right_when_all_underflow():
    logits = case((6, 10), (24, 40))[0]
    logits[:, 8] += 500
    assert_decodes_plainly(logits, (24, 40))


@pytest.mark.parametrize("scale", [0.1, 300])
def test_decoding_flat_wild_and_masked_logits_in_any_order_of_classes(scale):
    logits = scale * case((6, 10), (24, 40))[0]
    assert_decodes_plainly(logits, (24, 40))
    logits[:, [1, 7]] = -1e9
    expected, order = unitax.decode(logits, SCORED, (24, 40)), torch.randperm(11)
    logits[:, [1, 7]] = -torch.inf
    assert all(map(torch.equal, unitax.decode(logits[:, order], SCORED[:, order], (24, 40)), expected))


@pytest.mark.parametrize("strength", [2, 4, 30])
def test_skipping_settled_cells_changes_nothing(strength, monkeypatch):
    torch.manual_seed(strength)
    logits = strength * functional.interpolate(torch.randn(2, 11, 6, 6), (40, 40), mode="bicubic")
    left = []
    original = decoding._Decoder.fill_settled
    monkeypatch.setattr(
        decoding._Decoder, "fill_settled", lambda *arguments: left.append(original(*arguments)) or left[0]
    )
    assert_decodes_plainly(logits, (160, 160))
    assert len(left[0]) < 0.95 * 2 * 41 * 41


def test_boundary_weights_step_at_16_64_and_128():
    labels = torch.zeros(1, 5, 400, dtype=torch.long)
    labels[..., 200:] = -1
    side = [8] * 15 + [4] * 48 + [2] * 64 + [1] * 73
    assert unitax.boundary_weights(labels)[0, 2].tolist() == side[::-1] + side
    assert unitax.boundary_weights(labels * 0).eq(1).all()


def test_boundary_weights_are_within_a_pixel_of_one_transform_per_class():
    labels = blocks([0, 256, 300], 0, (500, 500), 170).astype(np.int64)
    distance = sum(
        cv2.distanceTransform((labels == v).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
        for v in np.unique(labels)
    )
    ours = unitax.boundary_weights(torch.from_numpy(labels)).numpy()
    exact, further = (np.array([8, 4, 2, 1])[np.digitize(distance + more, [16, 64, 128])] for more in (0, 1))
    assert ((ours == exact) | (ours == further)).all() and (ours == exact).mean() > 0.995
