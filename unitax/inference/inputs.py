"""From a file, a picture or an array to the 8-bit RGB that the model was trained on."""

import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from unitax.core.errors import UnitaxError, UnitaxNotice
from unitax.core.names import join_names, name_key
from unitax.data.card import Card
from unitax.data.dataset import Dataset
from unitax.data.images import read_image, to_rgb
from unitax.data.pixels import Pixels
from unitax.data.space import LabelSpace

_ASK = "Say which of them your images are like, with --like DATASET (in Python, like=...)."


class ImageReader:
    """Maps stored values as the card of `dataset` says, if the model knows it, and else as the model's cards do."""

    def __init__(self, space: LabelSpace, dataset: Dataset | None = None) -> None:
        self.dataset = dataset
        cards = [trained.card for trained in space.datasets]
        if dataset and (dataset.card.pixels or name_key(dataset.name) in {name_key(card.name) for card in cards}):
            cards = [dataset.card]
        self._cards = list({card.pixels: card for card in cards}.values())  # one for each mapping

    @property
    def pixels(self) -> Pixels | None:
        """The one mapping for all images."""
        if len(self._cards) > 1:
            raise UnitaxError(f"The cards of {self._names(self._cards)} map stored values in different ways. {_ASK}")
        return self._cards[0].pixels

    def file(self, path: Path) -> np.ndarray:
        """As a viewer shows it, except that the dataset's own files follow its card, as its masks do."""
        dataset = self.dataset
        stored = dataset and dataset.card.exif == "stored" and path.resolve().is_relative_to(dataset.root.resolve())
        return self._agreed(lambda card: read_image(path, not stored, card.pixels, card.lenient), path)

    def picture(self, picture: Image.Image) -> np.ndarray:
        upright = ImageOps.exif_transpose(picture)
        if upright.mode == "RGBA":
            return self.array(np.asarray(upright))
        return self._agreed(lambda card: to_rgb(upright, card.pixels), "The image")

    def array(self, stored: np.ndarray, what: object = "The image") -> np.ndarray:
        """`stored` is [H, W] or [H, W, bands]."""
        return self._agreed(lambda card: _from_array(stored, card.pixels, what), what)

    def _agreed(self, read: Callable[[Card], np.ndarray], what: object) -> np.ndarray:
        """The image on which all the mappings agree that can be applied to it."""
        fitting, images, errors = [], [], []
        for card in self._cards:
            try:
                images.append(read(card))
                fitting.append(card)
            except UnitaxError as error:
                errors.append(error)
        if not images:
            raise errors[0]
        if any(not np.array_equal(image, images[0]) for image in images[1:]):
            raise UnitaxError(f"{what} looks different by the cards of {self._names(fitting)}. {_ASK}")
        if errors and all(card.pixels for card in fitting):
            text = f"Some images fit only the 'pixels' in the card of {self._names(fitting)}, and are read by those."
            warnings.warn(text, UnitaxNotice, stacklevel=1)
        return images[0]

    @staticmethod
    def _names(cards: list[Card]) -> str:
        return join_names([card.name for card in cards])


def _from_array(stored: np.ndarray, pixels: Pixels | None, what: object) -> np.ndarray:
    has_bands, has_range = bool(pixels and pixels.bands), bool(pixels and pixels.low)
    is_image = stored.size and stored.ndim in (2, 3) and (has_bands or stored.shape[2:] in ((), (1,), (3,), (4,)))
    is_known = stored.dtype.kind in "uif" if has_range else stored.dtype in (np.uint8, np.uint16)
    if not (is_image and is_known):
        wanted = "its stored values [H, W, bands]" if pixels else "uint8 RGB [H, W, 3]"
        raise UnitaxError(f"Expected an image as {wanted}, but got {stored.dtype} {[*stored.shape]}.")
    if stored.shape[2:] == (4,) and not has_bands:
        stored = stored[..., :3]
    return to_rgb(np.ascontiguousarray(stored), pixels, what)
