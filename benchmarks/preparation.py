"""Time and memory of preparing a data set of the real one's size, made by repeating a folder of InterMimic's clips."""

import json
import os
import resource
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path

from training.action_set import ActionSet
from training.command import run_command
from training.data import read_clips
from training.preparation import prepared
from training.presets import PRESETS


def benchmark(data: Path, clips: int = 5000) -> None:
    """`data` has `clips/LAYOUT/*.pt`, `objects/` and `captions.json`. About 3 GB of temporary files are written."""
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        os.environ["ROG_CACHE"] = str(folder / "cache")
        _repeat(data.resolve(), folder / "data", clips)
        with _measured("Preparing the clips", folder):
            read_clips(folder / "data", "train")
        with _measured("Reading them again", folder):
            found = read_clips(folder / "data", "train")
        with _measured("The paper's examples", folder):
            dataset = prepared(folder / "examples", ActionSet.of(found, sound_only=False), PRESETS["paper"], 0)
        print(f"{len(dataset.examples)} examples, {sum(len(example.frames) for example in dataset.examples)} frames")


def _repeat(data: Path, folder: Path, count: int) -> None:
    captions, repeated = json.loads((data / "captions.json").read_bytes()), {}
    for number, path in zip(range(count), cycle(sorted(data.glob("clips/*/*.pt"))), strict=False):
        name = f"sub1_{path.stem.split('_')[1]}_{number}"
        (folder / path.parent.name).mkdir(parents=True, exist_ok=True)
        (folder / path.parent.name / f"{name}.pt").symlink_to(path)
        repeated[name] = captions[path.stem]
    (folder / "objects").symlink_to(data / "objects")
    (folder / "captions.json").write_text(json.dumps(repeated))


@contextmanager
def _measured(title: str, folder: Path) -> Iterator[None]:
    start = time.process_time()
    yield
    status = dict(line.split(":") for line in Path("/proc/self/status").read_text().splitlines())
    peak, own = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6, int(status["RssAnon"].split()[0]) / 1e6
    disk = sum(path.stat().st_size for path in folder.rglob("*.safetensors")) / 1e9
    print(
        f"{title}: {time.process_time() - start:.0f} s of CPU; {own:.1f} GB of own memory at the end, a peak of "
        f"{peak:.1f} GB with mapped files; {disk:.1f} GB on disk"
    )


if __name__ == "__main__":
    run_command(benchmark)
