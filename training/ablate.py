"""Train and score the paper's ablations and ours. docs/experiments.md is the manual."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))  # So that it runs from a checkout that is not installed.

from rog_models.errors import InputError
from rog_models.runtime import chosen_device
from training.command import run_command
from training.data import read_clips
from training.evaluation.ablation_runs import AblationRuns
from training.evaluation.ablations import Row, Size, rows_of
from training.evaluation.intervals import markdown
from training.evaluation.scored_set import PAPER_COLUMNS, Part, ScoredSet
from training.process_group import ProcessGroup
from training.storage import save_json
from training.trainer import claim

COLUMNS = (*PAPER_COLUMNS, "unheld", "obeys")


def ablate(
    data: Path,
    out: Path,
    size: Size = "small",
    rows: tuple[str, ...] = (),
    steps: int | None = None,
    seeds: int = 3,
    clips: Part = "test",
    hold_out: bool = False,
    smplx: Path | None = None,
    seed: int = 0,
    device: str | None = None,
) -> None:
    """Print the table and the paired differences, and write them to `ablations.json`. Run it again to resume.

    Args:
        data: The data set's folder.
        out: Where the examples, the networks and the figures go.
        size: `small` trains small networks with our additions; `paper` uses the two presets as they are.
        rows: Only these rows, and those that they are compared with.
        steps: Each generator's steps; the relation models' keep in proportion.
        seeds: Results for each clip.
        clips: Tune on `validation`; `test` is for the final score.
        hold_out: Do not train on the validation clips.
        smplx: A folder with SMPL-X's model files, for the paper's measure of collision.
        seed: For the examples and the training.
        device: `cpu` or `cuda`; by default the GPU if there is one.
    """
    if seeds < 1 or seed < 0:
        raise InputError(f"seeds must be at least 1 and seed at least 0; got {seeds} and {seed}.")
    chosen, where = _chosen(rows_of(size, steps), rows), chosen_device(device)
    training = [clip for clip in read_clips(data, "train") if not (hold_out and clip.for_validation)]
    claim(out, training, seed=seed)
    runs = AblationRuns(out, training, ProcessGroup(where), seed)
    actions = [runs.action_set(row.recipe).actions for row in chosen.values() if row.recipe.model.text == "action"]
    scored_set = ScoredSet.of(
        data, clips, lambda clip: all(clip.action in known for known in actions), seeds, where, smplx
    )

    results = {"real": scored_set.real()} | {name: runs.results(name, row, scored_set) for name, row in chosen.items()}
    table = {name: found.estimates() for name, found in results.items()}
    differences = {
        f"{name}, less {row.against}": results[name].less(results[row.against]).estimates()
        for name, row in chosen.items()
        if row.against in chosen
    }
    columns = [name for name in COLUMNS if any(name in row for row in table.values())]
    print(markdown("Row", table, columns), markdown("Paired difference", differences, columns), sep="\n\n", end="\n\n")
    print(*scored_set.notes, sep="\n")
    report = {
        "format_version": 1,
        "rows": table,
        "differences": differences,
        "notes": scored_set.notes,
        "settings": chosen,
    }
    save_json(out / "ablations.json", report)


def _chosen(rows: dict[str, Row], names: tuple[str, ...]) -> dict[str, Row]:
    if unknown := [name for name in names if name not in rows]:
        raise InputError(f"There is no row {unknown[0]!r}. The rows are: {'; '.join(rows)}.")
    wanted = {*names, *(rows[name].against for name in names)}
    return {name: row for name, row in rows.items() if name in wanted or not names}


if __name__ == "__main__":
    run_command(ablate)
