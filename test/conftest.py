from pathlib import Path

import pytest

from rog_models.geometry.furniture import demo_object

OMOMO = Path(__file__).resolve().parents[2] / "shared" / "omomo"


@pytest.fixture(scope="session")
def rog():
    from rog_models import Synthesizer

    return Synthesizer()


@pytest.fixture(scope="session")
def clip(rog):
    return rog.generate(demo_object(), "carry the chair", seed=0)


@pytest.fixture(scope="session")
def omomo():
    if not OMOMO.is_dir():
        pytest.skip("the OMOMO sample is not beside the checkout")
    return OMOMO


@pytest.fixture(scope="session")
def chair(rog):
    return rog.prepare(demo_object())


@pytest.fixture(scope="session")
def motion(chair, clip):
    return chair.motion(clip)
