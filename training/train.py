"""Train the generator, the relation model and the command reader. docs/training.md is the manual."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

sys.path.insert(0, str(Path(__file__).parents[1]))  # So that it runs from a checkout that is not installed.

from rog_models.diffusion.weights import Weights
from rog_models.errors import InputError
from training.command import run_command
from training.presets import PRESETS, WITHOUT_WALKING, RelationInput
from training.trainer import Trainer, began_in_version_1


def train(
    data: Path,
    out: Path,
    preset: Literal["starter", "paper"] = "starter",
    steps: int | None = None,
    examples: int | None = None,
    batch: int | None = None,
    relation_batch: int | None = None,
    relation_input: RelationInput | None = None,
    learning_rate: float | None = None,
    ema: float | None = None,
    precision: Literal["mixed", "full"] | None = None,
    compile: bool = False,
    start_from: Path | None = None,
    hold_out: bool = False,
    seed: int = 0,
    device: str | None = None,
) -> None:
    """Train on a data set's training split. Run it again to resume. An option left out has the preset's value.

    Args:
        data: The data set's folder.
        out: Where the weights go, with the examples, checkpoints and TensorBoard's files in `run/`.
        preset: `paper` has the paper's sizes and settings; `starter` is small, and can be directed.
        steps: The generator's steps; the relation model's keep in proportion.
        examples: How many re-solved clips to make; with 0, the clips are used as they are.
        batch: The generator's batch, over all processes.
        relation_batch: The relation model's.
        relation_input: What the relation model learns to mend.
        learning_rate: At its highest.
        ema: Keep the weights' moving average with this decay, such as 0.999.
        precision: `mixed` is bfloat16, where the hardware has it.
        compile: Run the steps through torch.compile, which takes minutes at first and needs a C++ compiler.
        start_from: Fine-tune the weights in this folder.
        hold_out: Keep an eighth of the training clips for validation.
        seed: For the examples and the training.
        device: `cpu` or `cuda`; by default the GPU if there is one.
    """
    given: dict[str, Any] = {"examples": examples, "batch": batch, "relation_batch": relation_batch, "ema": ema}
    given |= {"learning_rate": learning_rate, "mixed_precision": precision and precision == "mixed"}
    given |= {"relation_input": relation_input}
    base = WITHOUT_WALKING if preset == "starter" and began_in_version_1(out / "run") else PRESETS[preset]
    recipe = replace(base, **{name: value for name, value in given.items() if value is not None})
    if start_from:
        model = Weights.load(start_from).config
        if model.track_frame != recipe.model.track_frame:
            raise InputError(f"The weights in {start_from} are not of the preset {preset}; give the other --preset.")
        if start_from.resolve() == out.resolve():
            raise InputError(f"Fine-tuning would overwrite the weights in {start_from}; choose another --out.")
        recipe = replace(
            recipe, model=replace(model, plan_features=recipe.model.plan_features, window=recipe.model.window)
        )
    if not recipe.examples:  # Only re-solved examples teach walking.
        recipe = replace(recipe, model=replace(recipe.model, window=0))
    if seed < 0:
        raise InputError(f"seed is {seed}; it must be at least 0.")
    recipe = recipe if steps is None else recipe.lasting(steps)
    Trainer(data, out, recipe, seed, hold_out, start_from, compile).run(device)


if __name__ == "__main__":
    run_command(train)
