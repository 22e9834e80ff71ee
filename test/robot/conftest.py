"""A small humanoid of the tests' own design. Its arms hang at zero, and it has shapes of every supported kind."""

import os
import re
from importlib.util import find_spec
from pathlib import Path

import pytest
import yaml

if not (find_spec("mink") and find_spec("mujoco")):
    collect_ignore_glob = ["test_*.py"]

MAPPING = {
    "version": 1,
    "pelvis": "hips",
    "chest": "chest",
    "knees": ["shin_l", "shin_r"],
    "feet": ["foot_l", "foot_r"],
    "elbows": ["forearm_l", "forearm_r"],
    "hands": ["hand_l", "hand_r"],
    "palm": [0, 0, -0.08],
    "palm_normal": [0, -1, 0],
}


def hinges(name, **ranges):
    axes = {"pitch": "0 1 0", "roll": "1 0 0", "yaw": "0 0 1"}
    return "".join(f'<joint name="{name}_{n}" axis="{axes[n]}" range="{a} {b}"/>' for n, (a, b) in ranges.items())


def humanoid(arm=0.24):
    """MJCF, with a floor, a crate, actuators and a finger, which the loader must leave out."""
    legs = arms = ""
    for side, y in ("l", 1), ("r", -1):
        legs += f"""<body name="thigh_{side}" pos="0 {0.1 * y} -0.1">
          {hinges(f"hip_{side}", pitch=(-2.5, 1), roll=(-0.8, 0.8), yaw=(-1.5, 1.5))}
          <geom fromto="0 0 -0.04 0 0 -0.3" size="0.05"/>
          <body name="shin_{side}" pos="0 0 -0.35">{hinges(f"knee_{side}", pitch=(-0.05, 2.7))}
            <geom fromto="0 0 -0.03 0 0 -0.28" size="0.04"/>
            <body name="foot_{side}" pos="0 0 -0.35">{hinges(f"ankle_{side}", pitch=(-1, 0.7), roll=(-0.4, 0.4))}
              <geom type="box" pos="0.04 0 -0.035" size="0.1 0.035 0.015"/></body></body></body>"""
        arms += f"""<body name="arm_{side}" pos="0 {0.21 * y} 0.3">
          {hinges(f"shoulder_{side}", pitch=(-3, 1.5), roll=sorted((-0.8 * y, 2.2 * y)), yaw=(-2, 2))}
          <geom fromto="0 0 0 0 0 {0.03 - arm}" size="0.03"/>
          <body name="forearm_{side}" pos="0 0 {-arm}">{hinges(f"elbow_{side}", pitch=(-2.5, 0.05))}
            <geom fromto="0 0 0 0 0 {0.03 - arm}" size="0.028"/>
            <body name="hand_{side}" pos="0 0 {-arm}">
              {hinges(f"wrist_{side}", yaw=(-2, 2), pitch=(-1.2, 1.2), roll=(-1.5, 1.5))}
              <geom fromto="0 0 -0.04 0 0 -0.11" size="0.025"/>
              <body pos="0 0 -0.12"><joint name="finger_{side}"/><geom type="sphere" size="0.012"/></body>
            </body></body></body>"""
    return f"""<mujoco model="test humanoid"><compiler angle="radian"/><default><geom type="capsule"/></default>
      <worldbody><geom type="plane" size="0 0 1"/>
        <body name="crate" pos="2 0 0"><freejoint/><geom type="box" size="0.1 0.1 0.1"/></body>
        <body name="hips" pos="0 0 0.85"><freejoint/><geom type="cylinder" size="0.08 0.04"/>{legs}
          <body name="chest" pos="0 0 0.08">{hinges("waist", yaw=(-2, 2), roll=(-0.5, 0.5), pitch=(-0.5, 0.6))}
            <geom type="ellipsoid" pos="0 0 0.18" size="0.08 0.12 0.17"/>
            <geom type="sphere" pos="0 0 0.45" size="0.08" rgba="1 0 0 1"/>{arms}</body></body></worldbody>
      <actuator><motor joint="finger_l"/><motor joint="waist_yaw"/></actuator></mujoco>"""


@pytest.fixture(scope="session")
def robot_files(tmp_path_factory):
    """Writes a model and its mapping, with some text or some entries changed, and gives their paths."""

    def written(*edits, arm=0.24, **entries):
        folder, text = tmp_path_factory.mktemp("robot"), humanoid(arm)
        for old, new in edits:
            assert old in text
            text = text.replace(old, new)
        (folder / "robot.xml").write_text(text)
        (folder / "robot.yaml").write_text(yaml.safe_dump(MAPPING | entries))
        return folder / "robot.xml", folder / "robot.yaml"

    return written


@pytest.fixture(scope="session")
def robot(robot_files):
    from rog_tools.robot.model import Robot

    return Robot.load(*robot_files())


@pytest.fixture(scope="session")
def carried(clip, robot):
    from rog_tools.robot.retarget import retarget

    return retarget(clip, robot)


def real_robot(variable, mapping=None):
    from rog_tools.robot.model import Robot

    if not os.environ.get(variable):
        pytest.skip(f"{variable} does not name that robot's MJCF file")
    return Robot.load(os.environ[variable], mapping)


@pytest.fixture
def g1():
    return real_robot("ROG_G1")


@pytest.fixture
def kuavo(tmp_path):
    manual = (Path(__file__).parents[2] / "docs/robots.md").read_text()
    (tmp_path / "kuavo.yaml").write_text(re.findall(r"```yaml\n(.*?)```", manual, re.S)[0])
    return real_robot("ROG_KUAVO", tmp_path / "kuavo.yaml")
