"""The speed of prediction, of ONNX files, of start-up, and of sampling from very many frames. Needs Linux.

    python tools/speed.py onnx RUN FOLDER [--labels NAME]       frames through the ONNX file, in each runtime
    python tools/speed.py predict RUN FOLDER [--labels NAME]    the command and Python on 200 frames, less start-up
    python tools/speed.py half RUN FOLDER [--labels NAME]       how well bfloat16 agrees, also where it is emulated
    python tools/speed.py start RUN FOLDER                      the command on one image, and what it imports
    python tools/speed.py photo RUN FOLDER [--labels NAME]      the first frame as a photo of 12 megapixels
    python tools/speed.py video RUN                             memory along a video of 10,000 tiny frames
    python tools/speed.py sampling                              a rare-class sample, and what loader workers are sent
    python tools/speed.py recount                               counting classes again after one mask was edited

--count changes the number of frames. --against CHECKOUT also times the commands of another checkout of unitax.
--cpu-time counts CPU time and not the clock's, for a machine that is busy with other work.
"""

import argparse
import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections import Counter
from fractions import Fraction
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from unittest import mock

import cv2
import numpy as np
import torch
from limits import write_dataset

import unitax
from unitax.core.memory import keep_freed_memory
from unitax.data.augment import Augmentation
from unitax.data.cache import FrameStore
from unitax.data.frame import Frame
from unitax.data.images import read_image
from unitax.data.patterns import images_below
from unitax.data.sampling import Pool, Sampler
from unitax.runs.config import Config
from unitax.training.batches import BatchMaker
from unitax.training.processes import children

CHECKOUT = Path(__file__).resolve().parents[1]
# For a process of its own, whose allocator is not tuned.
LOOP = """
import sys, time, unitax
predictions = unitax.load(sys.argv[1]).predict(*sys.argv[2:])
next(predictions)
began = time.perf_counter()
for prediction in predictions:
    pass
print(time.perf_counter() - began)
"""


def cpu_time():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + usage.ru_utime + usage.ru_stime


def timed(clock, work, *arguments):
    began = clock()
    result = work(*arguments)
    return clock() - began, result


def table(*header):
    print(f"| {' | '.join(header)} |\n|---|{'--:|' * (len(header) - 1)}")


def row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def runtimes(path):
    """Each runtime's function from a batch of images to ids. Their reports to their makers are turned off."""
    os.environ["ORT_DISABLE_TELEMETRY"], sys.modules["openvino_telemetry"] = "1", None
    import onnxruntime
    import openvino

    session, net = onnxruntime.InferenceSession(path), cv2.dnn.readNetFromONNX(str(path))
    model = openvino.Core().compile_model(path, "CPU")
    precision = model.get_property("INFERENCE_PRECISION_HINT").get_type_name()

    def in_opencv(images):
        net.setInput(images)
        return net.forward("ids")

    return {
        "onnxruntime": lambda images: session.run(["ids"], {"images": images})[0],
        f"OpenVINO ({precision})": lambda images: model(images)["ids"],
        "OpenCV": in_opencv,
    }


def onnx(options, root):
    from unitax.inference.export import export_onnx

    predictor, paths = unitax.load(options.run, "cpu").predictor(options.labels), images_below(options.folder)
    first = read_image(paths[0])
    images = list(islice((i for i in map(read_image, paths) if i.shape == first.shape), options.count or 10))
    table(f"One frame of {first.shape[1]}x{first.shape[0]}", "ms", "Pixels as in `predict`")

    def measure(title, work, expected=None):
        work(first[None])
        seconds, masks = zip(*(timed(options.clock, work, image[None]) for image in images), strict=True)
        agreement = "" if expected is None else f"{(np.array(masks) == expected).mean():.3%}"
        row(title, f"{1e3 * statistics.median(seconds):,.0f}", agreement)
        return np.array(masks)

    expected = measure("`predict` in float32, with no reading or writing", lambda i: predictor.array(i[0]).mask[None])
    for kind, size in (("any size", None), ("`--size`", first.shape[:2])):
        export_onnx(predictor, root / "model.onnx", size)
        for name, work in runtimes(root / "model.onnx").items():
            measure(f"{name}, {kind}", work, expected)


