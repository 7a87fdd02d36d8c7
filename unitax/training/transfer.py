"""Starting from another run's weights, with the head carried over by concept."""

import math
from collections import Counter

from unitax.models.base import SegmentationModel
from unitax.models.contract import load_tensors, tensors_of
from unitax.runs.run import Run
from unitax.runs.weights import load_model
from unitax.taxonomy.compiler import Taxonomy


def carry_over(parent: Run, model: SegmentationModel, taxonomy: Taxonomy) -> int:
    """Load the parent's weights into `model`. Returns how many classes found a predecessor; the others start afresh.

    A class takes the row of the old class that held its first-ranked known concept. Classes that come from the same
    one share its probability.
    """
    owner = {concept: row for row, old in reversed([*enumerate(parent.taxonomy.classes)]) for concept in old.concepts}
    sources = {
        row: known[0]
        for row, new in enumerate(taxonomy.classes)
        if (known := [owner[concept] for concept in new.concepts if concept in owner])
    }
    sources |= {
        row: parent.taxonomy.classes.index(new)
        for row, new in enumerate(taxonomy.classes)
        if new in parent.taxonomy.classes
    }
    heirs = Counter(sources.values())
    stored, fresh = tensors_of(load_model(parent)[0]), tensors_of(model)
    biases = [name for name in model.per_class() if name.endswith(".bias")]
    for name in model.per_class():
        rows = fresh[name].clone()
        for row, source in sources.items():
            rows[row] = stored[name][source] - (math.log(heirs[source]) / len(biases) if name in biases else 0)
        stored[name] = rows
    load_tensors(model, stored)
    return len(sources)
