"""From clips to files of examples, a chunk at a time. A run that is killed keeps the chunks that it has made."""

from collections.abc import Sequence
from pathlib import Path

from joblib import Parallel, delayed
from tqdm import tqdm

from training.action_set import ActionSet, texts_of
from training.augment.drawing import Chunk
from training.augment.examples import captured_example
from training.dataset import Dataset, save_examples
from training.presets import Recipe
from training.walks.walk_set import WalkSet, generated_walks, read_walks

CHUNK = 500


def prepared(folder: Path, action_set: ActionSet, recipe: Recipe, seed: int, bvh: Sequence[Path] = ()) -> Dataset:
    """Weights that walk take their legs from the `bvh` files or, without any, from the starter weights."""
    count = recipe.examples or len(action_set.every_clip)
    chunks = {
        folder / f"{start:08}.safetensors": range(count)[start : start + CHUNK] for start in range(0, count, CHUNK)
    }
    if missing := {path: numbers for path, numbers in chunks.items() if not path.exists()}:
        if recipe.examples:
            walks = None if not recipe.model.window else read_walks(bvh) if bvh else generated_walks()
            _augment(missing, action_set, recipe, seed, walks)
        else:
            _copy(missing, action_set, recipe, seed)
    return Dataset.load(folder, recipe.model)


def _augment(
    chunks: dict[Path, range], action_set: ActionSet, recipe: Recipe, seed: int, walks: WalkSet | None
) -> None:
    """On every core; the result does not depend on how many there are."""
    workers = Parallel(n_jobs=-1 if len(chunks) > 1 else 1, return_as="generator_unordered", max_nbytes=None)
    jobs = (delayed(_save)(path, Chunk.of(own, action_set, recipe.model, seed, walks)) for path, own in chunks.items())
    with tqdm(total=sum(map(len, chunks.values())), desc="Re-solving clips", unit="clip", smoothing=0) as bar:
        for made in workers(jobs):
            bar.update(made)


def _save(path: Path, chunk: Chunk) -> int:
    save_examples(path, chunk.examples())
    return len(chunk.numbers)


def _copy(chunks: dict[Path, range], action_set: ActionSet, recipe: Recipe, seed: int) -> None:
    for path, numbers in tqdm(chunks.items(), "Making examples", unit="chunk"):
        clips = action_set.every_clip[numbers.start : numbers.stop]
        pairs = zip(clips, texts_of(clips, action_set.texts, recipe.model), strict=True)
        save_examples(path, [captured_example(clip, text, recipe.model, seed) for clip, text in pairs])
