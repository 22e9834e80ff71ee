"""Train a data set's text-motion evaluator anew. evaluate.py does so by itself when it first needs one."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))  # So that it runs from a checkout that is not installed.

from rog_models.errors import InputError
from rog_models.runtime import chosen_device
from training.command import run_command
from training.data import read_clips
from training.evaluation.matching import EPOCHS, WIDTH, SelfCheck, fitted_evaluator
from training.evaluation.scored_set import evaluator_file


def train_evaluator(data: Path, width: int = WIDTH, epochs: int = EPOCHS, device: str | None = None) -> None:
    """Train it on the training split, and keep it if it passes its self-check.

    Args:
        data: The data set's folder.
        width: Of the GRU.
        epochs: Passes over the clips.
        device: `cpu` or `cuda`; by default the GPU if there is one.
    """
    clips = read_clips(data, "train")
    evaluator = fitted_evaluator(clips, chosen_device(device), width, epochs)
    if not (check := SelfCheck.of(evaluator, clips)).passed:
        raise InputError(f"{check} It needs more clips or more epochs.")
    evaluator.save(path := evaluator_file(data))
    print(f"{check}\nIt is in {path}.")


if __name__ == "__main__":
    run_command(train_evaluator)
