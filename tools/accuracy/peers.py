"""Time to accuracy on CamVid, against LightlyTrain's two DINOv2 models and a U-Net script.

pip install --target peers lightly-train segmentation-models-pytorch     # they are no dependencies of unitax
PYTHONPATH=peers python tools/accuracy/peers.py --minutes 4

All masks are scored as by 'unitax evaluate --predictions'.
"""

import json
import os
import shutil
import time
from functools import partial

import numpy as np
import timm
import torch
from experiment import Experiment, arguments, machine, mious, percent
from PIL import Image
from torch.nn import functional

import unitax
from unitax.data.dataset import open_datasets
from unitax.evaluation.predictions import evaluate_predictions

CLASSES = 11  # and the id of CamVid's void
TRIAL_STEPS = 12
SCALES = {"min_scale": 0.8, "max_scale": 1.5, "num_scales": 20, "prob": 1.0, "sizes": None, "divisible_by": None}


def lightly(folder, options, camvid, model, size, batch, rate):
    """LightlyTrain takes steps and no time, so short trials tell how many fit. Returns predict, steps, seconds."""
    os.environ["LIGHTLY_TRAIN_EVENTS_DISABLED"] = os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"
    os.environ["LIGHTLY_TRAIN_MODEL_CACHE_DIR"] = str(options.runs / "lightly-weights")
    convert_dinov2(options.runs / "lightly-weights" / "dinov2_vits14_reg4_pretrain.pth")
    import lightly_train

    one = camvid.labelled_frames("train")[0]  # it insists on validating, which should cost it no time
    for kind, path in (("images", one.image), ("masks", one.mask)):
        (folder / kind).mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, folder / kind / os.path.basename(path))
    data = {
        "train": {"images": camvid.root / "train", "masks": camvid.root / "trainannot"},
        "val": {"images": folder / "images", "masks": folder / "masks"},
        "classes": dict(enumerate(camvid.card.names)),
        "ignore_classes": [CLASSES],
    }

    def seconds_for(steps):
        warmup = {"lr_warmup_steps": (steps // 20 + 1, steps // 10 + 1)} if model == "eomt" else {}
        start = time.perf_counter()
        lightly_train.train_semantic_segmentation(
            out=folder / "run",
            data=data,
            model=f"dinov2/vits14-{model}",
            steps=steps,
            batch_size=batch,
            gradient_accumulation_steps=1,
            num_workers=0,
            overwrite=True,
            precision="32-true" if machine()["precision"] == "float32" else "bf16-mixed",
            model_args={"lr": rate, **warmup},
            transform_args={"image_size": (size, size), "scale_jitter": SCALES},
            logger_args={"val_every_num_steps": steps},
            save_checkpoint_args={"save_every_num_steps": steps, "save_best": False},
        )
        return time.perf_counter() - start

    steps = options.steps
    if not steps:
        overhead = min(seconds_for(2), seconds_for(2))
        steps = round(60 * options.minutes * TRIAL_STEPS / (seconds_for(2 + TRIAL_STEPS) - overhead))
    seconds = seconds_for(steps)
    trained = lightly_train.load_model(folder / "run" / "exported_models" / "exported_last.pt")
    return trained.predict, steps, seconds


def convert_dinov2(path):
    """timm's copy of the weights, under the names and in the place at which LightlyTrain looks before it downloads."""
    if path.exists():
        return
    tensors = timm.create_model("vit_small_patch14_reg4_dinov2.lvd142m", pretrained=True).state_dict()
    tensors["register_tokens"] = tensors.pop("reg_token")
    tensors["mask_token"] = torch.zeros(1, 384)
    tensors["pos_embed"] = functional.pad(tensors["pos_embed"], (0, 0, 1, 0))  # timm keeps this row in cls_token
    path.parent.mkdir(parents=True, exist_ok=True)
    torch.save(tensors, path)


def unet(folder, options, camvid, size, batch, rate):
    """A U-Net on ResNet-18 with cross entropy, AdamW and a cosine schedule, on unitax's crops."""
    import segmentation_models_pytorch as smp

    torch.manual_seed(0)
    network = smp.Unet("tu-resnet18.tv_in1k", encoder_weights=True, classes=CLASSES)
    network.to(memory_format=torch.channels_last)
    mean, deviation = (
        torch.tensor(v).view(3, 1, 1) for v in (timm.data.IMAGENET_DEFAULT_MEAN, timm.data.IMAGENET_DEFAULT_STD)
    )
    optimizer = torch.optim.AdamW(network.parameters(), rate, fused=True)
    samples = unitax.Samples("camvid", crop=size, color_jitter=0.2)
    steps, done, start = 0, 0, time.perf_counter()
    while done < 1:
        for crops in torch.utils.data.DataLoader(samples, batch, shuffle=True, drop_last=True):
            optimizer.param_groups[0]["lr"] = rate * min(1, 0.05 + 20 * done) * float(1 + np.cos(np.pi * done)) / 2
            with torch.autocast("cpu", enabled=machine()["precision"] == "bfloat16"):
                logits = network((crops["image"] - mean) / deviation)
            labels = crops["labels"].masked_fill(crops["labels"] < 0, CLASSES)
            functional.cross_entropy(logits.float(), labels, ignore_index=CLASSES).backward()
            optimizer.step()
            optimizer.zero_grad()
            steps += 1
            done = steps / options.steps if options.steps else (time.perf_counter() - start) / (60 * options.minutes)
            if done >= 1:
                break

    def predict(path):
        image = (torch.tensor(np.array(Image.open(path).convert("RGB"))).permute(2, 0, 1) / 255 - mean) / deviation
        height, width = image.shape[1:]
        logits = network.eval()(functional.pad(image[None], (0, -width % 32, 0, -height % 32)))
        return logits[0, :, :height, :width].argmax(0)

    return predict, steps, time.perf_counter() - start


PEERS = {
    "lightly-linear-364": partial(lightly, model="linear", size=364, batch=2, rate=1e-2),
    "lightly-linear-518": partial(lightly, model="linear", size=518, batch=1, rate=2e-2),
    "lightly-eomt-252": partial(lightly, model="eomt", size=252, batch=2, rate=3e-4),
    "unet-128": partial(unet, size=128, batch=12, rate=1e-3),
}


@torch.no_grad()
def write_masks(predict, camvid, folder):
    folder.mkdir(parents=True, exist_ok=True)
    for frame in camvid.labelled_frames("val"):
        Image.fromarray(predict(frame.image).byte().cpu().numpy()).save(folder / f"{frame.key}.png")


def main():
    parser = arguments(__doc__, minutes=4)
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    options = parser.parse_args()
    experiment = Experiment("peers", options)
    (camvid,) = open_datasets("camvid")
    for name in options.peers:
        folder = options.runs / f"{name}-{experiment.length}"
        if not (facts := folder / "facts.json").exists():
            predict, steps, seconds = PEERS[name](folder, options, camvid)
            write_masks(predict, camvid, folder / "predictions")
            facts.write_text(json.dumps({"steps": steps, "seconds": round(seconds)}))
        score = evaluate_predictions(folder / "predictions", camvid, "val")
        experiment.record(name, **json.loads(facts.read_text()), camvid=percent(score.figures["miou"]))
    for part, share in (("an-eighth", 1 / 8), ("a-quarter", 1 / 4)):
        segmenter = experiment.train(f"camvid-{part}", ["camvid"], share)
        experiment.record(f"unitax-in-{part}-of-the-time", steps=segmenter.step, **mious(segmenter, ["camvid"]))
    experiment.print_table()


if __name__ == "__main__":
    main()
