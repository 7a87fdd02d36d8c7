"""One process's way through a training: open the run, put the trainer and its hooks together, score and report."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

from torch import nn

from unitax.core.errors import UnitaxError
from unitax.core.names import join_names, name_key
from unitax.core.progress import Progress
from unitax.inference.segmenter import Segmenter
from unitax.models.base import SegmentationModel
from unitax.models.contract import check_logits
from unitax.report.run_page import write_report
from unitax.runs.provenance import Provenance
from unitax.runs.run import Run
from unitax.runs.writing import describe_run, locked, new_run
from unitax.training.batches import BatchMaker, batch_stream
from unitax.training.checkpoints import Saver, starting_point
from unitax.training.metrics import Callback, MetricsLog, Reporter
from unitax.training.naming import narrowed_table
from unitax.training.plan import Plan
from unitax.training.ranks import Ranks
from unitax.training.schedule import TrainState
from unitax.training.step import TrainStep
from unitax.training.stopping import catching_signals
from unitax.training.trackers import trackers
from unitax.training.trainer import Trainer
from unitax.training.transfer import lost_classes
from unitax.training.validation import Validator


def run_training(plan: Plan, ranks: Ranks, progress: Progress, callbacks: Sequence[Callback]) -> Segmenter:
    config = plan.config
    with ExitStack() as stack:
        if plan.resumes:
            ranks.on_leader(partial(stack.enter_context, locked(plan.folder)))
        step, make, state = _prepare(plan, ranks, progress)
        # A new run's folder is made last, so that a mistake found on the way leaves nothing behind.
        ranks.on_leader(partial(_open_run, plan, step.model, state, stack, progress))
        run = ranks.on_all(partial(Run, plan.folder))

        check_signals = stack.enter_context(catching_signals(ranks))
        workers = 0 if state.finished else ranks.loader_workers(config.workers)
        trainer = Trainer(config, step, stack.enter_context(batch_stream(make, workers)), state)
        saver = Saver(trainer, run)
        listeners: list[Callback] = []  # added below, as a finished run must stay as it is
        validator = Validator(trainer, plan, run, saver, listeners, check_signals, progress)
        saver.restore_weights(progress)
        if ranks.gather(state.finished and not validator.unscored() and run.report.exists())[0]:
            progress.notice(f"{run.folder} is already finished, and is left as it is.")
            return validator.segmenter()

        if ranks.leads:
            tracked = stack.enter_context(trackers(config, run, progress))
            listeners += [MetricsLog(run, state.step, progress), *tracked, *callbacks]
        _announce(plan, step, state, progress)
        with saver.saving_on_failure():
            with progress.task("Training") as show:
                reporter = Reporter(trainer, config.datasets, listeners, progress, show)
                trainer.fit([reporter, saver, check_signals, validator])
            segmenter = validator.segmenter()
            validator.validate(segmenter, validator.unscored())
        if ranks.leads:
            write_report(segmenter, plan.space.datasets, progress)
        return segmenter


def _prepare(plan: Plan, ranks: Ranks, progress: Progress) -> tuple[TrainStep, BatchMaker, TrainState]:
    config = plan.config
    if config.own_transform and plan.transform is None:
        raise UnitaxError(f"{plan.folder} trains with a transform. Pass it again: unitax.train(..., transform=...).")
    start = ranks.on_all(partial(starting_point, plan, progress))
    if not isinstance(start.model, SegmentationModel):
        for crop in {stage.crop for stage in config.stages}:
            check_logits(start.model, len(plan.space.classes), crop)
    make_sampler = partial(plan.sampler, not ranks.loader_workers(config.workers), progress)
    leaders = ranks.on_leader(make_sampler)  # the others then find its counts in the cache
    sampler = ranks.on_all(lambda: leaders or make_sampler())
    weights = sampler.label_weights(config.class_balance)
    step = TrainStep(start.model, plan.space.table, config, ranks, weights, narrowed_table(plan.space))
    if start.checkpoint:
        step.load_state_dict(start.checkpoint)
    return step, BatchMaker(sampler, config, ranks.rank, ranks.size), start.state


def _open_run(plan: Plan, model: nn.Module, state: TrainState, stack: ExitStack, progress: Progress) -> None:
    config, space, files = plan.config, plan.space, plan.files(progress)
    if plan.resumes:
        run = Run(plan.folder)
        provenance = run.provenance
        if not state.finished:
            provenance = provenance.after(space.datasets, config.splits, plan.train, progress)
        stored = replace(
            run.space, datasets=tuple(replace(d, card=run.cards[name_key(d.name)]) for d in space.datasets)
        )
        config = config.model_copy(update={"model": run.config.model})
        describe_run(plan.folder, config, stored, provenance, run.manifest | {"datasets": files})
        return

    parent = Run(config.init) if config.init else None
    provenance = (parent.provenance if parent else Provenance()).after(
        space.datasets, config.splits, plan.train, progress
    )
    for dataset in space.datasets if "val" not in config.splits else ():
        if leaked := provenance.trained_frames(dataset, plan.val.get(dataset.name, []), progress):
            progress.notice(
                f"Val frames of {dataset.name} are also trained on, so its score will be marked and not ranked: "
                f"{join_names([frame.key for frame in leaked], 3)}."
            )
    facts = {
        "datasets": files,
        "working_sizes": (parent.working_sizes if parent and config.working_size else {})
        | plan.working_sizes(progress),
        "lost_classes": lost_classes(parent, space.taxonomy) if parent else [],
    }
    # A model of another library knows the settings that rebuild it only once it is built.
    config = config.model_copy(update={"model": getattr(model, "unitax_config", config.model)})
    stack.enter_context(new_run(plan.folder, config, space, provenance, facts, plan.force))


def _announce(plan: Plan, step: TrainStep, state: TrainState, progress: Progress) -> None:
    doing = "Scoring" if state.finished else f"Resuming at step {state.step}" if state.step else "Training"
    precision = str(step.precision).removeprefix("torch.")
    progress.notice(
        f"{doing} in {plan.folder}: {len(plan.space.classes)} classes, {step.ranks.size} x {step.ranks.device.type}, "
        f"{precision}."
    )
