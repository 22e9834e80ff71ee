"""A scene as a USD stage, Y up and in metres: a UsdSkel body, rigid objects, and the events as custom data."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from pxr import Gf, Kind, Sdf, Tf, Usd, UsdGeom, UsdShade, UsdSkel, Vt

from rog_tools.avatar.rig import Array, Rig, rigid, transformed
from rog_tools.avatar.skin import INFLUENCES
from rog_tools.formats.axes import continuous_quaternions
from rog_tools.formats.scene import Scene
from rog_tools.formats.staging import Take
from rog_tools.formats.surfaces import Surface, surfaces
from rog_tools.formats.usd_materials import Materials

_TOP = Sdf.Path("/Scene")
_TYPES = Sdf.ValueTypeNames
_REACH_STEP = 5  # Frames between the body's stored bounds.


def write_stage(scene: Scene, takes: Sequence[Take], path: Path, fps: int) -> None:
    """Write a layer, and its images beside it. A time code is a frame's number."""
    stage, rest = Usd.Stage.CreateInMemory(), scene.at_rest()
    UsdGeom.SetStageUpAxis(stage, UsdGeom.Tokens.y)
    UsdGeom.SetStageMetersPerUnit(stage, 1)
    stage.SetFramesPerSecond(fps)
    stage.SetTimeCodesPerSecond(fps)
    stage.SetStartTimeCode(0)
    stage.SetEndTimeCode(scene.frames - 1)
    top = UsdGeom.Xform.Define(stage, _TOP).GetPrim()
    stage.SetDefaultPrim(top)
    Usd.ModelAPI(top).SetKind(Kind.Tokens.component)
    about = [
        {"name": take.name, "start": take.frames.start, "frames": len(take.frames)} | take.extras for take in takes
    ]
    top.SetCustomDataByKey("rog:animations", json.dumps(about))
    looks = UsdGeom.Scope.Define(stage, _TOP.AppendChild("Materials")).GetPath()
    materials, skinned, groups = (
        Materials(stage, looks, scene.document, path.parent),
        list[Surface](),
        dict[int, list[Surface]](),
    )
    for surface in surfaces(scene.document, rest):
        holder = [surface.node, *rest.ancestors(surface.node)][-1]
        is_prop = surface.skin.owners[0] < 0 or surface.node >= len(scene.t_pose.world)  # Added after the body.
        (groups.setdefault(holder, []) if is_prop else skinned).append(surface)
    _add_body(stage, scene, rest, skinned, materials)
    for node, own in groups.items():
        _add_rigid(stage, scene, rest, node, own, materials)
    stage.GetRootLayer().Export(str(path))


def _unique(name: str, taken: set[str]) -> str:
    """A name that USD allows, and that is then taken too."""
    stem = result = Tf.MakeValidIdentifier(name or "Node")
    for number in range(1, len(taken) + 1):
        result = f"{stem}_{number}" if result in taken else result
    taken.add(result)
    return result


def _child(prim: Any, name: str) -> Sdf.Path:
    return prim.GetPath().AppendChild(_unique(name, set(prim.GetChildrenNames())))


def _matrices(transforms: Array) -> Vt.Matrix4dArray:
    return Vt.Matrix4dArray.FromNumpy(np.ascontiguousarray(transforms.swapaxes(1, 2)))  # USD's vectors are rows.


def _add_body(stage: Any, scene: Scene, rest: Rig, skinned: list[Surface], materials: Materials) -> None:
    """One skeleton for all skins, bound in the bind pose. Scales are baked into the vertices."""
    used = {node for each in skinned for node in np.unique(each.skin.nodes[each.skin.weights > 0]).tolist()}
    used |= {node for node in scene.poses if node in used or not set(rest.subtree(node)).isdisjoint(used)}
    used |= set(scene.bones.values())
    joints = [node for node in rest.parents if node in used and np.linalg.det(rest.world[node])]
    places, paths, taken = {node: place for place, node in enumerate(joints)}, list[str](), set[str]()
    parents = [next((places[each] for each in rest.ancestors(node) if each in places), -1) for node in joints]
    for node, parent in zip(joints, parents, strict=True):
        paths.append((f"{paths[parent]}/" if parent >= 0 else "") + _unique(scene.name(node), taken))
    bind = rigid(rest.world[joints])
    moves = np.stack([scene.world(node, rest) @ np.linalg.inv(rest.world[node]) for node in joints], axis=1)

    def local(world: Array) -> Array:
        above = np.where(np.array(parents)[:, None, None] >= 0, world[..., parents, :, :], np.eye(4))
        return np.linalg.solve(above, world)

    root = UsdSkel.Root.Define(stage, _TOP.AppendChild("Person"))
    skeleton = UsdSkel.Skeleton.Define(stage, root.GetPath().AppendChild("Skeleton"))
    skeleton.CreateJointsAttr(paths)
    skeleton.CreateBindTransformsAttr(_matrices(bind))
    skeleton.CreateRestTransformsAttr(_matrices(local(bind)))
    _animate(stage, skeleton, paths, local(rigid(moves @ bind)))
    slots = np.zeros(len(rest.world), np.int32)
    slots[joints] = range(len(joints))
    for surface in skinned:
        mesh = _add_mesh(root.GetPrim(), f"{scene.name(surface.node)}_mesh", surface, np.eye(4), materials)
        binding = UsdSkel.BindingAPI.Apply(mesh.GetPrim())
        binding.CreateSkeletonRel().SetTargets([skeleton.GetPath()])
        binding.CreateGeomBindTransformAttr(Gf.Matrix4d(1))
        binding.CreateJointIndicesPrimvar(False, INFLUENCES).Set(
            Vt.IntArray.FromNumpy(slots[surface.skin.nodes].ravel())
        )
        binding.CreateJointWeightsPrimvar(False, INFLUENCES).Set(Vt.FloatArray.FromNumpy(surface.skin.weights.ravel()))
    # Renderers cull a skinned body by these bounds: those of its joints, widened by the furthest skin from any.
    reach = max(np.linalg.norm(s.skin.points - bind[slots[s.skin.owners], :3, 3], axis=1).max() for s in skinned)
    positions = (moves @ bind)[..., :3, 3]
    for frame in sorted({*range(0, scene.frames, _REACH_STEP), scene.frames - 1}):
        near = positions[max(frame - _REACH_STEP, 0) : frame + _REACH_STEP + 1]
        root.CreateExtentAttr().Set(_vectors(np.array([near.min((0, 1)) - reach, near.max((0, 1)) + reach])), frame)


