from dataclasses import replace
from xml.etree import ElementTree

import collada
import numpy as np
import pytest
import torch
import trimesh
from PIL import Image

from benchmarks import gazebo
from rog_models import InputError
from rog_models.body.mannequin import mannequin
from rog_models.geometry.surface import Surface
from rog_tools.commands.outputs import check_outputs
from rog_tools.export import export


def with_second_object(clip):
    """Another object, which moves too and is far enough off to leave the person's bounding box."""
    other = replace(clip, object_position=clip.object_position + np.array((0.5, 2.5, 0.2)))
    return replace(clip, others=(other,))


def played(path, frame):
    """The skin's triangles in the world, by the rules of COLLADA and SDFormat, as pycollada reads the file."""
    actor = ElementTree.parse(path).find("actor")
    document = collada.Collada(str(path.parent / actor.findtext("skin/filename")))
    tracks = {each.id.removesuffix("-motion"): each.sourceById for each in document.animations}
    time = tracks["floor"]["floor-times"].data[frame, 0]
    waypoints = np.array([[each.findtext("time"), *each.findtext("pose").split()] for each in actor.iter("waypoint")])
    times, *axes = waypoints.astype(float).T
    poses = {}
    queue = [
        (
            document.scene.nodes[0],
            trimesh.transformations.translation_matrix([np.interp(time, times, x) for x in axes[:3]]),
        )
    ]
    for node, above in queue:
        poses[node.id] = above @ tracks[node.id][f"{node.id}-poses"].data.reshape(-1, 4, 4)[frame]
        queue += [(child, poses[node.id]) for child in node.children]
    skin = document.controllers[0]
    matrices = np.array([poses[name] @ skin.joint_matrices[name] for name in skin.weight_joints.data.ravel()])
    own = matrices[[joints[0] for joints in skin.joint_index]]
    vertices = np.einsum("vij,vj->vi", own[:, :3, :3], skin.geometry.primitives[0].vertex) + own[:, :3, 3]
    return vertices[:-6], document  # The last two triangles only span the motion.


def test_the_actor_is_the_person_and_every_object(clip, tmp_path):
    clip = with_second_object(clip.at_frames(np.arange(60, 110)))
    export(clip, tmp_path / "errand.sdf")
    for frame in 0, 31, -1:
        vertices, _ = played(tmp_path / "errand.sdf", frame)
        figure = mannequin(clip.rest_offsets).with_fingers()
        meshes = [(figure.posed(clip, [frame])[0], figure.faces)]
        meshes += [(each.object_to_world(each.object_vertices)[frame], each.object_faces) for each in clip.by_object()]
        distances = np.array([Surface(*mesh).distance(torch.from_numpy(vertices)).numpy() for mesh in meshes])
        assert distances.min(axis=0).max() < 0.001 and (distances.min(axis=1) < 0.001).all()


def test_an_objects_texture_goes_with_it(clip, tmp_path):
    mesh = trimesh.Trimesh(clip.object_vertices[:, [0, 2, 1]] * (1, 1, -1), clip.object_faces, process=False)
    mesh.visual = trimesh.visual.TextureVisuals(mesh.vertices[:, :2], image=Image.new("RGB", (4, 4), (9, 200, 9)))
    plain = clip.until(0)
    export(replace(plain, object_glb=mesh.export(file_type="glb")), tmp_path / "a.sdf")
    export(plain, tmp_path / "b.sdf")
    (textured, document), (bare, _) = played(tmp_path / "a.sdf", 0), played(tmp_path / "b.sdf", 0)
    np.testing.assert_allclose(textured, bare, atol=1e-4)
    assert Image.open(tmp_path / "a_files" / document.images[0].path).getpixel((0, 0)) == (9, 200, 9)


@pytest.mark.parametrize(("name", "actor"), [("a<b> & 'c'::d", "a_b_c_d"), ("world", "person"), ("__é__", "é")])
def test_a_files_name_stays_text(clip, tmp_path, name, actor):
    export(clip.until(0), tmp_path / f"{name}.sdf")
    found = ElementTree.parse(tmp_path / f"{name}.sdf").find("actor")
    assert found.get("name") == actor and (tmp_path / found.findtext("skin/filename")).is_file()


def test_nothing_is_written_over_an_input_or_half(clip, tmp_path):
    with pytest.raises(InputError, match="holds an input"):
        check_outputs([tmp_path / "a.sdf"], [tmp_path / "a_files/actor.dae"])
    with pytest.raises(InputError, match="plain name"):
        export(clip, tmp_path / "a\x01.sdf")
    (tmp_path / "b_files").touch()
    with pytest.raises(OSError):
        export(clip.until(0), tmp_path / "b.sdf")
    assert [path.name for path in tmp_path.iterdir()] == ["b_files"]


@pytest.mark.skipif(not gazebo.is_installed(), reason="gz and xvfb-run are not on the path")
def test_gazebos_cameras_and_lidar_see_the_clip(clip, tmp_path):
    part = with_second_object(clip.at_frames(np.arange(clip.frames // 4, clip.frames // 4 + 70)))
    seen = gazebo.sightings(part, tmp_path, rate=1.6, name="my errand & co.sdf")
    for kind in "depth_camera", "gpu_lidar":
        own = [each for each in seen if each.kind == kind]
        assert len(own) >= 4 and max(each.time for each in own) > part.duration + 0.2  # It stays as it ended.
        assert min(min(each.points) for each in own) >= 10 and max(each.unseen for each in own) < 0.01
        assert max(max(each.miss) for each in own) < gazebo.TOLERANCE < max(each.control for each in own)
