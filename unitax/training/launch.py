"""Running a job: in this process, in several on this machine, or as one of torchrun's."""

import multiprocessing
import os
import signal
import tempfile
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

import torch
from torch import Tensor

from unitax.core.errors import UnitaxError
from unitax.core.memory import keep_freed_memory
from unitax.core.progress import SILENT, Progress
from unitax.inference.segmenter import Segmenter
from unitax.models.base import SegmentationModel
from unitax.models.machine import choose_device
from unitax.report.run_page import write_report
from unitax.runs.run import Run, is_run, locked
from unitax.runs.scores import latest_scores
from unitax.runs.weights import build_model, read_tensors
from unitax.training.batches import STOP_SIGNALS, offsets_of
from unitax.training.job import Job
from unitax.training.learner import Learner
from unitax.training.schedule import Clock
from unitax.training.team import Team, joined
from unitax.training.trainer import Trainer
from unitax.training.transfer import carry_over


def under_torchrun() -> bool:
    return "LOCAL_RANK" in os.environ and "WORLD_SIZE" in os.environ


def train(job: Job, devices: int = 1, progress: Progress = SILENT) -> Run:
    """Train to the end, from the run's checkpoint if it has one, then score and write the report."""
    device = job.config.device
    if under_torchrun():
        rank, size, local_rank = (int(os.environ[name]) for name in ("RANK", "WORLD_SIZE", "LOCAL_RANK"))
        _require_fit(job, size)
        with joined(device, rank, size, local_rank, int(os.environ.get("LOCAL_WORLD_SIZE", 1)), "env://") as team:
            return _work(job, team, progress if team.leads else SILENT)
    _require_fit(job, devices)
    choose_device(device, devices - 1)
    with tempfile.TemporaryDirectory() as folder:
        address = (Path(folder) / "meeting").as_uri()
        context = multiprocessing.get_context("spawn")
        helpers = [context.Process(target=_help, args=(job, rank, devices, address)) for rank in range(1, devices)]
        for helper in helpers:
            helper.start()
        try:
            with joined(device, 0, devices, 0, devices, address) as team:
                return _work(job, team, progress)
        finally:
            for helper in helpers:
                helper.join(10)
                helper.kill()


def first_model(job: Job, progress: Progress = SILENT) -> SegmentationModel:
    """The model before its first step."""
    config = job.config
    torch.manual_seed(config.seed)
    model = build_model(config.model, len(job.taxonomy.classes), not config.init, config.checkpointing)
    if config.init:
        carried = carry_over(Run(config.init), model, job.taxonomy)
        classes = len(job.taxonomy.classes)
        progress.notice(
            f"The model is the {config.model.name} of {config.init}; {carried} of {classes} classes carry over."
        )
    return model


def _require_fit(job: Job, processes: int) -> None:
    for stage in job.config.stages:
        parts = {len(offsets_of(stage, rank, processes)) for rank in range(processes)}
        if job.config.sync_norm and len(parts) > 1:
            raise UnitaxError(
                f"sync_norm needs a batch that divides among {processes} devices, not {stage.batch_size}."
            )


def _help(job: Job, rank: int, size: int, address: str) -> None:
    for number in STOP_SIGNALS:  # outside the loop, whether to stop is the leader's business
        signal.signal(number, signal.SIG_IGN)
    keep_freed_memory()
    with suppress(UnitaxError), joined(job.config.device, rank, size, rank, size, address) as team:
        _work(job, team, SILENT)  # the leader raises the same error, and reports it


def _work(job: Job, team: Team, progress: Progress) -> Run:
    config = job.config
    with ExitStack() as stack:
        # A new run's folder is made last, so that a mistake found on the way leaves nothing behind.
        resuming = team.gather(is_run(job.folder))[0]
        team.together(lambda: resuming and team.leads and stack.enter_context(locked(job.folder)))
        model, state, clock = team.together(partial(starting_point, job, resuming, progress))
        make_sampler = partial(job.sampler, not team.loader_workers(config.workers), progress)
        first = team.together(lambda: make_sampler() if team.leads else None)  # the others then find its counts cached
        sampler = team.together(lambda: first or make_sampler())
        learner = Learner(model, job.membership(), config, team, sampler.label_weights(config.class_balance))
        if state:
            learner.load_tensors(state)
        del state

        def open_run() -> None:
            if resuming:
                Run(job.folder).update(config, job.datasets)
                return
            stack.enter_context(locked(job.folder))
            if is_run(job.folder):
                raise UnitaxError(f"Another job has just begun a run in {job.folder}. Choose another --out.")
            parent = Run(config.init) if config.init else None
            Run.create(job.folder, config, job.source, job.taxonomy, job.datasets, job.train, parent)

        team.together(open_run if team.leads else lambda: None)
        run = team.together(lambda: Run(job.folder))
        scored = {score.dataset for score in latest_scores(run.folder) if score.step == clock.step}
        if team.gather(clock.done == 1 and scored >= job.val.keys() and run.report.exists())[0]:
            progress.notice(f"{run.folder} is already finished, and is left as it is.")
            return run
        precision = str(learner.precision).removeprefix("torch.")
        progress.notice(
            f"{f'Resuming at step {clock.step}' if clock.step else 'Training'} in {run.folder}: "
            f"{len(job.taxonomy.classes)} classes, {team.size} x {team.device.type}, {precision}."
        )
        trainer = Trainer(job, run, learner, clock, progress)
        if trainer.journal:
            stack.callback(trainer.journal.close)
        trainer.train(sampler)
        trainer.validate()
        if team.leads:
            write_report(Segmenter(run, learner.model, clock.step), job.datasets, progress)
        return run


def starting_point(job: Job, resuming: bool, progress: Progress) -> tuple[SegmentationModel, dict[str, Tensor], Clock]:
    """The model, the checkpoint's tensors if there is one, and the clock."""
    config, clock = job.config, Clock()
    if not resuming or not (run := Run(job.folder)).checkpoint.exists():
        clock.set_length(config)
        return first_model(job, progress), {}, clock
    state, facts = read_tensors(run.checkpoint)
    clock = Clock(**facts)
    finished = clock.done == 1
    if clock.set_length(config):
        if finished:
            raise UnitaxError(
                f"{job.folder} has annealed to its end. To train on, start a run with --init {job.folder}."
            )
        if clock.done == 1:
            raise UnitaxError(f"{job.folder} is already past that length, at step {clock.step}. Give a greater one.")
        progress.notice("The schedule has changed: what is left of it now spans the new length, from the same rate.")
    return build_model(config.model, len(job.taxonomy.classes), False, config.checkpointing), state, clock
