"""Colours, materials and textures reach the GLB."""

import io

import numpy as np
import pytest
import trimesh
from PIL import Image

from rog_models.geometry.reading import load_mesh
from rog_models.mesh_io import materials

from .samples import CHAIR, assert_same, exported, scene_of


def png():
    Image.new("RGB", (2, 2), (9, 99, 199)).save(data := io.BytesIO(), "png")
    return data.getvalue()


@pytest.mark.parametrize(
    ("texture", "is_found"),
    [
        ("wood.png", True),
        (r"C:\art\wood.png", True),
        ("-s 1 1 1 -clamp on wood.png", True),
        ("gone.png", False),
        ("cut.png", False),
        ("../out.png", False),
    ],
)
def test_obj_textures_reach_the_glb_if_they_are_in_the_folder(tmp_path, texture, is_found):
    (model := tmp_path / "model").mkdir()
    (model / "cut.png").write_bytes(png()[:-30])
    for path in model / "wood.png", tmp_path / "out.png":
        Image.new("RGB", (2, 2), (9, 99, 199)).save(path)
    (model / "my chair.mtl").write_text(f"newmtl Material #25\nKd 1 1 1\nmap_Kd {texture}\n")
    lines = ["mtllib my chair.mtl", "usemtl Material #25", "vt 0.5 0.5"]
    lines += [f"v {x} {y} {z}" for x, y, z in CHAIR.vertices * 100]
    lines += [f"f {a}/1 {b}/1 {c}/1" for a, b, c in CHAIR.faces + 1]
    (model / "chair.obj").write_text("\n".join(lines))
    mesh = load_mesh(model / "chair.obj", units="cm", up="z")
    assert_same(mesh)
    assert_same(mesh, scene_of(mesh).to_mesh())
    (part,) = scene_of(mesh).geometry.values()
    image = part.visual.material.baseColorTexture
    assert (image is not None and image.getpixel((0, 0))[:3] == (9, 99, 199)) == is_found


def test_a_coloured_primitive_keeps_its_colour():
    box = trimesh.primitives.Box(extents=(300, 400, 500))
    box.visual.vertex_colors = (200, 0, 0, 255)
    mesh = load_mesh(box, units="mm")
    assert_same(mesh, scene_of(mesh).to_mesh())
    assert (scene_of(mesh).to_mesh().visual.vertex_colors == (200, 0, 0, 255)).all()


@pytest.mark.parametrize("kind", ["ply", "ply_ascii", "obj"])
def test_vertex_colours_reach_the_glb(load, kind):
    painted = CHAIR.copy()
    painted.visual.vertex_colors = np.where(painted.vertices[:, 2:] > 0.5, (200, 0, 0, 255), (0, 0, 51, 255))
    shown = scene_of(load(kind, exported(kind, painted))).to_mesh()
    np.testing.assert_array_equal(shown.visual.vertex_colors[:, 0], np.where(shown.vertices[:, 2] > 0.5, 200, 0))


def test_a_ply_texture_reaches_the_glb_unless_it_has_too_many_pixels(load, tmp_path, monkeypatch):
    (tmp_path / "wood.png").write_bytes(png())
    textured = CHAIR.copy()
    textured.visual = trimesh.visual.TextureVisuals(CHAIR.vertices[:, 1:])
    data = exported("ply", textured).replace(b"\ncomment ", b"\ncomment TextureFile wood.png\ncomment ")
    (part,) = scene_of(load("ply", data)).dump()
    assert part.visual.material.baseColorTexture.getpixel((0, 0)) == (9, 99, 199)
    np.testing.assert_allclose(part.visual.uv, part.vertices[:, 1:], atol=1e-6)
    monkeypatch.setattr(materials, "MAX_TEXTURE_PIXELS", 3)
    assert scene_of(load("ply", data)).dump()[0].visual.material.baseColorTexture is None


def test_obj_faces_keep_their_own_materials_from_several_libraries(load, tmp_path):
    (tmp_path / "a.mtl").write_text("newmtl red\nKd 1 0 0\n")
    (tmp_path / "b.mtl").write_text("newmtl blue\nKd 0 0 1\n")
    lines = ["mtllib a.mtl", "mtllib b.mtl", "vn -1.#IND00 0 0", *(f"v {x} {y} {z}" for x, y, z in CHAIR.vertices)]
    for number, (a, b, c) in enumerate(CHAIR.faces + 1):
        lines += [f"usemtl {('red', 'blue', 'blue', 'undefined')[number % 4]}", f"f {a}//1 {b} {c}/", f"f {a} {b}"]
    mesh = load("obj", "\n".join(lines) + "\n", up="z")
    assert_same(mesh)
    parts = [part for part in scene_of(mesh).dump() if part.visual.kind == "texture"]
    assert {tuple(part.visual.material.baseColorFactor[:3]): len(part.faces) for part in parts} == {
        (255, 0, 0): 27,
        (0, 0, 255): 54,
    }
