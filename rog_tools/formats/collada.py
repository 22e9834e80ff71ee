"""One skinned, animated mesh as COLLADA 1.4, in the subset that Gazebo's own loader reads."""

from collections.abc import Sequence
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, SubElement

import numpy as np
from numpy.typing import ArrayLike, NDArray


class Patch(NamedTuple):
    """Triangles of one material, in the bind pose."""

    vertices: NDArray[np.floating]  # (V, 3)
    normals: NDArray[np.floating]  # (V, 3)
    faces: NDArray[np.integer]  # (F, 3)
    bones: NDArray[np.integer]  # (V, 4)
    weights: NDArray[np.floating]  # (V, 4)
    color: Sequence[float]  # sRGB, 0 to 1
    uv: NDArray[np.floating] | None = None  # (V, 2)
    image: str = ""  # The name of a file beside the document.


class Bone(NamedTuple):
    name: str  # A valid XML name.
    parent: int  # An earlier bone, or -1 for the first.
    origin: NDArray[np.floating]  # (3,) in the bind pose, in which no bone is turned.
    poses: NDArray[np.floating]  # (T, 4, 4), relative to the parent.


def child(parent: Element, path: str, text: Any = None, **attributes: Any) -> Element:
    """Add nested elements, such as "a/b". The last gets the text and the attributes, and is returned."""
    for tag in path.split("/"):
        parent = SubElement(parent, tag)
    parent.attrib = {name: str(value) for name, value in attributes.items()}
    parent.text = text if text is None or isinstance(text, str) else numbers(text)
    return parent


def numbers(values: ArrayLike) -> str:
    flat = np.ravel(values)
    return " ".join(map(str, (flat.astype(float).round(6) + 0 if flat.dtype.kind == "f" else flat).tolist()))


def document(patches: Sequence[Patch], bones: Sequence[Bone], times: NDArray[np.floating]) -> Element:
    """Metres, Z up."""
    root = Element("COLLADA", xmlns="http://www.collada.org/2005/11/COLLADASchema", version="1.4.1")
    asset = child(root, "asset")
    child(asset, "contributor/authoring_tool", "rog_ros")
    for tag in "created", "modified":  # The schema requires them. A fixed date keeps the bytes repeatable.
        child(asset, tag, "1970-01-01T00:00:00Z")
    child(asset, "unit", name="meter", meter=1)
    child(asset, "up_axis", "Z_UP")
    _add_materials(root, patches)
    _add_geometry(child(root, "library_geometries/geometry", id="shape", name="shape"), patches)
    _add_skin(child(root, "library_controllers/controller", id="skin"), patches, bones)
    animations = child(root, "library_animations")
    for bone in bones:
        _add_animation(animations, bone, times)
    _add_scene(child(root, "library_visual_scenes/visual_scene", id="scene"), len(patches), bones)
    child(root, "scene/instance_visual_scene", url="#scene")
    return root


