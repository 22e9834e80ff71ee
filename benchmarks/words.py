"""How well the command reader does on wordings that it was not trained on.

python -m benchmarks.words [--weights DIR] [--wordings NAME] [--show-mistakes]
"""

import statistics
import time
import tomllib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import tyro

import rog_models
from rog_models.errors import CommandError
from rog_models.language.clip import ClipText
from rog_models.language.reader import CommandReader

STARTER = Path(rog_models.__file__).parent / "weights"

Wordings = Literal["held_out", "validation", "details_held_out", "details_validation"]
Case = tuple[str, str, list[str] | None]  # Its group, the command, and the actions expected (None for a refusal).


def cases(name: str) -> Iterator[tuple[Case, float]]:
    """Each wording with each object, and a weight that makes every wording count once."""
    data = tomllib.loads((Path(__file__).parent / "wordings" / f"{name}.toml").read_text(encoding="utf-8"))
    groups = [(key if "+" not in key else "sequences", texts, key.split(" + ")) for key, texts in data["good"].items()]
    for group, texts, expected in [*groups, *((key, texts, None) for key, texts in data["refused"].items())]:
        for text in texts:
            commands = sorted({text.replace("X", thing) for thing in data["objects"]})
            yield from (((group, command, expected), 1 / len(commands)) for command in commands)


def outcome(reader: CommandReader, command: str, expected: list[str] | None) -> tuple[str, str]:
    """ "right", "refused" or "misread", and what the reader said."""
    try:
        actions = [step.action for step in reader.steps(command)]
    except CommandError as error:
        return "right" if expected is None else "refused", str(error).split(" These weights")[0]
    return "right" if actions == expected else "misread", " + ".join(actions)


def main(weights: Path = STARTER, wordings: Wordings = "held_out", show_mistakes: bool = False) -> None:
    """Print the share of each group that is read rightly, refused though good, or read as something else."""
    reader = CommandReader.load(weights, ClipText())
    tallies: dict[str, Counter[str]] = {}
    for (group, command, expected), weight in cases(wordings):
        if expected and not set(expected) <= set(reader.actions):
            group, expected = "outside", None
        result, said = outcome(reader, command, expected)
        for row in ("all good", group) if expected else (group,):
            tallies.setdefault(row, Counter()).update({result: weight})  # type: ignore[dict-item]
        if show_mistakes and result != "right":
            print(f"{result:8}{command!r}: {said}")
    print(f"{'':14}{'wordings':>9}{'right':>9}{'refused':>9}{'misread':>9}")
    for row, tally in tallies.items():
        shares = "".join(f"{tally[result] / tally.total():9.1%}" for result in ("right", "refused", "misread"))
        print(f"{row:14}{tally.total():9.0f}{shares}")
    print(f"One command with no word cached: {_milliseconds(weights, wordings):.0f} ms of processor time (median)")


def _milliseconds(weights: Path, wordings: str) -> float:
    times = []
    for (_, command, expected), _ in list(cases(wordings))[::100]:
        reader = CommandReader.load(weights, ClipText())
        start = time.process_time()
        outcome(reader, command, expected)
        times.append(time.process_time() - start)
    return 1000 * statistics.median(times)


if __name__ == "__main__":
    tyro.cli(main)