def command(options, checkout, inputs, out, *more, python=()):
    """`unitax predict`, to be started in a process of its own."""
    arguments = [
        "predict",
        options.run,
        inputs,
        "--out",
        out,
        *(["--labels", options.labels] if options.labels else []),
    ]
    line = [sys.executable, "-P", *python, "-m", "unitax", *map(str, arguments), *more]
    environment = os.environ | {"PYTHONPATH": str(checkout)}
    return partial(subprocess.run, line, env=environment, capture_output=True, text=True, check=True)


def predict(options, root):
    count, frames = options.count or 200, root / "frames"
    frames.mkdir()
    for number, path in enumerate(islice(cycle(images_below(options.folder)), count)):
        shutil.copy(path, frames / f"{number:04}{path.suffix}")
    ways = {"`--precision float32`": (CHECKOUT, "--precision=float32"), "By default": (CHECKOUT,)}
    ways |= {f"The checkout {options.against}": (options.against,)} if options.against else {}
    table(f"`predict` on {count} frames", "ms a frame", "Pixels as in float32")
    for number, (title, (checkout, *more)) in enumerate(ways.items()):
        one, many = (
            timed(options.clock, command(options, checkout, inputs, root / name, *more))[0]
            for inputs, name in ((min(frames.iterdir()), f"one{number}"), (frames, f"all{number}"))
        )
        pairs = [(path, root / f"all{number}" / path.name) for path in (root / "all0").glob("*.png")]
        agreement = np.mean([(cv2.imread(a, -1) == cv2.imread(b, -1)).mean() for a, b in pairs])
        row(title, f"{1e3 * (many - one) / (count - 1):,.0f}", f"{agreement:.3%}")
    line = [sys.executable, "-c", LOOP, options.run, frames, *filter(None, [options.labels])]
    seconds = float(subprocess.check_output(line))
    row("In Python, by the clock and with no writing", f"{1e3 * seconds / (count - 1):,.0f}", "")


