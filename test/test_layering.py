"""Which package may import which."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
ROS = {"rclpy", "std_msgs", "geometry_msgs", "shape_msgs", "visualization_msgs", "tf2_msgs"}


def imported(package):
    for file in (ROOT / package).rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import):
                yield from (alias.name.split(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module:
                yield node.module.split(".")[0]


@pytest.mark.parametrize(
    ("package", "forbidden"),
    [
        ("rog_models", {"rog_ros", "rog_tools", "training", *ROS}),
        ("training", {"rog_ros", *ROS}),
        ("rog_ros/mapping", ROS),
    ],
)
def test_imports_go_one_way(package, forbidden):
    names = set(imported(package))
    assert "numpy" in names and not names & forbidden


def test_all_but_the_nodes_can_be_imported_without_ros():
    script = f"""
import importlib, pkgutil, sys
sys.modules.update(dict.fromkeys({[*ROS, "rog_ros.msg"]}))
for name in "rog_models", "rog_tools", "training", "rog_ros.mapping":
    for module in pkgutil.walk_packages(importlib.import_module(name).__path__, name + "."):
        importlib.import_module(module.name)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
