import io

import numpy as np
import pytest
import trimesh
from PIL import Image

from rog_models.errors import MeshError
from rog_models.geometry.furniture import block
from rog_models.geometry.reading import load_mesh
from rog_models.mesh_io.formats import read_file

BOX = block((0.4, 0.4, 0.4))
CORNER = '<input semantic="VERTEX" source="#v" offset="0"/>'
PLAIN = '<instance_geometry url="#g"/>'
BOUND = (
    '<instance_geometry url="#g"><bind_material><technique_common><instance_material symbol="s" target="#m"/>'
    "</technique_common></bind_material></instance_geometry>"
)


def words(numbers):
    return " ".join(map(str, np.ravel(numbers)))


def source(name, values, stride, kind="float"):
    return (
        f'<source id="{name}"><{kind}_array id="{name}a">{words(values)}</{kind}_array>'
        f'<technique_common><accessor source="#{name}a" stride="{stride}"/></technique_common></source>'
    )


TRIANGLES = f'<triangles count="12" material="s">{CORNER}<p>{words(BOX.faces)}</p></triangles>'


def dae(top=PLAIN, libraries="", surfaces=TRIANGLES, points=BOX.vertices, lift="<translate>0 0 0.4</translate>"):
    """A box, and a second node 0.4 m above it."""
    return f"""<COLLADA xmlns="http://www.collada.org/2005/11/COLLADASchema" version="1.4.1">
    <asset><contributor><author/></contributor><created/><unit meter="1"/><up_axis>Z_UP</up_axis></asset>{libraries}
    <library_geometries><geometry id="g"><mesh>{source("p", points, 3)}{source("t", points[:, :2], 2)}
    <vertices id="v"><input semantic="POSITION" source="#p"/><input semantic="TEXCOORD" source="#t"/></vertices>
    {surfaces}</mesh></geometry></library_geometries>
    <library_visual_scenes><visual_scene id="s"><node id="bottom">{PLAIN}</node>
    <node id="top">{lift}<node sid="joint"/>{top}</node></visual_scene></library_visual_scenes>
    <scene><instance_visual_scene url="#s"/></scene></COLLADA>"""


def material(diffuse, image=""):
    return f"""<library_images><image id="i"><init_from>{image}</init_from></image></library_images>
    <library_effects><effect id="e"><profile_COMMON>
    <newparam sid="surface"><surface type="2D"><init_from>i</init_from></surface></newparam>
    <newparam sid="sampler"><sampler2D><source>surface</source></sampler2D></newparam>
    <technique sid="c"><phong><diffuse>{diffuse}</diffuse><shininess><float/></shininess></phong></technique>
    </profile_COMMON></effect></library_effects>
    <library_materials><material id="m"><instance_effect url="#e"/></material></library_materials>"""


def skin(bind_shape_height, inverse_bind_height):
    lifted = trimesh.transformations.translation_matrix
    return f"""<library_controllers><controller id="c"><skin source="#g">
    <bind_shape_matrix>{words(lifted((0, 0, bind_shape_height)))}</bind_shape_matrix>
    {source("j", ["joint"], 1, "Name")}{source("b", lifted((0, 0, inverse_bind_height)), 16)}
    <joints><input semantic="JOINT" source="#j"/><input semantic="INV_BIND_MATRIX" source="#b"/></joints>
    </skin></controller></library_controllers>"""


def materials_of(mesh):
    parts = trimesh.load_scene(io.BytesIO(mesh.glb), file_type="glb").geometry.values()
    return [part.visual.material for part in parts if part.visual.kind == "texture"]


TEXTURE = '<texture texture="sampler"/>'
SKINNED = '<instance_controller url="#c"/>'
WHOLE = {
    "plain": dae(),
    "undefined material": dae(BOUND),
    "undefined effect": dae(BOUND, material("").replace("#e", "#gone")),
    "undeclared image": dae(BOUND, material('<texture texture="gone"/>')),
    "empty image": dae(BOUND, material(TEXTURE)),
    "empty colour": dae(BOUND, material("<color/>")),
    "odd colour": dae(BOUND, material("<color>red 7 -1</color>")),
    "skin": dae(SKINNED, skin(0, 0)),
    "skin bound in place": dae(SKINNED, skin(0.4, -0.4)),
    "library node": dae('<instance_node url="#n"/>', f'<library_nodes><node id="n">{PLAIN}</node></library_nodes>'),
    "undefined camera": dae(f'<instance_camera url="#gone"/><node><lookat>1 2 3</lookat></node>{PLAIN}'),
    "decimal comma": dae(lift="<translate>0 0 0,4</translate>"),
    "decimal comma in the unit": dae(points=BOX.vertices * 2, lift="<translate>0 0 .8</translate>").replace(
        'meter="1"', 'meter="0,5"'
    ),
    "transforms in order": dae(lift="<scale/><rotate>1 0 0 180</rotate><translate>0 0 -0.8</translate>"),
    "lines and empty lists": dae(
        surfaces=f'<lines count="1">{CORNER}<p>0 7</p></lines><polylist count="0">{CORNER}<p/></polylist>{TRIANGLES}'
    ),
}


