import json
import shutil

import numpy as np
import pytest
import torch

import unitax
from tests.helpers import SEVEN, TINY, blocks, flags, official, own_card, photo, save, trained, write_official
from unitax import UnitaxError
from unitax.core.files import bundled
from unitax.core.progress import SILENT
from unitax.models.contract import tensors_of
from unitax.runs.run import Run
from unitax.runs.scores import latest_scores
from unitax.training.batches import BatchMaker
from unitax.training.checkpoints import starting_point
from unitax.training.plan import new_plan
from unitax.training.ranks import Ranks
from unitax.training.recipes import configure, parse_settings, read_recipe
from unitax.training.schedule import TrainState, rate_at, stage_at
from unitax.training.step import TrainStep


@pytest.fixture
def plan(seven_root, tmp_path):
    def plan(recipe="fast", out="run", **changes):
        return new_plan(recipe, TINY | {"datasets": ["kitti", "camvid"]} | changes, tmp_path / out, seven_root)

    return plan


def first_model(plan):
    return starting_point(plan, SILENT).model


def step_and_batch(plan, device="cpu"):
    step = TrainStep(first_model(plan), plan.space.table, plan.config, Ranks(torch.device(device)))
    step.begin(plan.config.stages[0])
    return step, BatchMaker(plan.sampler(False), plan.config)(plan.config.stages[0], 0)


def take(step, batch):
    return step(batch, int(batch.labelled.sum()), 1e-3)[0]


@pytest.mark.parametrize("name", bundled("recipes"))
def test_bundled_recipes_anneal_to_their_final_rate(name):
    config = configure(read_recipe(name), {})
    assert rate_at(config, 1) == pytest.approx(config.final_learning_rate) and rate_at(config, 0.5) > 1e-4


def test_rvc2020_changes_stage_at_the_published_steps():
    config, state, stages = configure(read_recipe("rvc2020"), {}), TrainState(), []
    state.set_length(config)
    while state.done < 1:
        stages.append(stage_at(config, state.done))
        state.advance(1, 0)
    assert np.bincount(stages).tolist() == [15_562, 31_123, 70_027, 23_342]
    assert (rate_at(config, 0), rate_at(config, 1)) == (pytest.approx(1e-3), pytest.approx(6e-6))


@pytest.mark.slow
def test_rvc2020_runs_all_four_stages_with_resnet152(cli, seven_root, tmp_path):
    stages = {f"stages.{i}.{key}": value for i in range(4) for key, value in (("steps", 1), ("crop", 32 + 8 * i))}
    small = flags(stages | {"batch_size": 2, "device_batch": 1, "checkpointing": True, "log_every": 1})
    out = cli(
        "train",
        "--recipe",
        "rvc2020",
        "--weights",
        "none",
        "--data-root",
        seven_root,
        "--out",
        tmp_path,
        *small,
        "--set",
        "splits=[train,val]",
    ).out
    assert [record["step"] for record in Run(tmp_path).read_metrics() if record.get("loss", 0) > 0] == [1, 2, 3, 4]
    assert out.count("never ranked") == len(SEVEN)


def test_settings_reach_nested_keys_and_recipes_extend(tmp_path):
    (tmp_path / "r.yaml").write_text("extends: rvc2020\nmodel: {width: 64}\nminutes: 5")
    config = configure(
        read_recipe(tmp_path / "r.yaml"),
        parse_settings(["stages.1.scale=[1, 2]", "crop=64", "steps=9", "learning_rate=2e-3"]),
    )
    assert (config.model.width, config.model.stride, config.steps, config.minutes, config.learning_rate) == (
        64,
        8,
        9,
        None,
        0.002,
    )
    assert [(stage.crop, stage.scale[0]) for stage in config.stages] == [(64, 0.75), (64, 1), (64, 0.5), (64, 0.4)]


@pytest.mark.parametrize(
    ("text", "settings", "message"),
    [
        (
            "seed: 1\nstages:\n - crop: 64\n   batch_sise: 3",
            [],
            "r.yaml:4: unknown key 'batch_sise'. Did you mean 'batch_size'",
        ),
        ("seed: 1", ["model.widht=3"], "unknown key 'widht'. Did you mean 'width'"),
        ("seed: 1\nlearning_rate: fast", [], "r.yaml:2: learning_rate"),
        ("seed: 1", ["stages.3.crop=3"], "Stages count from 0"),
        ("seed: 1", ["steps"], "KEY=VALUE"),
    ],
)
def test_a_mistake_in_a_recipe_is_named(tmp_path, text, settings, message):
    (tmp_path / "r.yaml").write_text(text)
    with pytest.raises(UnitaxError, match=message):
        configure(read_recipe(tmp_path / "r.yaml"), parse_settings(settings))


