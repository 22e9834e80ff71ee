import os
from importlib.util import find_spec

import pytest

os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"  # Without it, rclpy silently garbles a number of the wrong type.

if not find_spec("rclpy"):
    collect_ignore_glob = ["test_*.py"]


@pytest.fixture(scope="package")
def generator():
    from benchmarks.ros_client import served

    with served(device="cpu", queue_size=4) as client:
        yield client


@pytest.fixture
def client(generator):
    """The shared generator, with the chair as its mesh and no memory of the last command."""
    from benchmarks.ros_client import CHAIR

    assert generator.set(repeat_window=0.0, seed=0, device="cpu", continue_commands=False).successful
    assert generator.send_mesh(CHAIR.vertices, CHAIR.faces).code == 0
    return generator
