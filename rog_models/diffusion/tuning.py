"""The sampling stage's tuning numbers. A blur is a Gaussian's standard deviation."""

from typing import NamedTuple


class SamplingTuning(NamedTuple):
    fast_steps: tuple[int, ...] = 992, 960, 870, 650, 200  # Most are at high noise, where a clip's content is decided.
    planned_steps: tuple[int, ...] = (992,)  # A plan with the steps' timing leaves so little open that one will do.
    fast_candidates: int = 4
    gpu_threads: int = 4  # That solve variations while the GPU samples others. More would queue for the interpreter.
    graph_lengths: tuple[int, ...] = *range(32, 384, 32), 384, 448, 512, 768, 1024  # Key frames that a GPU pads to.
    seam_blur: float = 0.28  # Tokens. Without it, the seams between tokens show as a tremor.
    window_blend: int = 4  # Key frames in which one window fades into the next.
    longest_guided: int = 128  # Key frames that the relation model is given at once, where windows are used.
    free_track_blur: float = 0.7  # Key frames.
    easing: int = 12  # Frames in which a motion starts from rest, or comes to rest.


SAMPLING = SamplingTuning()
