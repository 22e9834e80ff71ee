import io
import json
import os
import re
import subprocess
import sys
import zipfile

import numpy as np
import pytest
import trimesh
from PIL import Image
from trimesh.transformations import rotation_matrix, translation_matrix

from rog_models.errors import MeshError
from rog_models.geometry.furniture import demo_object
from rog_models.geometry.reading import load_mesh
from rog_models.mesh_io import folder, materials, threemf

CHAIR = demo_object()
TO_Y_UP = rotation_matrix(-np.pi / 2, (1, 0, 0))
KINDS = ["obj", "stl", "stl_ascii", "ply", "ply_ascii", "off", "glb", "gltf", "dae", "3mf"]
Y_UP_KINDS = ["obj", "glb", "gltf", "dae"]
TEXT_KINDS = ["obj", "stl_ascii", "ply_ascii", "off", "gltf", "dae"]


def exported(kind, shape=CHAIR):
    """The shape as a file of this kind has it by default."""
    shape = shape.copy().apply_transform(TO_Y_UP if kind in Y_UP_KINDS else np.eye(4))
    if kind == "gltf":
        return shape.export(file_type="gltf", embed_buffers=True)["model.gltf"]
    if kind == "ply_ascii":
        return shape.export(file_type="ply", encoding="ascii")
    data = shape.apply_scale(1000 if kind == "3mf" else 1).export(file_type=kind)
    return data.encode() if isinstance(data, str) else data


def assert_same(mesh, shape=CHAIR, tolerance=1e-5):
    surface = trimesh.Trimesh(mesh.vertices, mesh.faces, process=False)
    np.testing.assert_allclose(surface.bounds, shape.bounds, atol=tolerance)
    np.testing.assert_allclose(surface.center_mass, shape.center_mass, atol=10 * tolerance)
    assert surface.volume == pytest.approx(shape.volume, rel=200 * tolerance)


def png():
    Image.new("RGB", (2, 2), (9, 99, 199)).save(data := io.BytesIO(), "png")
    return data.getvalue()


def changed_3mf(old, new, shape=CHAIR):
    source, target = zipfile.ZipFile(io.BytesIO(exported("3mf", shape))), io.BytesIO()
    with zipfile.ZipFile(target, "w") as archive:
        for entry in source.namelist():
            archive.writestr(entry, re.sub(old, new, source.read(entry)))
    return target.getvalue()


def scene_of(mesh):
    """The GLB's scene, turned to Z up."""
    return trimesh.load_scene(io.BytesIO(mesh.glb), file_type="glb").apply_transform(TO_Y_UP.T)


@pytest.mark.parametrize("kind", KINDS)
def test_every_format_gives_the_same_chair(load, kind):
    mesh = load(kind, exported(kind))
    assert_same(mesh)
    assert (mesh.units, mesh.up) == ("mm" if kind == "3mf" else "m", "y" if kind in Y_UP_KINDS else "z")


@pytest.mark.parametrize("kind", TEXT_KINDS)
@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.replace("\n", " \n\n  ").encode(),
        lambda text: text.replace(" ", "\t").encode() if text[0] != "{" else text.encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.rstrip().encode(),
    ],
)
def test_text_as_editors_save_it(load, kind, resave):
    assert load(kind, resave(exported(kind).decode())).digest == load(kind, exported(kind)).digest


@pytest.mark.parametrize("kind", KINDS)
def test_empty_cut_and_junk_files_are_refused(load, kind):
    data = exported(kind)
    with pytest.raises(MeshError, match="empty"):
        load(kind, b"")
    for share in 0.01, 0.1, 0.3, 0.5, 0.71, 0.9:
        with pytest.raises(MeshError, match=r"cut short|damaged"):
            load(kind, data[: int(share * len(data))])
    with pytest.raises(MeshError):
        load(kind, np.random.default_rng(0).bytes(2000))


@pytest.mark.parametrize("kind", KINDS)
def test_a_damaged_byte_gives_a_mesh_or_a_mesh_error(load, kind):
    rng, clean = np.random.default_rng(0), exported(kind, trimesh.creation.box((0.4, 0.5, 0.6)))
    for _ in range(25):
        data = bytearray(clean)
        data[rng.integers(len(data))] = rng.integers(256)
        try:
            assert np.isfinite(load(kind, bytes(data)).vertices).all()
        except MeshError as error:
            assert str(error)