@pytest.mark.parametrize("case", WHOLE)
def test_both_boxes_are_read(load, case):
    mesh = load("dae", WHOLE[case])
    np.testing.assert_allclose([mesh.anchor, mesh.size], [(0, 0, 0), (0.4, 0.4, 0.8)], atol=1e-6)


REFUSED = {
    "names the geometry 'gone'": dae('<instance_geometry url="#gone"/>'),
    "names the node 'other.dae#n'": dae('<instance_node url="other.dae#n"/>'),
    "contains itself": dae('<instance_node url="#top"/>'),
    "'O.4' in place of a number": dae(lift="<translate>0 0 O.4</translate>"),
    "<skew>": dae(lift="<skew>45 0 1 0 1 0 0</skew>"),
    "12 of 13 polygons": dae().replace('count="12"', 'count="13"'),
    "<unit>": dae().replace('meter="1"', 'meter="-1"'),
    "entities": '<!DOCTYPE COLLADA [<!ENTITY lift "0.4">]>' + dae(lift="<translate>0 0 &lift;</translate>"),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_part_that_cannot_be_placed_is_refused(load, cause):
    with pytest.raises(MeshError, match=cause):
        load("dae", REFUSED[cause])


@pytest.mark.parametrize(
    ("tag", "lists", "area"),
    [
        ("polygons", "<p>4 5 6 7</p><ph><p>0 1 2 3</p><h>4 5 6 7</h></ph><p>4 5 6</p>", 1 + 8 + 0.5),
        ("polylist", "<vcount>3 6</vcount><p>4 5 6 2 6 4 3 0 1</p>", 0.5 + 6),
        ("tristrips", "<p>0 1 3 2</p><p>4 5 7</p>", 9 + 0.5),
        ("trifans", "<p>0 1 2 3</p><p>4 5 6 7</p>", 9 + 1),
    ],
)
def test_each_kind_of_polygon_list(tmp_path, tag, lists, area):
    square = np.array([(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)])
    points = np.vstack([3 * square, square + np.array([1, 1, 0])])
    (tmp_path / "a.dae").write_text(dae(surfaces=f"<{tag}>{CORNER}{lists}</{tag}>", points=points))
    bottom, top = read_file(tmp_path / "a.dae")[0].parts
    assert (bottom.node.name, top.node.name, bottom.mesh is top.mesh) == ("bottom", "top", True)
    assert bottom.mesh.area == pytest.approx(area)
    assert (bottom.mesh.triangles_cross[:, 2] >= 0).all()


def test_a_colour_reaches_the_glb(load):
    (found,) = materials_of(load("dae", dae(BOUND, material("<color>1 0,2 0</color>"))))
    assert found.baseColorFactor.tolist() == [255, 51, 0, 255]


@pytest.mark.parametrize(
    ("name", "marker", "is_found"),
    [
        ("../materials/textures/my%20wood.png", "model.config", True),
        ("model://crate/materials/textures/my wood.png", "model.sdf", True),
        ("my wood.png", "model.config", True),
        ("../materials/textures/my wood.png", "README", False),
        ("../../outside.png", "model.config", False),
        ("model://crate/../outside.png", "model.config", False),
    ],
)
def test_the_root_of_a_gazebo_model_is_its_folder(tmp_path, name, marker, is_found):
    for folder in "meshes", "materials/textures":
        (tmp_path / "crate" / folder).mkdir(parents=True)
    (tmp_path / "crate" / marker).touch()
    for path in "crate/materials/textures/my wood.png", "outside.png":
        Image.new("RGB", (2, 2), (9, 99, 199)).save(tmp_path / path)
    (tmp_path / "crate/meshes/crate.dae").write_text(dae(BOUND, material(TEXTURE, name)))
    (found,) = materials_of(load_mesh(tmp_path / "crate/meshes/crate.dae"))
    assert (found.baseColorTexture is not None) == is_found