def _source(parent: Element, name: str, values: Any, *params: str, kind: str = "float") -> str:
    """Add an array with a row for each element, and give its address."""
    source, is_text = child(parent, "source", id=name), kind == "name"
    size = np.size(values)
    child(source, "Name_array" if is_text else "float_array", np.array(values), id=f"{name}-array", count=size)
    shape = {"count": len(values), "stride": size // len(values)}
    accessor = child(source, "technique_common/accessor", source=f"#{name}-array", **shape)
    for param in params:
        child(accessor, "param", name=param, type=kind)
    return f"#{name}"


def _add_materials(root: Element, patches: Sequence[Patch]) -> None:
    images = child(root, "library_images") if any(patch.image for patch in patches) else root
    effects, materials = child(root, "library_effects"), child(root, "library_materials")
    for number, patch in enumerate(patches):
        profile = child(child(effects, "effect", id=f"effect{number}"), "profile_COMMON")
        if patch.image:
            child(child(images, "image", id=f"image{number}"), "init_from", patch.image)
            surface = child(child(profile, "newparam", sid=f"surface{number}"), "surface", type="2D")
            child(surface, "init_from", f"image{number}")
            child(child(profile, "newparam", sid=f"sampler{number}"), "sampler2D/source", f"surface{number}")
        shading = child(child(profile, "technique", sid="common"), "lambert")
        child(shading, "ambient/color", [*patch.color, 1.0])
        if patch.image:
            child(shading, "diffuse/texture", texture=f"sampler{number}", texcoord="uv")
        else:
            child(shading, "diffuse/color", [*patch.color, 1.0])
        child(child(materials, "material", id=f"material{number}"), "instance_effect", url=f"#effect{number}")


def _add_geometry(geometry: Element, patches: Sequence[Patch]) -> None:
    mesh = child(geometry, "mesh")
    positions = _source(mesh, "positions", np.concatenate([patch.vertices for patch in patches]), *"XYZ")
    normals = _source(mesh, "normals", np.concatenate([patch.normals for patch in patches]), *"XYZ")
    uv = [np.zeros((len(patch.vertices), 2)) if patch.uv is None else patch.uv for patch in patches]
    inputs = {"VERTEX": "#vertices", "NORMAL": normals, "TEXCOORD": _source(mesh, "uv", np.concatenate(uv), *"ST")}
    child(child(mesh, "vertices", id="vertices"), "input", semantic="POSITION", source=positions)
    first = 0
    for number, patch in enumerate(patches):
        triangles = child(mesh, "triangles", material=f"material{number}", count=len(patch.faces))
        for offset, (semantic, source) in enumerate(inputs.items()):
            child(triangles, "input", semantic=semantic, source=source, offset=offset)
        child(triangles, "p", np.repeat(patch.faces + first, len(inputs)))
        first += len(patch.vertices)


def _add_skin(controller: Element, patches: Sequence[Patch], bones: Sequence[Bone]) -> None:
    skin = child(controller, "skin", source="#shape")
    child(skin, "bind_shape_matrix", np.eye(4))
    indices = np.concatenate([patch.bones for patch in patches])
    weights = np.concatenate([patch.weights for patch in patches])
    values, chosen = np.unique(weights[weights > 0], return_inverse=True)
    names = _source(skin, "bones", [bone.name for bone in bones], "JOINT", kind="name")
    binds = _source(skin, "binds", [_translation(-bone.origin) for bone in bones], "TRANSFORM", kind="float4x4")
    shares = _source(skin, "weights", values, "WEIGHT")
    joints = child(skin, "joints")
    child(joints, "input", semantic="JOINT", source=names)
    child(joints, "input", semantic="INV_BIND_MATRIX", source=binds)
    vertices = child(skin, "vertex_weights", count=len(weights))
    child(vertices, "input", semantic="JOINT", source=names, offset=0)
    child(vertices, "input", semantic="WEIGHT", source=shares, offset=1)
    child(vertices, "vcount", (weights > 0).sum(axis=1))
    child(vertices, "v", np.c_[indices[weights > 0], chosen])


def _add_animation(library: Element, bone: Bone, times: NDArray[np.floating]) -> None:
    animation = child(library, "animation", id=f"{bone.name}-motion")
    sources = {
        "INPUT": _source(animation, f"{bone.name}-times", times, "TIME"),
        "OUTPUT": _source(animation, f"{bone.name}-poses", bone.poses, "TRANSFORM", kind="float4x4"),
        "INTERPOLATION": _source(animation, f"{bone.name}-ways", ["LINEAR"] * len(times), "INTERPOLATION", kind="name"),
    }
    sampler = child(animation, "sampler", id=f"{bone.name}-sampler")
    for semantic, source in sources.items():
        child(sampler, "input", semantic=semantic, source=source)
    child(animation, "channel", source=f"#{bone.name}-sampler", target=f"{bone.name}/transform")


def _add_scene(scene: Element, materials: int, bones: Sequence[Bone]) -> None:
    nodes: list[Element] = []
    for name, parent, origin, _ in bones:
        nodes.append(child(nodes[parent] if nodes else scene, "node", id=name, name=name, sid=name, type="JOINT"))
        child(nodes[-1], "matrix", _translation(origin - bones[max(parent, 0)].origin * (parent >= 0)), sid="transform")
    instance = child(child(scene, "node", id="figure", name="figure"), "instance_controller", url="#skin")
    child(instance, "skeleton", f"#{bones[0].name}")
    bound = child(instance, "bind_material/technique_common")
    for number in range(materials):
        child(bound, "instance_material", symbol=f"material{number}", target=f"#material{number}")


def _translation(offset: NDArray[np.floating]) -> NDArray[np.float64]:
    matrix = np.eye(4)
    matrix[:3, 3] = offset
    return matrix
