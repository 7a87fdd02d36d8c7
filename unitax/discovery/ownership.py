"""Which label each of a model's universal classes belongs to, by the pixels alone.

Two figures describe a label and a universal class: *share*, the part of the label's pixels that are seen as the class,
and *purity*, the part of the class's pixels that lie in the label. All tables are [labels, classes].
"""

from collections.abc import Callable

import numpy as np

LEAST_PIXELS = 30
MOST = 0.6  # a share at which a label looks like one class, and so may be a part of it
NEARLY_ALL = 0.9  # a share that leaves no doubt
MOSTLY = 0.5  # a purity at which a class lies in one label
HARDLY = 0.15  # a lower purity is what leaks into any label

_LEAST_SHARE = 0.005
_NOTABLE = 0.03  # a share that is worth a question
_MUCH = 0.1  # a share that a weak model's stray pixels rarely reach
_SIZE_DISCOUNT = 0.35  # every large label leaks a little into every class, so a label's size counts against it
_NAME_BONUS = 4
_LIFT = 4  # a purity of so many times the label's part of all pixels is no chance
_CLEAR, _PURE = 0.85, 0.8  # a model that sees every label this clearly is believed about small, pure things too


class Ownership:
    """`owned` gives each class to at most one label. Of a `split` class, its owner and those in `shared` have parts.

    Args:
        pixels: the counts, with zeros for ignored labels.
        hinted: where a label's name speaks for a class.
        special: [labels], for `rest` and `ignore`.
        things: [classes], all but the model's own background.
        related: whether two classes belong together, as car and bus do.
    """

    def __init__(
        self,
        pixels: np.ndarray,
        hinted: np.ndarray,
        special: np.ndarray,
        things: np.ndarray,
        related: Callable[[int, int], bool],
    ) -> None:
        sizes = pixels.sum(1, keepdims=True)
        self.share = share = pixels / np.maximum(1, sizes)
        self.purity = purity = pixels / np.maximum(1, pixels.sum(0))
        self.judged = sizes[:, 0] >= LEAST_PIXELS

        owners = (pixels / np.maximum(1, sizes) ** _SIZE_DISCOUNT * np.where(hinted, _NAME_BONUS, 1)).argmax(0)
        lifted = (purity >= HARDLY) & (purity >= _LIFT * sizes / max(1, sizes.sum()))
        is_best = share == share.max(1, keepdims=True)
        owned = (owners == np.arange(len(pixels))[:, None]) & (pixels >= LEAST_PIXELS)
        owned &= (((purity >= MOSTLY) | lifted | hinted) & (share >= _LEAST_SHARE)) | (is_best & (share >= MOST))

        # The model's own background is no thing: it makes a label a background too, or shows that the label is new.
        self.like_background = (owned & ~things & is_best).any(1)
        owned &= things
        self.like_background[0] |= owned[0].sum() >= max(4, owned.sum() / 2)  # a first label that holds most things

        self.owned = owned
        self.doubted = np.zeros_like(owned)  # left out, but notable
        sure = hinted | ((share >= _MUCH) & (purity >= MOSTLY))
        explained = (share * (owned | is_best)).sum(1)
        if (explained >= _CLEAR)[self.judged & ~special].all():
            sure |= (share >= _MUCH) | (purity >= _PURE)
        for row in np.flatnonzero(owned.any(1) & ~special).tolist():
            self._drop_strays(row, sure[row], related)

        # A class that no label has kept goes to one that has nothing, if much of that looks like it.
        wanted = lifted & (share >= _MUCH) & things & (pixels >= LEAST_PIXELS)
        for row in np.flatnonzero(~owned.any(1) & ~special).tolist():
            if len(free := np.flatnonzero(wanted[row] & ~owned[~special].any(0))):
                best = free[share[row, free].argmax()]
                owned[:, best], self.doubted[:, best] = np.arange(len(owned)) == row, False

        # Where two well-explained labels both fill much of a class, each is given a part of it.
        much = (share >= _MUCH) & (purity >= HARDLY) & ~owned & owned.any(0)
        clean, owners = (share * (owned | much)).sum(1) >= NEARLY_ALL, owned.argmax(0)
        self.shared = much & (clean & owned.any(1) & ~special)[:, None] & clean[owners]
        self.split = self.shared.any(0) & ~special[owners]

    def _drop_strays(self, row: int, sure: np.ndarray, related: Callable[[int, int], bool]) -> None:
        """A model that hardly knows trains sees a few in every large building. That does not make them buildings."""
        owned, share, purity = self.owned[row], self.share[row], self.purity[row]
        main, *others = sorted(np.flatnonzero(owned), key=lambda c: -share[c])
        anchors = [main, *(c for c in others if sure[c])]
        for c in others:
            if not sure[c] and not any(related(int(c), int(anchor)) for anchor in anchors):
                owned[c] = False
                self.doubted[row, c] = share[c] >= _NOTABLE and purity[c] >= MOSTLY

    def whole_of(self, row: int) -> int | None:
        """For a label without a class of its own, the class that it may be a part of.

        A weak model loses a small thing to its surroundings, so a class that leans on this label comes before a large
        one that merely covers it: a bus that is mostly taken for the trees behind it is no part of a tree.
        """
        share = self.share[row]
        if share.max() < MOST:
            return None
        leaning = (share >= _MUCH) & (self.purity[row] >= HARDLY)
        return int(np.where(leaning, share * self.purity[row], 0).argmax() if leaning.any() else share.argmax())