def _animate(stage: Any, skeleton: UsdSkel.Skeleton, paths: list[str], local: Array) -> None:
    animation = UsdSkel.Animation.Define(stage, skeleton.GetPath().AppendChild("Animation"))
    UsdSkel.BindingAPI.Apply(skeleton.GetPrim()).CreateAnimationSourceRel().SetTargets([animation.GetPath()])
    animation.CreateJointsAttr(paths)
    animation.CreateScalesAttr([Gf.Vec3h(1)] * len(paths))
    quaternions = np.stack([continuous_quaternions(joint[:, :3, :3]) for joint in local.swapaxes(0, 1)], axis=1)
    for frame, (pose, turns) in enumerate(zip(local, quaternions, strict=True)):
        animation.CreateTranslationsAttr().Set(_vectors(pose[:, :3, 3]), frame)
        animation.CreateRotationsAttr().Set(Vt.QuatfArray.FromNumpy(turns), frame)  # In memory they are xyzw.


def _add_rigid(stage: Any, scene: Scene, rest: Rig, node: int, own: list[Surface], materials: Materials) -> None:
    holder = UsdGeom.Xform.Define(stage, _child(stage.GetPrimAtPath(_TOP), scene.name(node)))
    if node in scene.poses:
        place, turn = holder.AddTranslateOp(), holder.AddOrientOp()
        quaternions = continuous_quaternions(scene.poses[node][:, :3, :3]).tolist()
        for frame, (pose, (x, y, z, w)) in enumerate(zip(scene.poses[node], quaternions, strict=True)):
            place.Set(Gf.Vec3d(*pose[:3, 3]), frame)
            turn.Set(Gf.Quatf(w, x, y, z), frame)
    T_holder_world = np.linalg.inv(rest.world[node]) if node in scene.poses else np.eye(4)
    for surface in own:
        # Blender merges an Xform with its only mesh, under the mesh's name.
        name = scene.name(node) if len(own) == 1 else f"{scene.name(surface.node)}_mesh"
        _add_mesh(holder.GetPrim(), name, surface, T_holder_world, materials)


def _vectors(points: Array) -> Vt.Vec3fArray:
    return Vt.Vec3fArray.FromNumpy(points.astype(np.float32))


def _add_mesh(parent: Any, name: str, surface: Surface, T_parent_world: Array, materials: Materials) -> UsdGeom.Mesh:
    mesh = UsdGeom.Mesh.Define(parent.GetStage(), _child(parent, name))
    points, primvars = transformed(T_parent_world, surface.skin.points), UsdGeom.PrimvarsAPI(mesh)
    mesh.CreatePointsAttr(_vectors(points))
    mesh.CreateExtentAttr(_vectors(np.array([points.min(axis=0), points.max(axis=0)])))
    mesh.CreateFaceVertexCountsAttr(Vt.IntArray.FromNumpy(np.full(len(surface.faces), 3, np.int32)))
    mesh.CreateFaceVertexIndicesAttr(Vt.IntArray.FromNumpy(surface.faces.astype(np.int32).ravel()))
    mesh.CreateSubdivisionSchemeAttr(UsdGeom.Tokens.none)
    mesh.CreateDoubleSidedAttr(surface.look.is_double_sided)
    if surface.normals is not None:
        mesh.CreateNormalsAttr(_vectors(surface.normals @ T_parent_world[:3, :3].T))
        mesh.SetNormalsInterpolation(UsdGeom.Tokens.vertex)
    if surface.uv is not None:
        from_below = (surface.uv * (1, -1) + (0, 1)).astype(np.float32)
        primvars.CreatePrimvar("st", _TYPES.TexCoord2fArray, "vertex").Set(Vt.Vec2fArray.FromNumpy(from_below))
    if surface.colors is not None:
        mesh.CreateDisplayColorPrimvar("vertex").Set(_vectors(surface.colors * surface.look.color[:3]))
    UsdShade.MaterialBindingAPI.Apply(mesh.GetPrim()).Bind(materials.of(surface))
    return mesh