@pytest.mark.parametrize(
    ("kind", "data", "cause"),
    [
        ("obj", b"v 0 0 0\nv 1 0 0\nv 0 1 1\n", "only points"),
        ("ply", trimesh.PointCloud(CHAIR.vertices).export(file_type="ply"), "only points"),
        ("obj", b"v 0 0 0\nv 1 0 nan\nv 0 1 1\nf 1 2 3\n", "not finite"),
        ("obj", b"v 0 0 0\nv 0,5 0 0\nv 0 1 1\nf 1 2 3\n", "decimal points"),
        ("obj", b"v 0 0 0\nv 1 0 0\nv 0 1 1\nf 0 1 2\n", "counts from 1"),
        ("stl", b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n", "git lfs pull"),
        ("fbx", b"Kaydara", "not one of obj, stl"),
    ],
)
def test_unusable_files_name_the_cause(load, kind, data, cause):
    with pytest.raises(MeshError, match=cause):
        load(kind, data)


def test_what_is_not_a_file_is_refused(tmp_path):
    os.mkfifo(tmp_path / "pipe.stl")
    for source, cause in (tmp_path / "gone.obj", "No such file"), (tmp_path / "pipe.stl", "regular"), (3, "int"):
        with pytest.raises(MeshError, match=cause):
            load_mesh(source)


@pytest.mark.parametrize("kind", ["stl", "3mf"])
def test_the_size_limit_counts_unpacked_bytes(load, monkeypatch, kind):
    data = exported(kind)
    monkeypatch.setattr(folder if kind == "stl" else threemf, "MAX_FILE_BYTES", len(data) - (kind == "stl"))
    with pytest.raises(MeshError, match="bytes and the limit"):
        load(kind, data)


def test_a_binary_stl_may_start_with_solid_and_be_padded(load):
    assert_same(load("stl", b"solid" + exported("stl")[5:] + b"\0\0"))


def test_obj_with_quads_comments_and_relative_indices_in_each_part(load):
    quads = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]
    boxes = [trimesh.creation.box((0.3, 0.3, 0.3)).apply_translation((x, 0, 0)) for x in (0, 0.5)]
    lines = ["# no mtllib here"]
    for box in boxes:
        lines += ["o part", *(f"v {x} {y} \\\n{z} # corner" for x, y, z in box.vertices), "vn 0 0 1"]
        lines += ["f " + " ".join(f"{corner - 8}//-1" for corner in quad) for quad in quads]
    assert_same(load("obj", "\n".join(lines).encode(), up="z"), trimesh.util.concatenate(boxes))


def test_collada_states_its_units_and_axis_and_options_override_them(load):
    inches = CHAIR.copy().apply_scale(1 / 0.0254).export(file_type="dae")
    data = re.sub(rb"<up_axis>.*</up_axis>", b'<unit name="inch" meter="0.0254"/><up_axis>Z_UP</up_axis>', inches)
    mesh = load("dae", data)
    assert_same(mesh)
    assert (mesh.units, mesh.up) == ("in", "z")
    assert load("dae", data, units="cm").size[2] == pytest.approx(0.88 / 2.54)
    assert_same(load("dae", exported("dae").replace(b"Y_UP", b"X_UP"), up="y"))


def test_a_damaged_collada_part_is_not_dropped(load):
    data = trimesh.exchange.dae.export_collada([CHAIR, trimesh.creation.box((0.2, 0.2, 0.2))])
    with pytest.raises(MeshError, match="parts is damaged"):
        load("dae", re.sub(rb"<p>\d+", b"<p>99999", data, count=1))


@pytest.mark.parametrize(("unit", "name", "height"), [(b'unit="centimeter"', "cm", 0.88), (b"", "mm", 0.088)])
def test_3mf_states_its_units(load, unit, name, height):
    mesh = load("3mf", changed_3mf(b'unit="millimeter"', unit, CHAIR.copy().apply_scale(0.1)))
    assert (mesh.units, mesh.size[2]) == (name, pytest.approx(height))


