"""COLLADA (DAE) 1.4 and 1.5. A fault in the geometry is refused, and one in a material costs only the appearance."""

from collections.abc import Callable
from functools import cache, reduce
from typing import Any
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray
from trimesh import Trimesh
from trimesh.transformations import rotation_matrix, translation_matrix

from rog_models.errors import MeshError
from rog_models.mesh_io.collada_materials import Element, Materials, decimals
from rog_models.mesh_io.folder import Folder
from rog_models.mesh_io.limits import MAX_PARTS, check_limit, check_triangle_count
from rog_models.mesh_io.polygons import Attribute, Indices, check_clipping_work, clip_ears, polygon_mesh, ranges
from rog_models.mesh_io.scene import MeshScene, Part, Transform, check_indices, walk
from rog_models.mesh_io.text import parse_xml

_TRANSFORMS: dict[str, Callable[[NDArray[np.float64]], Transform]] = {
    "matrix": lambda values: np.vstack([values.reshape(4, 4)[:3], (0, 0, 0, 1)]),
    "translate": lambda values: translation_matrix(values.reshape(3)),
    "rotate": lambda values: rotation_matrix(np.radians(values[3]), values[:3]) if values[:3].any() else np.eye(4),
    "scale": lambda values: np.diag([*values.reshape(3), 1]),
}
_SURFACES = ("triangles", "polylist", "polygons", "trifans", "tristrips")
_INSTANCES = ("instance_geometry", "instance_controller")
_APPEARANCE = {"NORMAL": ("normals", 3), "COLOR": ("colors", 3), "TEXCOORD": ("uv", 2)}  # And how many numbers.


def read_collada(data: bytes, folder: Folder) -> MeshScene:
    root = parse_xml(data)
    for element in root.iter("*"):
        element.tag = element.tag.rpartition("}")[2]
    unit = root.find("asset/unit[@meter]")
    scale = decimals("" if unit is None else unit.get("meter"))
    axis = (root.findtext("asset/up_axis") or "").strip().lower().removesuffix("_up")
    if axis not in ("", "x", "y", "z") or not all(0 < value < np.inf for value in scale):
        raise MeshError("it is damaged: its <unit> or <up_axis> is not valid. Export it again.")
    return MeshScene(_Document(root, folder).parts(), str(scale[0]) if len(scale) else None, axis or None)


