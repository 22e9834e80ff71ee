"""The library's real refusals, as the page words them."""

import re

import pytest
import trimesh
from viser import UploadedFile

from rog_models import InputError
from rog_tools.viewer.objects import ObjectSource
from rog_tools.viewer.wording import in_page_names

PYTHON_NAMES = re.compile(r"\w_at\b|\bvia\b|\boption\b|\w=|[a-z]Error|upload\.|/tmp")


@pytest.mark.parametrize(
    ("command", "options", "expected"),
    [
        ("lift it", {"person_at": (0, 0)}, "Person is"),
        ("lift it", {"object_at": (900, 900)}, "Object is"),
        ("lift it", {"goal": (900, 900)}, "Goal is"),
        ("lift it", {"via": [(900, 900)]}, "Waypoint is"),
        ("lift it", {"seed": 2**63}, "Seed must"),
        ("lift it", {"mass": 0}, "Mass is"),
        ("lift it", {"mass": 300}, "Mass under Options"),
        ("lift it", {"height": 3}, "Person's height is"),
        ("push it", {"goal": (0, 0)}, "Goal"),
        ("lift it slowly", {}, '"slowly"'),
        ("carry it two metres", {}, "Goal under Places"),
        ("carry it around the table", {}, "under Places"),
    ],
)
def test_a_refused_request_names_the_pages_fields(rog, chair, command, options, expected):
    with pytest.raises(InputError) as refusal:
        rog.generate(chair, command, **options)
    message = in_page_names(str(refusal.value))
    assert expected in message and not PYTHON_NAMES.search(message)


def stl(mesh):
    return mesh.export(file_type="stl")


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.gltf", b"{not JSON", "the file"),
        ("a.glb", b"glTF junk", "the file"),
        ("a.stl", stl(trimesh.creation.box((400, 500, 450))), "Units mm"),
        ("a.stl", stl(trimesh.creation.box((4e5, 5e5, 4e5))), "Units"),
        ("a.stl", stl(trimesh.creation.cone(0.2, 0.8).apply_scale((1, 1, -1))), "Up axis"),
    ],
    ids=["json", "glb", "millimetres", "no units fit", "on its tip"],
)
def test_a_refused_mesh_names_the_pages_fields(name, content, expected):
    with pytest.raises(InputError) as refusal:
        _ = ObjectSource.demo().followed_by(UploadedFile(name, content)).mesh
    message = in_page_names(str(refusal.value))
    assert expected in message and not PYTHON_NAMES.search(message)


def test_the_users_own_words_are_left_alone():
    message = r'Cannot honour "via the \"person_at\" door": give waypoints to go via instead.'
    assert in_page_names(message) == r'Cannot honour "via the \"person_at\" door": tick Waypoint under Places.'
