"""The work that tools/benchmark.py times. Each function prepares one side's inputs, and returns the call to time."""

import contextlib
import io
import itertools
import os
from functools import partial
from typing import NamedTuple

import baselines
import cv2
import numpy as np
import torch
from PIL import Image
from torch.nn import functional

import unitax
from unitax.core.memory import keep_freed_memory
from unitax.data.augment import Augmentation
from unitax.data.dataset import open_datasets
from unitax.data.sampling import Sampler, open_pools
from unitax.demo.scenes import draw_scene
from unitax.evaluation.predictions import evaluate_predictions
from unitax.inference.options import PLAIN
from unitax.inference.tiling import segment
from unitax.models.folding import fold_norms
from unitax.models.machine import choose_precision
from unitax.runs.config import Config
from unitax.training.batches import Batch, MicroBatch
from unitax.training.ranks import Ranks
from unitax.training.step import TrainStep

FRAME = (1024, 2048)


class Side(NamedTuple):
    device: str
    ours: bool = False
    channels_last: bool = False
    tuned: bool = False  # with what unitax's commands have: the allocator's tuning, fused Adam and folded norms
    compiled: str = ""  # 'tail' for the loss or the decoding, or 'all' for the network too

    def tail(self, function):
        function = partial(function, channels_last=self.channels_last)
        return torch.compile(function, dynamic=False) if self.compiled else function

    def network(self, model):
        return torch.compile(model, dynamic=False) if self.compiled == "all" else model


def batch(device, classes, count, crop, trained=False):
    """Logits, labels, membership and alpha. Labels hold a few classes each; trained logits are confident in them."""
    membership = (torch.rand(classes, classes) < 2 / classes) | torch.eye(classes, dtype=torch.bool)
    labels = functional.interpolate(torch.randint(-1, classes, (count, 1, 9, 9)).float(), (crop, crop))[:, 0].long()
    logits = torch.randn(count, classes, crop // 4, crop // 4)
    if trained:  # tails long enough for denormal probabilities
        logits = 12 * logits + 70 * functional.one_hot(labels[:, ::4, ::4].clamp(min=0), classes).permute(0, 3, 1, 2)
    return [part.to(device) for part in (logits, labels, membership, unitax.boundary_weights(labels))]


def loss(side, classes, count, crop, trained=False):
    logits, *rest = batch(side.device, classes, count, crop, trained)
    function = unitax.nll_plus if side.ours else side.tail(baselines.plain_loss)
    return lambda: torch.autograd.grad(function(logits.requires_grad_(), *rest), logits)


def step(side, classes, count, crop, precision="auto", peer=False):
    _, labels, membership, alpha = batch(side.device, classes, count, crop)
    images, device = torch.randint(256, (count, crop, crop, 3), dtype=torch.uint8), torch.device(side.device)
    if peer and not side.ours:
        import segmentation_models_pytorch

        model = segmentation_models_pytorch.FPN("resnet18", encoder_weights=None, classes=classes)
        criterion = side.tail(baselines.cross_entropy)
    else:
        model = unitax.create_model("swiftnet_pyramid", classes, pretrained=False)
        criterion = side.tail(baselines.plain_loss)
    if side.ours or side.tuned:
        keep_freed_memory(training=True)
    if side.ours:
        learn = TrainStep(model, membership.cpu().numpy(), Config(precision=precision), Ranks(device))
        parts = (images, labels.short(), alpha.byte(), torch.zeros(count, dtype=torch.long))
        ready = Batch([MicroBatch(*(part.cpu().numpy() for part in parts))], np.array([labels.numel()]))
        return partial(learn, ready, labels.numel(), 1e-4)
    network, dtype = (
        side.network(model.to(device, memory_format=torch.channels_last)),
        choose_precision(precision, device),
    )
    optimizer = torch.optim.Adam(model.parameters(), 1e-4, fused=side.tuned or None)

    def work():
        with torch.autocast(side.device, dtype, enabled=dtype != torch.float32):
            logits = network(images.to(device).permute(0, 3, 1, 2) / 255)
        criterion(logits, labels, membership, alpha).backward()
        optimizer.step()
        optimizer.zero_grad()

    return work


def like_cityscapes(classes):
    """19 scored classes of up to three logits each, as Cityscapes has among the RVC classes. The others are foreign."""
    rows = torch.where(torch.arange(classes) < 57, torch.arange(classes) % 19, -1)
    return torch.arange(19)[:, None] == rows[torch.randperm(classes)]


def like_ade20k(classes):
    """Nine logits in ten are scored, in three quarters as many classes as there are logits: 150 of 199."""
    count = round(0.754 * classes)
    rows = torch.where(torch.arange(classes) < 0.9 * classes, torch.arange(classes) % count, -1)
    return torch.arange(count)[:, None] == rows[torch.randperm(classes)]


def decode(side, classes, size, scored=like_cityscapes, smooth=False):
    logits, membership = torch.randn(1, classes, size[0] // 4, size[1] // 4), scored(classes)
    if smooth:  # regions with one clear winner, as a trained network gives
        winners = functional.interpolate(torch.randint(len(membership), (1, 1, 12, 24)).float(), logits.shape[2:])
        logits += 10 * (membership.int().argmax(1)[winners.long()] == torch.arange(classes)[:, None, None])
    function = unitax.decode if side.ours else side.tail(baselines.plain_decode)
    return partial(function, logits.to(side.device), membership.to(side.device), size)


def whole_frame(side, classes, size):
    model = unitax.create_model("swiftnet_pyramid", classes, pretrained=False).to(side.device).eval()
    image, membership = cv2.resize(frame(0)[0], size[::-1]), like_cityscapes(classes)
    if side.ours or side.tuned:
        keep_freed_memory()
        fold_norms(model)
    if side.ours:
        return partial(segment, model, [image], membership.numpy(), PLAIN)
    network, decoder = side.network(model), side.tail(baselines.plain_decode)

    @torch.inference_mode()
    def work():
        logits = network(torch.from_numpy(image).to(side.device)[None].permute(0, 3, 1, 2) / 255)
        return [part.cpu() for part in decoder(logits, membership.to(side.device), size)]

    return work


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


def write_cityscapes(root, count):
    for number in range(count):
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


def sample(side, root, cached=False):
    cv2.setNumThreads(1)
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    space, random = unitax.LabelSpace.compile(f"cityscapes={root}"), np.random.default_rng(0)
    frames = space.datasets[0].frames("val")
    if not side.ours:
        pairs = itertools.cycle([(frame.image, frame.mask) for frame in frames])
        return lambda: baselines.plain_sample(*next(pairs), np.arange(34), 768, random)
    keep_freed_memory()
    os.environ["UNITAX_CACHE"] = str(root / f"cache-{cached}")
    (pool,) = open_pools(space, {"cityscapes": frames})
    if cached:
        pool.store.write(*pool.store.uncached(frames))
    sampler = Sampler(space, [pool], [1])
    return lambda: sampler.sample(int(random.integers(10**6)), Augmentation(768))


def scorer(side, root):
    if side.ours:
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