class _Document:
    def __init__(self, root: Element, folder: Folder) -> None:
        self._root = root
        self._by_id = {(each.tag, each.get("id")): each for each in reversed(root.findall(".//*[@id]"))}
        self._materials = Materials(self._by_id, folder)
        self._triangles = 0
        # Instances share these.
        self._source, self._mesh, self._local = cache(self._read_source), cache(self._read_mesh), cache(_node_transform)

    def parts(self) -> list[Part]:
        chosen = self._root.find("scene/instance_visual_scene")
        scene = self._root.find(".//visual_scene") if chosen is None else self._find(chosen.get("url"), "visual_scene")
        nodes = list(walk([] if scene is None else [scene], cache(self._children), self._local, _node_name))
        joints = {node.get(key): T for key in ("name", "id", "sid") for node, T, _ in nodes if node.tag == "node"}
        surfaces = cache(lambda geometry: [each for mesh in geometry.iter("mesh") for each in mesh.iter(*_SURFACES)])
        check_limit(sum(node.tag in _INSTANCES for node, *_ in nodes), MAX_PARTS, "parts")
        parts = []
        for instance, T_file_node, placed in nodes:
            if instance.tag in _INSTANCES:
                geometry, T_file_part = self._geometry(instance, T_file_node, joints)
                bound = {each.get("symbol"): each.get("target") for each in instance.iter("instance_material")}
                for surface in surfaces(geometry):
                    mesh = self._mesh(surface, bound.get(surface.get("material")))
                    parts.append(Part(mesh, T_file_part, placed.parent or placed))
                    check_limit(len(parts), MAX_PARTS, "parts or more")
        return [part for part in parts if len(part.mesh.faces)]

    def _find(self, url: str | None, *tags: str) -> Element:
        name = (url or "").removeprefix("#")
        for key in ((tag, spelling) for tag in tags for spelling in (name, unquote(name))):
            if key in self._by_id:
                return self._by_id[key]
        raise MeshError(f"it names the {tags[0]} {name[:200]!r}, which is not in it, so it is damaged or incomplete.")

    def _children(self, node: Element) -> list[Element]:
        children = node.iterchildren("node", "instance_node", *_INSTANCES)
        return [self._find(each.get("url"), "node") if each.tag == "instance_node" else each for each in children]

    def _geometry(self, instance: Element, T: Transform, joints: dict[str, Transform]) -> tuple[Element, Transform]:
        """An instance's geometry and its transform to the file's frame. A skin's first joint carries its bind shape."""
        found = self._find(instance.get("url"), instance.tag.removeprefix("instance_"))
        if (skin := found.find("skin")) is not None:
            inputs = {each.get("semantic"): each.get("source") for each in skin.iterfind("joints/input")}
            names = self._find(inputs["JOINT"], "source").xpath("string(Name_array|IDREF_array)").split()
            if names and names[0] in joints:
                T = joints[names[0]] @ self._source(self._find(inputs["INV_BIND_MATRIX"], "source"))[0].reshape(4, 4)
            if len(bind_shape := _numbers(skin.find("bind_shape_matrix"))):
                T = T @ bind_shape.reshape(4, 4)
            found = self._find(skin.get("source"), "geometry", "controller")
        if (morph := found.find("morph")) is not None:
            found = self._find(morph.get("source"), "geometry")
        if found.tag != "geometry" or found.find("brep") is not None or found.find("convex_mesh") is not None:
            raise MeshError(f"its part {found.get('id')!r} is not a polygon mesh. Export it as polygons.")
        return found, T

    def _read_source(self, source: Element) -> NDArray[np.float64]:
        """(N, stride) numbers."""
        accessor = source.find("technique_common/accessor")
        array = source.find("float_array")
        values = _numbers(self._find(accessor.get("source"), "float_array") if array is None else array)
        stride = int(accessor.get("stride") or max(len(accessor.findall("param")), 1))
        return values[int(accessor.get("offset") or 0) :].reshape(-1, stride)

    def _read_mesh(self, surface: Element, material_url: str | None) -> Trimesh:
        """One of a mesh's lists of polygons, in which each corner is `stride` indices, one for each input's offset."""
        inputs = [(each, int(each.get("offset") or 0)) for each in surface.iterchildren("input")]
        stride = 1 + max((offset for _, offset in inputs), default=0)
        runs = [_numbers(each, int).reshape(-1, stride) for each in surface.iter("p", "h")]
        if not sum(map(len, runs)):
            _check_count(surface, 0, 0)
            return Trimesh()

        def local(url: str, tag: str) -> Element:
            """Exporters reuse ids from one mesh to the next."""
            own = (each for each in surface.getparent().iterchildren(tag) if each.get("id") == url.removeprefix("#"))
            return found if (found := next(own, None)) is not None else self._find(url, tag)

        for each, offset in list(inputs):
            if each.get("semantic") == "VERTEX":
                inputs += [(shared, offset) for shared in local(each.get("source"), "vertices").iterchildren("input")]
        sources = {each.get("semantic"): (each.get("source"), offset) for each, offset in reversed(inputs)}
        url, offset = sources["POSITION"]
        points, corners = self._source(local(url, "source"))[:, :3], np.concatenate(runs)
        check_indices(corners[:, offset], len(points) if points.shape[1] == 3 else 0)
        sizes, order = _polygons(surface, np.array([len(run) for run in runs]), points[corners[:, offset]])
        corners = corners[order]
        self._triangles += int(np.maximum(sizes - 2, 0).sum())
        check_triangle_count(self._triangles)
        appearance: dict[str, Any] = {"material": self._materials.get(material_url) if material_url else None}
        for semantic in sources.keys() & _APPEARANCE.keys():
            (name, width), (url, column) = _APPEARANCE[semantic], sources[semantic]
            try:
                values = self._source(local(url, "source"))
                appearance[name] = Attribute(values[:, :width].reshape(len(values), width), corners[:, column])
            except (ValueError, IndexError, AttributeError):
                self._materials.folder.warn(f"has damaged {semantic} values, which are left out")
        return polygon_mesh(Attribute(points, corners[:, offset]), sizes, **appearance)


