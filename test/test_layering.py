"""Which package may import which."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
ROS = {"rclpy", "std_msgs", "geometry_msgs", "shape_msgs", "visualization_msgs", "tf2_msgs"}
CORE = ROOT / "rog_models"
STAGES = {"language", "planning", "diffusion", "solve", "quality", "gate"}  # None of these imports another.
LAYERS = [
    {"errors", "files", "jit", "kernels", "runtime", "graphs", "attention", "progress", "config", "steps", "skills"}
    | {"datafile"},
    {"mesh_io"},
    {"geometry", "signals", "body", "interaction", "timeline"},
    {"motion", "contacts", "world", "segment", "prepared", "setting", "options", "request", "shares", "grasp", "load"},
    STAGES,
    {"pipeline"},
    {"synthesizer"},
]


def imported(package):
    path = ROOT / package
    for file in [path] if path.is_file() else path.rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module:
                yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize(
    ("package", "forbidden"),
    [
        ("rog_models", {"rog_ros", "rog_tools", "training", *ROS}),
        ("training", {"rog_ros", *ROS}),
        ("rog_ros/mapping", ROS),
    ],
)
def test_imports_go_one_way(package, forbidden):
    names = {name.split(".")[0] for name in imported(package)}
    assert "numpy" in names and not names & forbidden


@pytest.mark.parametrize("layer", range(len(LAYERS)))
def test_the_core_imports_only_from_its_own_layer_and_those_below(layer):
    for name in LAYERS[layer]:
        allowed = {name}.union(*LAYERS[: layer + (LAYERS[layer] != STAGES)])
        for file in CORE.glob(f"{name}/*.py") if (CORE / name).is_dir() else [CORE / f"{name}.py"]:
            used = {each.split(".")[1] for each in imported(file) if each.startswith("rog_models.")}
            # `refit` is a public entry point, which measures and gates its result as the pipeline does.
            assert used <= allowed | ({"quality", "gate"} if file.stem == "refit" else set()), file


def test_every_part_of_the_core_has_a_layer():
    parts = {path.relative_to(CORE).parts[0].removesuffix(".py") for path in CORE.rglob("*.py")}
    assert parts - {"__init__"} == set().union(*LAYERS)


def test_all_but_the_nodes_can_be_imported_without_ros():
    script = f"""
import importlib, pkgutil, sys
sys.modules.update(dict.fromkeys({[*ROS, "rog_ros.msg"]}))
for name in "rog_models", "rog_tools", "training", "rog_ros.mapping":
    for module in pkgutil.walk_packages(importlib.import_module(name).__path__, name + "."):
        importlib.import_module(module.name)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
