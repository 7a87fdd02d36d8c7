"""unitax against plain PyTorch, Pillow, segmentation-models-pytorch and the official Cityscapes scorer.

    python tools/benchmark.py [ROW ...] [--device cuda] [--compile none|tail|all] [--tiny]

A ROW is a name from --list, or the start of some, such as `decode`. The *plain* baseline is as people write it, in the
faster of two memory layouts. The *strongest* also has the allocator's tuning, the fused optimiser and folded norms, and
torch.compile where that is faster still. Every side runs in a process of its own, so that its peak memory is its own.
A time is the median of several calls after a warm-up. Needs Linux and the dev extra.
"""

import argparse
import ctypes
import multiprocessing
import os
import re
import statistics
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import torch
import workloads
from workloads import FRAME, Side

from unitax.core.memory import keep_freed_memory

# Children are forked from a server that has only imported the modules, so none inherits CUDA or a pool of threads.
PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(["torch", "timm"])
COMPILE = ["none", "tail", "all"]
HEADER = """\
| Case | Plain, ms | Strongest, ms | unitax, ms | To plain | To strongest | Plain, MB | Strongest, MB | unitax, MB |
|---|--:|--:|--:|--:|--:|--:|--:|--:|"""


class Row(NamedTuple):
    title: str
    prepare: Callable
    compiles: str = "tail"  # how much of the baseline can be compiled; 'none' where it is not PyTorch


class Timing(NamedTuple):
    seconds: float
    memory: int  # the most bytes that the calls took on top of their inputs
    side: Side


def rows(device, tiny, root):
    crop, frame, half = (64, (64, 128), (32, 64)) if tiny else (384, FRAME, (512, 1024))
    count = 16 if device == "cuda" else 4

    def loss(classes, count, trained=False):
        title = f"Loss, {classes} classes, {count} x {crop} x {crop}{', confident logits' * trained}"
        return Row(title, partial(workloads.loss, classes=classes, count=count, crop=crop, trained=trained))

    def step(classes, count, precision="auto", peer=False):
        title = f"Step{' against the peer' * peer}, {classes} classes, {count} x {crop} x {crop}, precision {precision}"
        settings = {"classes": classes, "count": count, "crop": crop, "precision": precision, "peer": peer}
        return Row(title, partial(workloads.step, **settings), "all")

    def decode(classes, size, kind, **more):
        title = f"Decoding, {classes} classes, {size[1]}x{size[0]}, {kind}"
        return Row(title, partial(workloads.decode, classes=classes, size=size, **more))

    def whole(classes):
        title = f"One {frame[1]}x{frame[0]} frame, {classes} classes, random weights"
        return Row(title, partial(workloads.whole_frame, classes=classes, size=frame), "all")

    sample = "One 768 sample of 2048x1024, one core"
    return {
        "loss-199": loss(199, 4),
        "loss-confident": loss(199, 4, True),
        "loss-19": loss(19, 4),
        "loss-1000": loss(1000, 1),
        "step-199": step(199, count),
        "step-float32": step(199, count, "float32"),
        "step-peer": step(199, count, peer=True),
        "step-19": step(19, count),
        "step-1000": step(1000, 1),
        "decode-199": decode(199, frame, "57 scored, random logits"),
        "decode-ade20k": decode(199, frame, "180 scored, random logits", scored=workloads.like_ade20k),
        "decode-confident": decode(199, frame, "57 scored, confident logits", smooth=True),
        "decode-19": decode(19, frame, "random logits"),
        "decode-1000": decode(1000, half, "57 scored, random logits"),
        "frame-199": whole(199),
        "frame-19": whole(19),
        "sample-files": Row(f"{sample}, from the PNGs", partial(workloads.sample, root=root), "none"),
        "sample-cached": Row(
            f"{sample}, after `data cache`", partial(workloads.sample, root=root, cached=True), "none"
        ),
        "scorer": Row(f"Scoring {frames(tiny)} masks of 2048x1024", partial(workloads.scorer, root=root), "none"),
    }


def frames(tiny):
    return 1 if tiny else 12


def memory(key):
    return 1024 * int(re.search(rf"{key}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def measure_here(prepare, side, seconds):
    torch.manual_seed(0)
    if side.tuned:
        keep_freed_memory()
    work, cuda = prepare(side), side.device == "cuda"
    if side.compiled:  # the compiler's own memory is not the work's
        work()
        ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    if cuda:
        torch.cuda.reset_peak_memory_stats()
    before, times = torch.cuda.memory_allocated() if cuda else memory("RssAnon"), []
    while len(times) < (4 if seconds else 2) or (sum(times[1:]) < seconds and len(times) < 60):
        began = time.perf_counter()
        work()
        if cuda:
            torch.cuda.synchronize()
        times.append(time.perf_counter() - began)
    peak = torch.cuda.max_memory_allocated() if cuda else memory("VmHWM") - memory("RssFile")
    return Timing(statistics.median(times[1:]), peak - before, side)


def apart(function, *arguments):
    with ProcessPoolExecutor(1, PROCESSES) as pool:
        return pool.submit(function, *arguments).result()


def report(row, device, compile, seconds):
    def fastest(sides):
        return min(apart(measure_here, row.prepare, side, seconds) for side in sides)

    layouts = [Side(device, channels_last=layout) for layout in ([False] if row.compiles == "none" else [False, True])]
    plain = fastest(layouts)
    tuned, depth = plain.side._replace(tuned=True), min(map(COMPILE.index, (row.compiles, compile)))
    sides = [tuned]
    if depth > 0:
        sides += [side._replace(tuned=True, compiled="tail") for side in layouts]
    strongest = min(plain, fastest(sides))
    if depth > 1:
        strongest = min(strongest, fastest([strongest.side._replace(tuned=True, compiled="all")]))
    ours = fastest([Side(device, ours=True)])
    timings = (plain, strongest, ours)
    cells = [f"{timing.seconds * 1e3:,.1f}" for timing in timings]
    cells[1] += " (compiled)" * bool(strongest.side.compiled)
    cells += [f"{timing.seconds / ours.seconds:.1f}x" for timing in (plain, strongest)]
    cells += ["" if row.compiles == "none" else f"{timing.memory / 1e6:,.0f}" for timing in timings]
    print(f"| {row.title} | {' | '.join(cells)} |", flush=True)


def main(root):
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("rows", nargs="*", metavar="ROW")
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda"])
    parser.add_argument("--compile", default="all", choices=COMPILE, help="tail: only the loss or the decoding")
    parser.add_argument("--tiny", action="store_true", help="only to see that it runs")
    parser.add_argument("--list", action="store_true")
    arguments = parser.parse_args()
    known = rows(arguments.device, arguments.tiny, root)
    if arguments.list:
        return print("\n".join(f"{name:18}{row.title}" for name, row in known.items()))
    chosen = []
    for wanted in arguments.rows or known:
        names = [wanted] if wanted in known else [name for name in known if name.startswith(f"{wanted}-")]
        chosen += [known[name] for name in names] or parser.error(f"there is no row '{wanted}'; see --list")
    if any(row.compiles == "none" for row in chosen):
        workloads.write_cityscapes(root, frames(arguments.tiny))
    print(f"Baselines compiled: {arguments.compile}\n\n{HEADER}", flush=True)
    for row in chosen:
        report(row, arguments.device, arguments.compile, 0 if arguments.tiny else 2)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ["UNITAX_CACHE"] = f"{folder}/cache"
        main(Path(folder))