def test_nested_and_mirrored_instances_are_all_placed_and_keep_their_colours(load):
    leg = trimesh.creation.box((0.1, 0.4, 0.1))
    leg.visual.vertex_colors = (200, 0, 0, 255)
    parent = translation_matrix((5, 0.2, 0)) @ rotation_matrix(0.3, (0, 1, 0)) @ np.diag([2, 1, 1, 1])
    children = [translation_matrix((0.2, 0, 0)), translation_matrix((-0.2, 0, 0.1)) @ np.diag([-1, 1, 1, 1])]
    scene = trimesh.Scene()
    scene.geometry["leg"] = leg
    scene.graph.update("parent", matrix=parent)
    for number, child in enumerate(children):
        scene.graph.update(f"leg{number}", "parent", matrix=child, geometry="leg")
    mesh = load("glb", scene.export(file_type="glb"))
    assert_same(mesh, trimesh.util.concatenate([leg.copy().apply_transform(TO_Y_UP.T @ parent @ m) for m in children]))
    assert_same(mesh, scene_of(mesh).to_mesh())
    assert (scene_of(mesh).to_mesh().visual.vertex_colors == (200, 0, 0, 255)).all()


def test_draco(load):
    data = trimesh.exchange.gltf.export_glb(CHAIR.copy().apply_transform(TO_Y_UP), extension_draco=True)
    assert b"KHR_draco_mesh_compression" in data
    assert_same(load("glb", data), tolerance=2e-4)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda tree: tree.update(extensionsUsed=["EXT_meshopt_compression"]), "meshopt"),
        (lambda tree: tree.update(extensionsUsed=["EXT_mesh_gpu_instancing"]), "GPU instancing"),
        (lambda tree: tree["meshes"][0]["primitives"][0].update(mode=6), "triangle fans"),
        (lambda tree: [accessor.update(normalized=True) for accessor in tree["accessors"]], "quantization"),
        (lambda tree: [accessor.update(sparse={}) for accessor in tree["accessors"]], "sparse"),
    ],
)
def test_gltf_that_would_be_misread_is_refused(load, change, cause):
    tree = json.loads(exported("gltf"))
    change(tree)
    with pytest.raises(MeshError, match=cause):
        load("gltf", json.dumps(tree).encode())


def test_a_gltf_buffer_is_found_only_inside_the_folder(tmp_path):
    files = CHAIR.copy().apply_transform(TO_Y_UP).export(file_type="gltf", merge_buffers=True)
    inside, outside = tmp_path / "model", tmp_path / "outside.bin"
    (inside / "my data").mkdir(parents=True)
    for path in outside, inside / "my data" / "chair.bin":
        path.write_bytes(files["gltf_buffer.bin"])
    (inside / "link.bin").symlink_to(outside)

    def load(uri):
        (inside / "chair.gltf").write_bytes(files["model.gltf"].replace(b"gltf_buffer.bin", uri.encode()))
        return load_mesh(inside / "chair.gltf")

    assert_same(load("my%20data/chair.bin"))
    for uri in "../outside.bin", "%2E%2E/outside.bin", str(outside), outside.as_uri(), "link.bin":
        with pytest.raises(MeshError, match="not in its folder"):
            load(uri)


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


def test_trimesh_objects_are_z_up_and_left_unchanged():
    millimetres = CHAIR.copy().apply_scale(1000)
    millimetres.units = "millimeters"
    for source in CHAIR, trimesh.Scene(CHAIR), millimetres, trimesh.Scene(millimetres):
        assert_same(load_mesh(source))
    assert millimetres.extents[2] == pytest.approx(880)
    assert load_mesh(CHAIR).glb == b""


def test_a_coloured_primitive_keeps_its_colour():
    box = trimesh.primitives.Box(extents=(300, 400, 500))
    box.visual.vertex_colors = (200, 0, 0, 255)
    mesh = load_mesh(box, units="mm")
    assert_same(mesh, scene_of(mesh).to_mesh())
    assert (scene_of(mesh).to_mesh().visual.vertex_colors == (200, 0, 0, 255)).all()


@pytest.mark.parametrize("kind", ["ply", "ply_ascii"])
def test_a_ply_comment_may_be_in_a_windows_code_page(load, kind):
    assert_same(load(kind, exported(kind).replace(b"\ncomment ", "\ncomment Bürostuhl für Gäste ".encode("cp1252"))))


def test_an_object_mesh_passes_through_but_cannot_be_read_anew():
    mesh = load_mesh(CHAIR)
    assert load_mesh(mesh, units="metres", up=(0, 0, 2)) is mesh
    with pytest.raises(MeshError, match="already read"):
        load_mesh(mesh, up="y")


