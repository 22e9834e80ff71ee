"""Seconds to re-solve a data set's clips into the starter's examples, for few and for ten times as many."""

import tempfile
import time
from dataclasses import replace
from pathlib import Path

from training.action_set import ActionSet
from training.command import run_command
from training.data import read_clips
from training.preparation import prepared
from training.presets import PRESETS


def main(data: Path, examples: int = 1000) -> None:
    action_set = ActionSet.of(read_clips(data, "train"), sound_only=True)
    for count in examples, 10 * examples:
        with tempfile.TemporaryDirectory() as folder:
            start = time.perf_counter()
            prepared(Path(folder), action_set, replace(PRESETS["starter"], examples=count), 0)
            print(f"{count:,} examples: {time.perf_counter() - start:.0f} s", flush=True)


if __name__ == "__main__":
    run_command(main)