def half(options, root):
    predictor, paths = unitax.load(options.run, "cpu").predictor(options.labels), images_below(options.folder)
    agreements = []
    for image in map(read_image, paths[:: max(1, len(paths) // (options.count or 10))]):
        exact = predictor.array(image).mask
        with torch.autocast("cpu", torch.bfloat16):
            agreements.append((predictor.array(image).mask == exact).mean())
    table("bfloat16", "Pixels as in float32", "In the worst frame")
    row(f"{len(agreements)} frames", f"{np.mean(agreements):.2%}", f"{min(agreements):.2%}")


def start(options, root):
    image = images_below(options.folder)[0]
    table("`predict` on one image", "Seconds")
    for number, checkout in enumerate(filter(None, (options.against, CHECKOUT))):
        work = command(options, checkout, image, root / f"out{number}")
        seconds = min(timed(options.clock, work)[0] for _ in range(options.count or 3))
        row("In all" if checkout == CHECKOUT else f"The checkout {checkout}", f"{seconds:.2f}")
    imports = Counter()
    for line in command(options, CHECKOUT, image, root / "out", python=["-X", "importtime"])().stderr.splitlines()[1:]:
        if line.startswith("import time:"):
            own, _, name = line.removeprefix("import time:").split("|")
            is_compiler = name.strip().startswith(("torch._dynamo", "torch._inductor"))
            imports["torch's compiler" if is_compiler else name.strip().partition(".")[0]] += int(own) / 1e6
    for name, seconds in imports.most_common(8):
        row(f"Importing {name} (by the clock)", f"{seconds:.2f}")


def photo(options, root):
    segmenter = unitax.load(options.run, "cpu")
    segmenter.working_sizes = segmenter.working_sizes or {"any": 375}
    predictor, image = segmenter.predictor(options.labels), read_image(images_below(options.folder)[0])
    side = predictor.working_size
    table("One image", "ms", "With confidence, ms")
    for size in ((side * 4 // 3, side), (4032, 3024)):
        work = partial(predictor.array, cv2.resize(image, size, interpolation=cv2.INTER_CUBIC), None)
        times = [min(timed(options.clock, work, confidence)[0] for _ in range(2)) for confidence in (False, True)]
        row(f"{size[0]}x{size[1]}", *(f"{1e3 * seconds:,.0f}" for seconds in times))


def video(options, root):
    from unitax.demo.scenes import draw_scene
    from unitax.inference.video import VideoWriter

    count, scene = options.count or 10_000, cv2.resize(draw_scene(np.random.default_rng(0))[0], (48, 32))
    writer = VideoWriter(root / "long.mp4", Fraction(25))
    for number in range(count):
        writer.add(np.roll(scene, number, 1), number / 25)
    writer.close()
    table("Frames done", "Resident memory, MB")
    line = [sys.executable, "-m", "unitax", "predict", options.run, root / "long.mp4", "--out", root / "out"]
    marks = [count * tenths // 10 for tenths in (1, 3, 5, 7, 9)]
    with subprocess.Popen([*line, "--areas", root / "areas.csv"], stdout=subprocess.DEVNULL) as process:
        while marks and process.poll() is None:
            if (root / f"out/long/{marks[0]:06}.png").exists():
                pages = int(Path(f"/proc/{process.pid}/statm").read_text().split()[1])
                row(f"{marks.pop(0):,}", f"{pages * resource.getpagesize() / 1e6:,.0f}")
            time.sleep(0.05)
    assert process.returncode == 0 and len(list((root / "out/long").iterdir())) == count


def sampling(options, root):
    count, random = options.count or 1_000_000, np.random.default_rng(0)
    space = unitax.LabelSpace.compile(str(write_dataset(root / "big", 19, {"train": (32, 32)})))
    (real,) = space.datasets[0].frames("train")
    frames = [Frame(f"{number:07}", real.image, real.mask) for number in range(count)]  # all share one pair of files
    pixels = random.integers(-1000, 1000, (count, 19), np.int32).clip(0)
    pool = Pool(FrameStore(space.datasets[0], memory=10**6), frames, pixels)
    table(f"With {count:,} frames of 19 classes", "Result")
    for title, rare in (("One sample of 32x32 from memory", 0), ("One such sample of a rare class", 1)):
        sampler = Sampler(space, [pool], [1], rare_crops=rare)
        times = [timed(options.clock, sampler.sample, position, Augmentation(32))[0] for position in range(500)]
        row(title, f"{1e3 * statistics.median(times):.2f} ms")
    with children("Worker", 1, BatchMaker(sampler, Config()).in_worker) as (child,):
        folder = Path(child.process.args[-1])
        row("What each loader worker reads, once", f"{(folder / 'function').stat().st_size / 1e6:.1f} MB")
        row("Arrays that all workers share", f"{sum(p.stat().st_size for p in folder.glob('*.array')) / 1e6:.0f} MB")


def recount(options, root):
    count, card = options.count or 1000, write_dataset(root / "big", 19, {"train": (375, 1242)})
    for number in range(1, count):
        for kind in ("images", "masks"):
            shutil.copy(root / f"big/{kind}/train/0.png", root / f"big/{kind}/train/{number}.png")
    (dataset,) = unitax.LabelSpace.compile(str(card)).datasets
    table(f"Counting the classes of {count:,} masks", "Seconds", "Masks decoded", "Files of counts")
    for title in ("The first time", "After one was edited"):
        store = FrameStore(dataset)
        with mock.patch.object(store.reader, "labels", wraps=store.reader.labels) as decoded:
            seconds, _ = timed(options.clock, store.class_pixels, dataset.frames("train"))
        row(title, f"{seconds:.2f}", f"{decoded.call_count:,}", str(len(list(store.home.glob("pixels-*")))))
        cv2.imwrite(root / "big/masks/train/0.png", np.zeros((375, 1242), np.uint8))


def main(root):
    cases = {case.__name__: case for case in (onnx, predict, half, start, photo, video, sampling, recount)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("case", choices=cases)
    parser.add_argument("run", nargs="?")
    parser.add_argument("folder", nargs="?")
    parser.add_argument("--labels")
    parser.add_argument("--count", type=int)
    parser.add_argument("--against", type=Path)
    parser.add_argument("--cpu-time", dest="clock", action="store_const", const=cpu_time, default=time.perf_counter)
    options = parser.parse_args()
    keep_freed_memory()
    warnings.simplefilter("ignore", UserWarning)
    cases[options.case](options, root)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ["UNITAX_CACHE"] = f"{folder}/cache"
        main(Path(folder))
