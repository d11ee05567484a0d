"""The whole job at small size: from audio files to the seven rows of accuracy and LSD."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

import markdown
from sides import Json, Sides
from usage import Usage, wait_until_idle, watch

EXPERIMENTS = ["na", "generator", "gan-id", "gan-id-tr", "gan-id-all", "cyclegan", "cyclegan-all"]
MEASURES = {"accuracy": ("Accuracy, %", ".1f"), "lsd": ("LSD", ".3f")}
COLUMNS = ["source", "target", "new"]


def run_ours(sides: Sides, corpus: Path, workspace: Path) -> tuple[Usage, Json]:
    tables = {}
    try:
        with watch(workspace) as usage:
            sides.ours("init", workspace, "--corpus", corpus, "--size", "small")
            sides.ours("run", *EXPERIMENTS, *sides.options(), folder=workspace)
            for measure in MEASURES:
                rows = json.loads(sides.ours("report", measure, "--split=test", "--format=json", folder=workspace))
                # An experiment's last stage comes last.
                tables[measure] = {row["experiment"]: row for row in rows}
    except KeyboardInterrupt:
        # The worker is detached, and would train on.
        sides.ours("stop", *EXPERIMENTS, folder=workspace)
        raise
    finally:
        wait_until_idle(workspace)
    return usage, tables


def resolved_settings(workspace: Path, experiment: str) -> Json:
    """Those of the experiment's last stage, which has the most tables."""
    runs = (marker.parents[1] / "run.json" for marker in workspace.glob(f"runs/*/experiments/{experiment}"))
    return dict(max((json.loads(run.read_text())["settings"] for run in runs), key=len))


def run_theirs(sides: Sides, corpus: Path, workspace: Path) -> tuple[Usage, Json]:
    """Repeats what was run in `workspace`. Finding the faster layouts is not timed."""
    experiments = {name: resolved_settings(workspace, name) for name in EXPERIMENTS}
    layouts = {
        model: sides.theirs("steps", model=model, settings=experiments["cyclegan"], compile=False)["ms"][1]
        for model in ("classifier", "cyclegan")
    }
    with watch(workspace) as usage:
        tables = sides.theirs("table", workspace, corpus=str(corpus), experiments=experiments, layouts=layouts)
    return usage, tables


def compare(sides: Sides, corpus: Path) -> None:
    with TemporaryDirectory() as folder:
        workspace = Path(folder).resolve() / "small"
        ours, our_tables = run_ours(sides, corpus, workspace)
        theirs, their_tables = run_theirs(sides, corpus, workspace)

    markdown.table("Audio files to the finished table", "Cost", "sceneshift", "librosa and PyTorch", "Ratio", "Target")
    markdown.row("Wall time, s", *markdown.versus(ours.seconds, theirs.seconds), "2x")
    markdown.row("Peak memory, MB", *markdown.versus(ours.megabytes, theirs.megabytes), "2x")
    for measure, (title, style) in MEASURES.items():
        markdown.table(f"{title}: {' / '.join(COLUMNS)}", "Experiment", "sceneshift", "librosa and PyTorch")
        for name in EXPERIMENTS:
            rows = (tables[measure][name] for tables in (our_tables, their_tables))
            cells = (["-" if row.get(key) is None else format(row[key], style) for key in COLUMNS] for row in rows)
            markdown.row(f"`{name}`", *map(" / ".join, cells))