def _polygons(surface: Element, runs: Indices, points: NDArray[np.float64]) -> tuple[Indices, Indices]:
    """The size of each polygon, and their corners in order, from the lengths of the <p> and <h> lists."""
    starts, order = np.cumsum(runs) - runs, np.arange(len(points))
    if surface.tag == "tristrips":
        counts = np.maximum(runs - 2, 0)
        first, is_odd = ranges(starts, counts), ranges(0 * starts, counts) % 2
        return np.full(len(first), 3), np.c_[first + is_odd, first + 1 - is_odd, first + 2].ravel()
    if surface.tag == "trifans":
        counts = np.maximum(runs - 2, 0)
        second = ranges(starts + 1, counts)
        return np.full(len(second), 3), np.c_[np.repeat(starts, counts), second, second + 1].ravel()
    if surface.tag == "polygons":
        return _with_holes_cut(runs, np.array([each.tag == "h" for each in surface.iter("p", "h")]), points)
    sizes = _numbers(surface.find("vcount"), int) if surface.tag == "polylist" else np.full(len(points) // 3, 3)
    if sizes.sum() != len(points) or ((sizes < 0) | (sizes > len(points))).any():
        raise MeshError("one of its parts is damaged: its polygons and their corners do not match. Export it again.")
    _check_count(surface, len(sizes), len(points))
    return sizes, order


def _with_holes_cut(runs: Indices, is_hole: NDArray[np.bool_], points: NDArray[np.float64]) -> tuple[Indices, Indices]:
    """A hole follows its outline. Polygons that have holes become triangles."""
    starts, bounds = np.cumsum(runs) - runs, np.r_[np.flatnonzero(~is_hole), len(runs)]
    has_holes = np.diff(bounds) > 1
    check_clipping_work(np.add.reduceat(runs, bounds[:-1])[has_holes])
    plain = bounds[:-1][~has_holes]
    sizes, order = [runs[plain]], [ranges(starts[plain], runs[plain])]
    for first, stop in zip(bounds[:-1][has_holes], bounds[1:][has_holes], strict=True):
        rings = runs[first:stop]
        triangles = starts[first] + clip_ears(points[starts[first] :][: rings.sum()], rings[rings > 0].tolist())
        sizes.append(np.full(len(triangles), 3))
        order.append(triangles.ravel())
    return np.concatenate(sizes), np.concatenate(order)


def _check_count(surface: Element, polygons: int, corners: int) -> None:
    """Some exporters count the corners instead."""
    if polygons < (promised := int(surface.get("count") or 0)) != corners:
        raise MeshError(f"one of its parts is damaged: it has {polygons:,} of {promised:,} polygons. Export it again.")


def _node_name(node: Element) -> str:
    return node.get("name") or node.get("id", "")


def _node_transform(node: Element) -> Transform:
    """<lookat> and <skew> are not read, which matters only to a node that holds geometry."""
    unread = next(node.iterchildren("lookat", "skew"), None)
    if unread is not None and next(node.iter("instance_node", *_INSTANCES), None) is not None:
        raise MeshError(f"it places a part with <{unread.tag}>, which cannot be read. Export it with matrices.")
    steps = ((each.tag, _numbers(each)) for each in node.iterchildren(*_TRANSFORMS))
    return reduce(np.matmul, (_TRANSFORMS[tag](values) for tag, values in steps if len(values)), np.eye(4))


def _numbers(element: Element | None, kind: type = float) -> NDArray[Any]:
    return decimals("" if element is None else element.text or "", kind)