def test_trimesh_is_imported_only_to_read():
    code = "import sys, rog_models.geometry.reading; print('trimesh' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


@pytest.mark.parametrize("count", [0, 1, len(CHAIR.faces) - 1])
def test_a_binary_stl_that_counts_too_few_triangles_is_read_whole(load, count):
    data = exported("stl")[:80] + count.to_bytes(4, "little") + exported("stl")[84:]
    assert_same(load("stl", data))
    assert_same(load("stl", exported("stl") + bytes(100)))
    with pytest.raises(MeshError, match="follow the triangles"):
        load("stl", data + b"\n")


@pytest.mark.parametrize("kind", ["ply", "ply_ascii", "off"])
def test_a_header_that_counts_too_few_faces_is_refused(load, kind):
    with pytest.raises(MeshError, match="damaged"):
        load(kind, re.sub(rb" 108\b", b" 100", exported(kind), count=1))


def test_an_ascii_stl_that_lacks_a_vertex_is_refused(load):
    with pytest.raises(MeshError, match="three vertices"):
        load("stl", re.sub(rb"vertex .*\n", b"", exported("stl_ascii"), count=3))


@pytest.mark.parametrize("kind", ["obj", "off", "stl_ascii"])
def test_survey_coordinates_in_text_lose_no_detail(load, kind):
    far = CHAIR.copy().apply_translation((431_000.123, 5_412_000.456, 210))
    mesh = load(kind, exported(kind, far))
    np.testing.assert_allclose(mesh.anchor + np.array(mesh.shift), (431_000.123, 5_412_000.456, 210), atol=1e-5, rtol=0)
    np.testing.assert_allclose(mesh.size, CHAIR.extents, atol=1e-5)


def test_a_3mf_component_is_placed_and_a_missing_one_is_refused(load):
    def assembly(inner):
        moved = b'transform="0 1 0 -1 0 0 0 0 1 2000 0 0"'
        added = b'<object id="9"><components><component objectid="%b" %b/></components></object>' % (inner, moved)
        return changed_3mf(rb"(?s)</resources>.*</build>", added + b'</resources><build><item objectid="9"/></build>')

    T = translation_matrix((2, 0, 0)) @ rotation_matrix(np.pi / 2, (0, 0, 1))
    assert_same(load("3mf", assembly(b"1")), CHAIR.copy().apply_transform(T))
    for inner, cause in (b"7", "lacks"), (b"9", "contains itself"):
        with pytest.raises(MeshError, match=cause):
            load("3mf", assembly(inner))


@pytest.mark.parametrize(
    "nodes",
    [
        [{"camera": 0, "children": [1], "translation": [2, 0, 0]}, {"mesh": 0}],
        [{"camera": 0, "mesh": 0, "translation": [2, 0, 0]}],
        [{"name": "world", "children": [1]}, {"name": "world", "mesh": 0, "translation": [2, 0, 0]}],
    ],
)
def test_gltf_cameras_and_names_hide_nothing(load, nodes):
    camera = {"type": "perspective", "perspective": {"yfov": 1, "znear": 0.1, "aspectRatio": 1}}
    tree = json.loads(exported("gltf")) | {"nodes": nodes, "scenes": [{"nodes": [0]}], "cameras": [camera]}
    assert_same(load("gltf", json.dumps(tree)), CHAIR.copy().apply_translation((2, 0, 0)))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda tree: tree.update(nodes=[{"mesh": 0, "children": [0]}]), "contains itself"),
        (lambda tree: tree.update(nodes=[{"children": [0] * 1000}]), "nodes or more"),
        (lambda tree: [accessor.update(count=10**10) for accessor in tree["accessors"]], "triangles and the limit"),
        (lambda tree: [accessor.pop("bufferView") for accessor in tree["accessors"]], "parts is damaged"),
    ],
)
def test_gltf_that_would_not_end_or_has_no_data_is_refused(load, change, cause):
    tree = json.loads(exported("gltf")) | {"scenes": [{"nodes": [0]}]}
    change(tree)
    with pytest.raises(MeshError, match=cause):
        load("gltf", json.dumps(tree))


def test_damaged_draco_is_refused(load):
    data = trimesh.exchange.gltf.export_glb(CHAIR, extension_draco=True)
    with pytest.raises(MeshError, match="Draco"):
        load("glb", data.replace(b"DRACO", b"DRACU"))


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
