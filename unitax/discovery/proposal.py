"""Writing suggested meanings as a taxonomy file for a person to read."""

import os
from pathlib import Path

from unitax.core.files import bundled
from unitax.core.names import printable
from unitax.core.yamlfile import inline_yaml
from unitax.discovery.suggest import Proposal
from unitax.taxonomy.source import Source, read_source

_HEAD = """\
# Suggested by 'unitax suggest-taxonomy'. Read it before you train: each line marked CHECK asks you something.
# "seen as car 90% (80% of it)": the model took 90% of this class's pixels for car, and 80% of its car pixels lie here.
"""


def proposal_text(proposal: Proposal, out: Path) -> str:
    """The content for the file `out`, to which the path of the base is relative."""
    lines = [f"extends: {inline_yaml(_reference(proposal.base, out))}"]
    if proposal.concepts and proposal.base.concepts:  # declaring any would make the base's undeclared ones errors
        lines += ["", "concepts:", *(f"  {inline_yaml(n)}: {inline_yaml(d)}" for n, d in proposal.concepts.items())]
    lines += ["", "datasets:"]
    for dataset, meanings in proposal.datasets.items():
        lines.append(f"  {inline_yaml(dataset)}:")
        for line in meanings:
            comment = f"CHECK: {line.doubt} ({line.reason})" if line.doubt else line.reason
            name, meaning = inline_yaml(line.meaning.name), inline_yaml(line.meaning.to_data())
            lines.append(f"    {name}: {meaning}  # {printable(comment)}")
    return _HEAD + "\n".join(lines) + "\n"


def _reference(base: Source, out: Path) -> str:
    """A bundled name where that says the same as the base, so that the file outlives the run."""
    for name in bundled("taxonomies"):
        if read_source(name).to_data() == base.to_data():
            return name
    assert base.path
    return os.path.relpath(base.path.resolve(), out.resolve().parent)