def test_accumulation_gives_the_gradient_of_the_whole_batch(plan):
    gradients = []
    for device_batch in (None, 2):
        step, batch = step_and_batch(plan(batch_size=5, device_batch=device_batch, freeze_norm=True))
        step.backward(batch, int(batch.labelled.sum()))
        gradients.append([parameter.grad for parameter in step.model.parameters()])
    assert [len(part.images) for part in batch.micro_batches] == [2, 2, 1]
    torch.testing.assert_close(*gradients, rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize("precision", ["float32", "bfloat16", "float16"])
def test_a_step_that_is_not_finite_changes_nothing(plan, precision):
    step, batch = step_and_batch(plan(precision=precision))
    step.load_state_dict(step.state_dict() | {"loss_scale": torch.tensor(4.0)})
    take(step, batch)
    before = {
        name: tensor.clone()
        for name, tensor in step.state_dict().items()
        if "num_batches" not in name and not name.startswith("loss_")
    }
    hook = step.model.backbones[0].conv1.register_forward_hook(lambda module, inputs, output: output * torch.inf)
    assert not take(step, batch).isfinite()
    assert all(torch.equal(tensor, step.state_dict()[name]) for name, tensor in before.items())
    hook.remove()
    assert take(step, batch).isfinite() and step.failures == 0
    assert not torch.equal(before["model/head.2.weight"], step.model.head[2].weight)


def test_float16_unscales_its_gradients_and_resumes_with_a_usable_scale(plan):
    (exact, batch), (half, _) = (step_and_batch(plan(precision=p, freeze_norm=True)) for p in ("float32", "float16"))
    half.load_state_dict(exact.state_dict() | {"loss_scale": torch.tensor(1.0)})  # as format 1 stores bfloat16
    assert half.scaler.get_scale() == 4096
    half.load_state_dict(exact.state_dict() | {"loss_scale": torch.tensor(256.0)})
    for step in (exact, half):
        take(step, batch)
    moments = [step.state_dict()["adam/exp_avg/head.2.weight"] for step in (exact, half)]
    assert moments[0].abs().max() > 0.002 and half.state_dict()["loss_scale"] == 256
    torch.testing.assert_close(*moments, rtol=0.05, atol=1e-4)


def test_each_datasets_loss_adds_up_to_the_whole(plan):
    step, batch = step_and_batch(plan(device_batch=3))
    loss, by_dataset = step.backward(batch, int(batch.labelled.sum()))
    assert by_dataset.min() > 0 and by_dataset.sum().item() / batch.labelled.sum() == pytest.approx(
        loss.item(), rel=1e-5
    )


def test_more_gpus_than_cores_leave_no_workers_rather_than_minus_one():
    assert Ranks(torch.device("cuda", 0), local_size=10_000).loader_workers(None) == 0


def test_a_diverged_run_stops_and_says_so(plan):
    with pytest.raises(UnitaxError, match="diverged"):
        trained(plan(learning_rate=1e30, steps=60))


def test_void_batches_of_one_train_and_a_missing_val_split_gets_a_notice(cli, tmp_path):
    for number in range(5):
        save(tmp_path / f"images/train/{number}.png", photo(number))
        save(tmp_path / f"masks/train/{number}.png", blocks([255], 0))
    result = cli(
        "train",
        "--datasets",
        own_card(tmp_path, more="void: 255"),
        "--out",
        tmp_path / "run",
        *flags(TINY | {"batch_size": 1, "rare_crops": 0, "class_balance": 0}),
    )
    assert "mine has no val split" in result.err and "its own concept" in result.err
    assert {record["loss"] for record in Run(tmp_path / "run").read_metrics()} == {0}
    assert all(tensor.isfinite().all() for tensor in tensors_of(unitax.load(tmp_path / "run").model).values())


def test_faults_stop_a_run_before_it_leaves_anything(cli, tmp_path):
    dataset = official(tmp_path, "camvid")
    common = ("train", "--data-root", tmp_path, "--out", tmp_path / "run", *flags(TINY))
    assert "suggest-taxonomy" in cli(*common, "--datasets", f"camvid,{own_card(tmp_path)}", fails=True).err
    assert "--weights none" in cli(*common, "--datasets", "camvid", "--set", "model.weights=imagenet", fails=True).err
    (tmp_path / dataset.frames("val")[0].mask).unlink()
    assert "has no mask" in cli(*common, "--datasets", "camvid", fails=True).err
    assert not (tmp_path / "run").exists()


def test_an_existing_folder_is_never_overwritten(plan, tmp_path):
    run = trained(plan())
    before = {path: path.read_bytes() for path in run.folder.rglob("*") if path.is_file()}
    trained(plan())
    with pytest.raises(UnitaxError, match="differs in: seed"):
        plan(seed=1)
    with pytest.raises(UnitaxError, match="exists and is not a run"):
        plan(out="run/cards")
    assert before == {path: path.read_bytes() for path in run.folder.rglob("*") if path.is_file()}


def test_minutes_span_the_schedule_and_validation_is_periodic(cli, seven_root, tmp_path):
    settings = {key: value for key, value in TINY.items() if key != "steps"} | {"validate_every": 2, "minutes": 0.002}
    cli("train", "--datasets", "kitti", "--data-root", seven_root, "--out", tmp_path, *flags(settings))
    last = Run(tmp_path).read_metrics()[-1]["step"]
    assert [r["step"] for r in Run(tmp_path).read_metrics() if "miou/kitti" in r] == [*range(2, last, 2), last]
    assert any((tmp_path / "tensorboard").iterdir())


def test_a_dry_run_prints_the_plan_and_writes_nothing(cli, seven_root, tmp_path):
    small = flags(TINY | {"batch_size": 8, "device_batch": 2, "splits": "train", "steps": 1400})
    out = cli(
        "train",
        "--recipe",
        "rvc2020",
        "--dry-run",
        "--devices",
        2,
        "--data-root",
        seven_root,
        "--out",
        tmp_path / "run",
        *small,
    ).out
    assert "202 classes" in out and "2 700 32 8 2" in " ".join(out.split()) and "Expected time" in out
    assert not (tmp_path / "run").exists()


@pytest.mark.slow
@pytest.mark.parametrize("model", ["fcn32s", "fcn16s"])
def test_the_fcn_recipe_scores_every_id(cli, seven_root, tmp_path, model):
    cli("train", "--recipe", "fcn-kitti", "--model", model, "--data-root", seven_root, "--out", tmp_path, *flags(TINY))
    assert len(latest_scores(tmp_path)[0].figures["iou"]) == 34


def test_baselines_are_scored_both_ways(plan):
    run = trained(plan(label_space="concat"))
    assert (
        sorted(score.options.get("logits", "concept") for score in latest_scores(run.folder))
        == ["concept"] * 2 + ["own"] * 2
    )
    segmenter = unitax.load(run.folder)
    for way, expected in (("own", ["camvid/car"]), ("concept", ["camvid/car", "kitti/bus", "kitti/car"])):
        labels = segmenter.labels(run.cards["camvid"], unitax.inference.options.Options(logits=way))
        assert list(np.array(segmenter.classes)[labels.membership[labels.names.index("car")]])[:3] == expected


def test_init_carries_the_head_over_by_concept(plan, seven_root, tmp_path):
    parent = trained(plan(datasets=["camvid"], out="parent"))
    child = new_plan(
        "fast",
        {"datasets": ["kitti"], "init": str(parent.folder), "steps": 1, "crop": 32},
        tmp_path / "child",
        seven_root,
    )
    old, new = unitax.load(parent.folder, "cpu").model.head[2], first_model(child).head[2]
    car, names = parent.taxonomy.names.index("car"), child.space.classes
    heirs = [names.index(name) for name in ("car", "truck", "bus", "train", "caravan", "trailer")]
    assert all(torch.equal(new.weight[heir], old.weight[car]) for heir in heirs)
    assert new.bias[heirs].logsumexp(0).item() == pytest.approx(old.bias[car].item(), abs=1e-6)
    assert list(trained(child).seen) == ["camvid", "kitti"]


def test_a_run_works_elsewhere_without_the_bundled_files(cli, plan, tmp_path, monkeypatch):
    run = trained(plan())
    expected = latest_scores(run.folder)[0].figures["miou"]
    shutil.move(run.folder, tmp_path / "moved")
    write_official(tmp_path / "elsewhere", "camvid")
    monkeypatch.setattr("unitax.core.files.bundled", lambda kind: {})
    out = cli(
        "evaluate", tmp_path / "moved", "--datasets", "camvid", "--data-root", tmp_path / "elsewhere", "--json"
    ).out
    assert json.loads(out)["camvid"]["miou"] == expected


def test_class_balance_weighs_rare_labels_more_and_keeps_the_mean(tmp_path):
    save(tmp_path / "images/train/a.png", photo(0, (100, 100)))
    save(tmp_path / "masks/train/a.png", np.uint8(np.arange(10_000).reshape(100, 100) < 1000))
    plan = new_plan("fast", TINY | {"datasets": [str(own_card(tmp_path))]}, tmp_path / "run")
    common, rare = plan.sampler(False).label_weights(0.5)
    assert (rare / common, 0.9 * common + 0.1 * rare) == pytest.approx((3, 1), rel=1e-3)


@pytest.mark.cuda
@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
def test_on_a_gpu_a_step_never_waits_and_a_run_trains(plan):
    plan = plan(device="cuda", precision="auto", workers=2)
    step, batch = step_and_batch(plan, "cuda:0")
    first = take(step, batch)
    torch.cuda.set_sync_debug_mode("error")
    try:
        later = [take(step, batch) for _ in range(20)]
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert later[-1] < first
    assert len(latest_scores(trained(plan).folder)) == 2
