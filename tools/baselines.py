"""What a careful person writes today, in plain PyTorch and Pillow. The benchmark measures unitax against these."""

import cv2
import numpy as np
import torch
from PIL import Image
from torch.nn import functional


def upsampled_softmax(logits, size, channels_last):
    """[B, H, W, C] or [B, C, H, W]. Which is faster depends on the machine and the classes, so both are tried."""
    layout = torch.channels_last if channels_last else torch.contiguous_format
    full = functional.interpolate(logits.float().contiguous(memory_format=layout), size, mode="bilinear")
    return full.permute(0, 2, 3, 1).softmax(3) if channels_last else full.softmax(1)


def plain_loss(logits, labels, membership, alpha, channels_last):
    probabilities = upsampled_softmax(logits, labels.shape[1:], channels_last)
    member, labelled = membership[labels.clamp(min=0)], labels >= 0
    p = (probabilities * member).sum(3) if channels_last else (probabilities * member.permute(0, 3, 1, 2)).sum(1)
    losses = -alpha * torch.exp(0.5 * (1 - p.detach())) * p.clamp(min=1e-30).log()
    return (losses * labelled).sum() / labelled.sum()


def cross_entropy(logits, labels, *_, channels_last):
    """For the peer, whose logits have full size, and which takes each label for one class."""
    return functional.cross_entropy(logits.float(), labels, ignore_index=-1)


def plain_decode(logits, membership, size, channels_last):
    table = torch.cat([membership, ~membership.any(0, keepdim=True)]).float()
    probabilities = upsampled_softmax(logits, size, channels_last)[0]
    mass = probabilities @ table.T if channels_last else (table @ probabilities.flatten(1)).T.view(*size, -1)
    best, rows = mass[..., :-1].max(2)
    return rows, mass[..., -1] > best


def plain_sample(image_path, mask_path, table, crop, random):
    """Scale, crop, flip and normalise, with one distance transform per class in the crop."""
    image, mask = Image.open(image_path).convert("RGB"), Image.open(mask_path)
    scale = np.exp(random.uniform(np.log(0.75), np.log(1.33)))
    size = (round(image.width * scale), round(image.height * scale))
    left, top = (int(random.integers(side - crop + 1)) for side in size)
    box = (left, top, left + crop, top + crop)
    image = image.resize(size, Image.Resampling.BILINEAR).crop(box)
    mask = mask.resize(size, Image.Resampling.NEAREST).crop(box)
    if random.random() < 0.5:
        image, mask = (picture.transpose(Image.Transpose.FLIP_LEFT_RIGHT) for picture in (image, mask))
    labels, distance = table[np.asarray(mask)], np.zeros((crop, crop), np.float32)
    for label in np.flatnonzero(np.bincount(labels.ravel())):
        distance += cv2.distanceTransform((labels == label).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    alpha = np.float32([8, 4, 2, 1])[np.digitize(distance, [16, 64, 128])]
    return np.asarray(image, np.float32) / 255, labels, alpha
