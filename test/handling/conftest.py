import pytest

from rog_models import Place, World
from rog_models.geometry.furniture import block
from training.evaluation.household import shelves, table


@pytest.fixture(scope="session")
def kitchen():
    return World.of(
        {
            "table": (table(0.75), Place(2, 0)),
            "shelves": (shelves((0.15, 0.6, 1.05, 1.5)), Place(0, 2.5, yaw=1.5708)),
            "rail": (block((0.03, 1.0, 0.9)), Place(-2, 0)),
            "tower": (block((0.6, 0.6, 2.3)), Place(0, -2.5)),
        }
    )


@pytest.fixture(scope="session")
def parcel(rog):
    return rog.prepare(block((0.22, 0.3, 0.2)))
