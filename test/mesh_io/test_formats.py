"""Every format gives the same geometry, or a refusal that names the cause."""

import io
import os
import re
import subprocess
import sys
import zipfile

import numpy as np
import pytest
import trimesh
from trimesh.transformations import rotation_matrix, translation_matrix

from rog_models.errors import MeshError
from rog_models.geometry.reading import load_mesh
from rog_models.mesh_io import folder, threemf

from .samples import CHAIR, KINDS, TEXT_KINDS, Y_UP_KINDS, assert_same, exported


def changed_3mf(old, new, shape=CHAIR):
    source, target = zipfile.ZipFile(io.BytesIO(exported("3mf", shape))), io.BytesIO()
    with zipfile.ZipFile(target, "w") as archive:
        for entry in source.namelist():
            archive.writestr(entry, re.sub(old, new, source.read(entry)))
    return target.getvalue()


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


def test_trimesh_objects_are_z_up_and_left_unchanged():
    millimetres = CHAIR.copy().apply_scale(1000)
    millimetres.units = "millimeters"
    for source in CHAIR, trimesh.Scene(CHAIR), millimetres, trimesh.Scene(millimetres):
        assert_same(load_mesh(source))
    assert millimetres.extents[2] == pytest.approx(880)
    assert load_mesh(CHAIR).glb == b""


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
