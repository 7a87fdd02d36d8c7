"""unitax against plain PyTorch, Pillow, segmentation-models-pytorch and the official Cityscapes scorer.

    python tools/benchmark.py [loss step decode evaluate sample scorer] [--device cuda]

Every side runs in a process of its own, so that its peak memory is its own. A time is the median of several calls
after a warm-up. Where a baseline has variants, the fastest counts. Needs Linux and the dev extra.
"""

import argparse
import contextlib
import io
import multiprocessing
import os
import re
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import baselines
import cv2
import numpy as np
import torch
from PIL import Image
from torch.nn import functional
from unitax.training.learner import Learner
from unitax.training.team import Team

import unitax
from unitax.core.memory import keep_freed_memory
from unitax.data.augment import Augmentation
from unitax.data.cache import FrameStore
from unitax.data.dataset import open_datasets
from unitax.data.sampling import Pool, Sampler
from unitax.demo.scenes import draw_scene
from unitax.evaluation.predictions import evaluate_predictions
from unitax.inference.options import PLAIN
from unitax.inference.tiling import segment
from unitax.models.folding import fold_norms
from unitax.models.machine import choose_precision
from unitax.runs.config import Config
from unitax.training.batches import Part

DEVICE = "cpu"
FRAME = (1024, 2048)


