"""Train a command reader alone: python -m training.words --out DIR --actions lift push ..."""

from pathlib import Path

import tyro

from rog_models.language.clip import ClipText
from training.words.fitting import train_reader


def main(out: Path, actions: list[str], seed: int = 0) -> None:
    """Write reader.json and reader.safetensors, for the actions that the weights in `out` were trained on."""
    train_reader({action: [] for action in actions}, ClipText(), seed=seed).save(out)


if __name__ == "__main__":
    tyro.cli(main)
