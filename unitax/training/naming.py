"""The naming prior: where the data cannot decide between two classes, a label's main concept wins.

If 'fence' means [fence, railing] in every street dataset and an indoor one has 'railing', no label ever speaks for
the class fence and against railing. NLL+ then lets railing take every fence. So a few of the label's pixels are
trained on its set without railing. Labels whose main concept the data does decide are left alone.
"""

from collections import defaultdict

import numpy as np
import torch
from torch import Tensor

from unitax.data.space import LabelSpace


def narrowed_table(space: LabelSpace) -> np.ndarray:
    """The joint table, with each row rid of the classes that shadow the class of its first listed concept.

    That sets such a class back everywhere: where 'plant' is itself the first of [plant, flowerpot], flowerpot would
    win. So that row is also rid of the classes that no label lists without plant.
    """
    holders = defaultdict(set)
    for dataset, labels in space.taxonomy.datasets.items():
        for label, members in labels.items():
            for member in members:
                holders[member].add((dataset, label))
    classes, table = space.taxonomy.classes, space.table.copy()
    meanings = [meaning for dataset in space.datasets for meaning in space.meanings(dataset.card)]
    mains = {}  # by row
    for index, (row, meaning) in enumerate(zip(table, meanings, strict=True)):
        first = {concept for concept, rank in meaning.ranks.items() if rank == 0}  # a 'rest' label lists none
        held = np.flatnonzero(row)
        if found := [c for c in held if first.intersection(classes[c].concepts)]:
            mains[index] = main = found[0]
            row[held] = [not holders[classes[main].name] < holders[classes[c].name] for c in held]
    set_back, listed = (table != space.table).any(0), space.table[list(mains)]
    for index, main in mains.items():
        if set_back[main]:
            table[index] &= listed[~listed[:, main]].any(0)
            table[index, main] = True
    return table


class NamingPrior:
    """Gives a `share` of the pixels their label's narrowed set, which mixes the two losses at the cost of one."""

    def __init__(self, table: np.ndarray, narrowed: np.ndarray, share: float, device: torch.device) -> None:
        changed = np.flatnonzero((table != narrowed).any(1))
        self.membership = torch.as_tensor(np.concatenate([table, narrowed[changed]]), device=device)
        rows = np.append(np.arange(len(table)), -1)  # label -1 takes the last
        rows[changed] = len(table) + np.arange(len(changed))
        self.rows = torch.as_tensor(rows, dtype=torch.int32, device=device)
        self.spacing = round(1 / share)

    def relabel(self, labels: Tensor) -> Tensor:
        """Labels [B, H, W] as rows of `membership`. Evenly spaced columns of pixels get the narrowed ones."""
        labels = labels.to(torch.int32, copy=True)
        labels[..., :: self.spacing] = self.rows[labels[..., :: self.spacing]]
        return labels
