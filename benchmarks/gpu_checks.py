"""Whether a device gives right results, on a machine that has neither CLIP's weights nor a mesh library."""

import os
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pytest
import tyro

from benchmarks.gpu_report import CHAIR, ROOT
from benchmarks.stand_ins import demo_chair, random_clip
from rog_models import InputError, Interaction, Synthesizer
from rog_models.gate import LIMITS, Limit
from rog_models.prepared import PreparedObject

REQUESTS: list[tuple[str, dict[str, Any]]] = [
    *((verb, scene) for verb in ("lift", "push", "pull") for scene in ({}, {"goal": (2, 3), "person_at": (-2, 1)})),
    ("lift", {"mass": 15}),
    ("walk", {"person_at": (1, 1), "person_goal": (9, 4)}),
]
WORSE = 0.1  # Of the gate's limit: a mean that is so much further from good than the CPU's fails.


def check(what: Literal["quality", "tests"], /, device: str = "cuda", seeds: int = 4) -> None:
    """Compare the same requests on the device and on the CPU, or run `test_gpu.py` there."""
    with tempfile.TemporaryDirectory() as folder, random_clip(Path(folder, "clip.safetensors")):
        chair = demo_chair(ROOT / CHAIR if (ROOT / CHAIR).exists() else Path(folder, CHAIR))
        raise SystemExit(_quality(chair, device, seeds) if what == "quality" else _tests(chair, device))


def _tests(prepared: PreparedObject, device: str) -> int:
    class Fixtures:
        @pytest.fixture
        def chair(self) -> PreparedObject:
            return prepared

    Synthesizer(device=device)  # The tests would skip on a GPU that is not there.
    os.environ |= {"ROG_TEST_DEVICE": device, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    print("```")
    code = pytest.main([str(ROOT / "test/test_gpu.py"), "-v", "--noconftest", "--tb=short"], [Fixtures()])
    print("```")
    return code


def _quality(chair: PreparedObject, device: str, seeds: int) -> int:
    """The devices draw different noise, so the clips differ and only their means can be compared."""
    means = []
    for name in "cpu", device:
        (rog := Synthesizer(device=name)).warm_up(chair)
        clips = [_made(rog, chair, verb, seed, scene) for verb, scene in REQUESTS for seed in range(seeds)]
        figures = defaultdict(list, refused=[float(clip is None) for clip in clips])
        for clip in filter(None, clips):
            for figure, value in clip.quality.items():
                figures[figure].append(value)
        means.append({figure: float(np.mean(values or np.nan)) for figure, values in figures.items()})
    print(f"| Mean of {len(clips)} requests | cpu | {device} | |\n|---|---|---|---|")
    faults = 0
    for figure, (limit, _, sign) in ({"refused": Limit(0.5)} | LIMITS).items():
        cpu, other = (own.get(figure, np.nan) for own in means)
        is_worse = not sign * (other - cpu) <= WORSE * limit
        print(f"| `{figure}` | {cpu:.3f} | {other:.3f} | {'WORSE' * is_worse} |")
        faults += is_worse
    return faults


def _made(rog: Synthesizer, chair: PreparedObject, verb: str, seed: int, scene: dict[str, Any]) -> Interaction | None:
    try:
        return rog.generate(chair, f"{verb} the chair", seed=seed, **scene)
    except InputError as refusal:
        print(f"{rog.device}: {refusal}\n")
        return None


if __name__ == "__main__":
    tyro.cli(check)
