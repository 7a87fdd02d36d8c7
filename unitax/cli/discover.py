"""unitax suggest-taxonomy and audit-taxonomy"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from unitax.cli import arguments as shared

Images = Annotated[int, Option(metavar="N", min=1, help="The most frames to look at per dataset, evenly spread.")]

app = Typer()


@app.command()
def suggest_taxonomy(
    datasets: Annotated[str, Option(metavar="LIST", help="Comma-separated cards or names, the oldest labels first.")],
    out: Annotated[Path, Option(metavar="FILE.yaml", help="The taxonomy to write.")],
    run: Annotated[Path | None, Argument(metavar="[RUN]", help="Without one, only names are compared.")] = None,
    taxonomy: Annotated[str | None, Option(metavar="FILE", help="What to extend: else the run's, or 'all'.")] = None,
    data_root: shared.DataRoot = None,
    split: shared.Split = "train",
    images: Images = 500,
    device: shared.Device = "auto",
    model: shared.Model = None,
    force: shared.Force = False,
) -> None:
    """Draft the meanings of a new dataset's classes."""
    from unitax.cli.output import Terminal, say, say_table
    from unitax.core.names import join_names
    from unitax.core.outputs import claim_file
    from unitax.data.dataset import open_datasets
    from unitax.discovery.evidence import gather_evidence
    from unitax.discovery.proposal import proposal_text
    from unitax.discovery.suggest import suggest
    from unitax.taxonomy.source import read_source

    outputs = claim_file(out, "suggest-taxonomy", force)
    progress = Terminal()
    segmenter = shared.segmenter_from(run, device, model=model) if run else None
    chosen = segmenter.space.open(datasets, data_root) if segmenter else open_datasets(datasets, data_root)
    base = segmenter.source if segmenter and not taxonomy else read_source(taxonomy or "all")
    evidence = (
        [gather_evidence(segmenter, d, d.labelled_frames(split, progress), images, progress) for d in chosen]
        if segmenter
        else []
    )
    proposal = suggest(base, [dataset.card for dataset in chosen], evidence)
    outputs.write(out, proposal_text(proposal, out))
    lines = [line for lines in proposal.datasets.values() for line in lines]
    for transitions in proposal.transitions():
        say_table(*transitions.table(), left=3)
        say()
    say(f"Wrote {out}: {len(lines)} meanings, {sum(bool(line.doubt) for line in lines)} of them marked CHECK.")
    if proposal.concepts:
        say(f"Nothing known fits these, so they are new concepts: {join_names(proposal.concepts)}.")
    say(f"Answer each CHECK and read the rest, then train with --taxonomy {out}.")


@app.command()
def audit_taxonomy(
    run: shared.RunFolder,
    datasets: shared.SomeDatasets = None,
    taxonomy: shared.ExtendedTaxonomy = None,
    data_root: shared.DataRoot = None,
    split: shared.Split = "val",
    images: Images = 500,
    device: shared.Device = "auto",
    model: shared.Model = None,
    json: shared.Json = False,
) -> None:
    """List the meanings that the data contradicts. Changes nothing."""
    segmenter = shared.segmenter_from(run, device, taxonomy, model)
    from dataclasses import asdict

    from unitax.cli.output import Terminal, say, say_json
    from unitax.core.names import join_names
    from unitax.discovery.audit import audit
    from unitax.discovery.evidence import gather_evidence
    from unitax.evaluation.model import frames_of

    progress, findings = Terminal(), []
    for dataset, frames in frames_of(segmenter.space.open(datasets, data_root), split, progress, not datasets):
        meanings = segmenter.meanings(dataset.card)
        findings += audit(gather_evidence(segmenter, dataset, frames, images, progress), meanings)
    findings.sort(key=lambda finding: -finding.strength)
    if json:
        say_json([asdict(finding) for finding in findings])
        return
    for number, found in enumerate(findings, 1):
        elsewhere = f"which counts for {found.counts_for}" if found.counts_for else "which none of its classes holds"
        say(
            f"{number}. {found.dataset}/{found.name}: {found.share:.0%} of its pixels look like {found.seen_as}, "
            f"{elsewhere}."
        )
        say(f"   Its meaning covers {found.agreement:.0%}. See {join_names(found.frames)}.")
    say(
        "The model can be the one that is wrong: look at the frames."
        if findings
        else "The data contradicts no meaning."
    )