def memory(key):
    return 1024 * int(re.search(rf"{key}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def measure_here(prepare):
    """Seconds per call, and the most memory that the calls took on top of their inputs."""
    torch.manual_seed(0)
    work, cuda = prepare(), DEVICE == "cuda"
    Path("/proc/self/clear_refs").write_text("5")
    before, times = torch.cuda.memory_allocated() if cuda else memory("RssAnon"), []
    while len(times) < 4 or (sum(times[1:]) < 2 and len(times) < 60):
        began = time.perf_counter()
        work()
        if cuda:
            torch.cuda.synchronize()
        times.append(time.perf_counter() - began)
    peak = torch.cuda.max_memory_allocated() if cuda else memory("VmHWM") - memory("RssFile")
    return statistics.median(times[1:]), peak - before


def measure(*variants):
    def apart(prepare):
        with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
            return pool.submit(measure_here, prepare).result()

    return min(map(apart, variants))


def both_layouts(prepare, *arguments):
    return measure(*(partial(prepare, *arguments, channels_last) for channels_last in (False, True)))


def report(case, theirs, ours, with_memory=True):
    memories = f"{theirs[1] / 1e6:,.0f} | {ours[1] / 1e6:,.0f}" if with_memory else "|"
    print(
        f"| {case} | {theirs[0] * 1e3:,.1f} | {ours[0] * 1e3:,.1f} | {theirs[0] / ours[0]:.1f}x | {memories} |",
        flush=True,
    )


def batch(classes, count, side, trained=False):
    """Logits, labels, membership and alpha. Labels hold a few classes each; trained logits are confident in them."""
    membership = (torch.rand(classes, classes) < 2 / classes) | torch.eye(classes, dtype=torch.bool)
    labels = functional.interpolate(torch.randint(-1, classes, (count, 1, 9, 9)).float(), (side, side))[:, 0].long()
    logits = torch.randn(count, classes, side // 4, side // 4)
    if trained:  # tails long enough for denormal probabilities
        logits = 12 * logits + 70 * functional.one_hot(labels[:, ::4, ::4].clamp(min=0), classes).permute(0, 3, 1, 2)
    return [part.to(DEVICE) for part in (logits, labels, membership, unitax.boundary_weights(labels))]


def loss(classes, count, trained, way):
    logits, *rest = batch(classes, count, 384, trained)
    if way in ("default", "compiled"):
        function = partial(unitax.nll_plus, compile=way == "compiled" or None)
    else:
        function = partial(baselines.plain_loss, channels_last=way)
    if way == "compiled":  # the compiler's own memory is not the loss's
        function(logits.requires_grad_(), *rest)
    return lambda: torch.autograd.grad(function(logits.requires_grad_(), *rest), logits)


def bench_loss():
    for classes, count, trained in ((199, 4, False), (199, 4, True), (19, 4, False), (1000, 1, False)):
        case = f"Loss, {classes} classes, {count} x 384 x 384{', confident logits' * trained}"
        theirs = both_layouts(loss, classes, count, trained)
        report(case, theirs, measure(partial(loss, classes, count, trained, "default")))
        if classes == 199 and not trained and DEVICE == "cpu":
            report(f"{case}, compiled", theirs, measure(partial(loss, classes, count, trained, "compiled")))


def step(classes, count, side, precision, way):
    _, labels, membership, alpha = batch(classes, count, side)
    images = torch.randint(256, (count, side, side, 3), dtype=torch.uint8)
    if way == "ours":
        keep_freed_memory()
        model = unitax.create_model("swiftnet_pyramid", classes, pretrained=False)
        learner = Learner(model, membership, Config(precision=precision), Team(torch.device(DEVICE)))
        return partial(learner.step, [Part(images, labels.short().cpu(), alpha.byte().cpu())], labels.numel(), 1e-4)
    if way == "peer":
        import segmentation_models_pytorch

        model = segmentation_models_pytorch.FPN("resnet18", encoder_weights=None, classes=classes)
    else:
        model = unitax.create_model("swiftnet_pyramid", classes, pretrained=False)
    model.to(DEVICE, memory_format=torch.channels_last)
    optimizer, inputs = torch.optim.Adam(model.parameters(), 1e-4), images.permute(0, 3, 1, 2) / 255

    def work():
        with torch.autocast(DEVICE, torch.bfloat16, enabled=precision == "bfloat16"):
            logits = model(inputs.to(DEVICE))
        if way == "peer":
            functional.cross_entropy(logits.float(), labels, ignore_index=-1).backward()
        else:
            baselines.plain_loss(logits, labels, membership, alpha, way).backward()
        optimizer.step()
        optimizer.zero_grad()

    return work


def bench_step():
    native = str(choose_precision("auto", torch.device(DEVICE))).removeprefix("torch.")  # never an emulated one
    if DEVICE == "cuda":
        cases = [(199, 16, 384, native), (199, 4, 768, native)]
    else:
        cases = [(199, 4, 384, "float32"), (199, 4, 384, native), (19, 4, 384, native), (1000, 1, 384, native)]
    for case in dict.fromkeys(cases):
        title = "{} classes, {} x {side} x {side}, {precision}".format(*case[:2], side=case[2], precision=case[3])
        ours = measure(partial(step, *case, "ours"))
        report(f"Step, {title}", both_layouts(step, *case), ours)
        if case[0] == 199:
            report(f"Step against the peer, {title}", measure(partial(step, *case, "peer")), ours)


def scored(classes):
    """19 scored classes of up to three logits each, as Cityscapes has among the RVC classes. The others are foreign."""
    rows = torch.where(torch.arange(classes) < 57, torch.arange(classes) % 19, -1)
    return torch.arange(19)[:, None] == rows[torch.randperm(classes)]


def decode(classes, size, smooth, way):
    logits, membership = torch.randn(1, classes, size[0] // 4, size[1] // 4), scored(classes).to(DEVICE)
    if smooth:  # regions with one clear winner, as a trained network gives
        winners = functional.interpolate(torch.randint(19, (1, 1, 12, 24)).float(), logits.shape[2:])
        logits += 10 * (membership.int().argmax(1).cpu()[winners.long()] == torch.arange(classes)[:, None, None])
    function = unitax.decode if way == "ours" else partial(baselines.plain_decode, channels_last=way)
    return partial(function, logits.to(DEVICE), membership, size)


def bench_decode():
    for classes, size, smooth in (
        (199, FRAME, False),
        (199, FRAME, True),
        (19, FRAME, False),
        (1000, (512, 1024), False),
    ):
        case = f"Decoding, {classes} classes, {size[1]}x{size[0]}, {'confident' if smooth else 'random'} logits"
        report(
            case, both_layouts(decode, classes, size, smooth), measure(partial(decode, classes, size, smooth, "ours"))
        )


def evaluate(classes, way):
    model = unitax.create_model("swiftnet_pyramid", classes, pretrained=False).to(DEVICE).eval()
    image, membership = frame(0)[0], scored(classes)
    if way == "ours":
        keep_freed_memory()
        fold_norms(model)
        return partial(segment, model, image, membership.numpy(), PLAIN)

    @torch.inference_mode()
    def work():
        logits = model(torch.from_numpy(image).to(DEVICE)[None].permute(0, 3, 1, 2) / 255)
        return [part.cpu() for part in baselines.plain_decode(logits, membership.to(DEVICE), FRAME, way)]

    return work


def bench_evaluate():
    for classes in (199, 19):
        ours = measure(partial(evaluate, classes, "ours"))
        report(f"One 2048x1024 frame, {classes} classes, random weights", both_layouts(evaluate, classes), ours)


def frame(seed):
    """Six drawn scenes with a photograph's grain, and their Cityscapes ids: about 19 vehicles and 2 MB as a PNG."""
    random = np.random.default_rng(seed)
    scenes = zip(*(draw_scene(random) for _ in range(6)), strict=True)
    image, things = (np.vstack([np.hstack(parts[:3]), np.hstack(parts[3:])]) for parts in scenes)
    grain = cv2.resize(random.normal(0, 3, (512, 1024, 3)), FRAME[::-1])
    ids = np.uint8([23, 11, 21, 8, 7, 6, 26, 28, 24, 27])[
        cv2.resize(things, FRAME[::-1], interpolation=cv2.INTER_NEAREST)
    ]
    return (cv2.resize(image, FRAME[::-1]) + grain).clip(0, 255).astype(np.uint8), ids


def write_cityscapes(root):
    for number in range(12):
        image, ids = frame(number)
        parts = cv2.connectedComponents((ids >= 24).view(np.uint8))[1]
        files = {
            f"leftImg8bit/val/c/c_{number}_0_leftImg8bit.png": image,
            f"gtFine/val/c/c_{number}_0_gtFine_labelIds.png": ids,
            f"gtFine/val/c/c_{number}_0_gtFine_instanceIds.png": np.uint16(
                np.where(parts, 1000 * np.int32(ids) + parts, ids)
            ),
            f"out/c_{number}_0.png": np.roll(ids, (5, 9), (0, 1)),
        }
        for name, pixels in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(pixels).save(root / name)


def sample(root, way):
    cv2.setNumThreads(1)
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    (dataset,) = open_datasets(f"cityscapes={root}")
    frames, store, random = dataset.frames("val"), FrameStore(dataset), np.random.default_rng(0)
    if way == "plain":
        pairs = iter([(frame.image, frame.mask) for frame in frames] * 9)
        return lambda: baselines.plain_sample(*next(pairs), np.arange(34), 768, random)
    keep_freed_memory()
    if way == "cached":
        store.write(*store.uncached(frames))
    sampler = Sampler([Pool(store, frames, 1, 0)], 0)
    return lambda: sampler.sample(int(random.integers(10**6)), Augmentation(768))


def bench_sample(root):
    theirs = measure(partial(sample, root, "plain"))
    for way, title in (("files", "from the PNGs"), ("cached", "after `data cache`")):
        report(f"One 768 sample of 2048x1024, one core, {title}", theirs, measure(partial(sample, root, way)), False)


def scorer(root, way):
    if way == "ours":
        keep_freed_memory()
        return lambda: evaluate_predictions(root / "out", open_datasets(f"cityscapes={root}")[0])
    from cityscapesscripts.evaluation import evalPixelLevelSemanticLabeling as official

    np.in1d = lambda a, b, **more: np.isin(a, b, **more).ravel()  # which NumPy has removed
    official.args.quiet, official.args.exportFile = True, str(root / "official.json")
    lists = [sorted(map(str, root.glob(pattern))) for pattern in ("out/*_0.png", "gtFine/*/*/*_labelIds.png")]

    def work():
        with contextlib.redirect_stdout(io.StringIO()):
            official.evaluateImgLists(*lists, official.args)

    return work


def bench_scorer(root):
    sides = (measure(partial(scorer, root, way)) for way in ("official", "ours"))
    report("Scoring 12 masks of 2048x1024 with instances", *sides, False)


def main():
    global DEVICE
    compute = {"loss": bench_loss, "step": bench_step, "decode": bench_decode, "evaluate": bench_evaluate}
    on_files = {"sample": bench_sample, "scorer": bench_scorer}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=[*compute, *on_files])
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda"])
    arguments = parser.parse_args()
    DEVICE = arguments.device
    print("| Case | Baseline, ms | unitax, ms | Ratio | Baseline, MB | unitax, MB |\n|---|--:|--:|--:|--:|--:|")
    for name in (name for name in arguments.cases if name not in on_files):
        compute[name]()
    if chosen := [name for name in arguments.cases if name in on_files]:
        with tempfile.TemporaryDirectory() as folder:
            os.environ["UNITAX_CACHE"] = f"{folder}/cache"
            cv2.setNumThreads(0)  # a pool of threads would not survive the fork
            write_cityscapes(Path(folder))
            for name in chosen:
                on_files[name](Path(folder))


if __name__ == "__main__":
    main()
