"""Run by a Python that has Blender's `bpy`: imports a file and saves where things are in each frame."""

import sys

import bpy
import numpy as np

source, frames, target = sys.argv[1], int(sys.argv[2]), sys.argv[3]
bpy.ops.wm.read_factory_settings(use_empty=True)
scene = bpy.context.scene
scene.render.fps = 30
if source.endswith(".bvh"):
    bpy.ops.import_anim.bvh(filepath=source)
elif source.endswith(".usdz"):
    bpy.ops.wm.usd_import(filepath=source)
elif source.endswith(".fbx"):
    bpy.ops.import_scene.fbx(filepath=source, anim_offset=0)
else:
    bpy.ops.import_scene.gltf(filepath=source)
armature = next(each for each in scene.objects if each.type == "ARMATURE")
holder = scene.objects.get("Object")
meshes = [each for each in (holder, *holder.children_recursive) if each.type == "MESH"] if holder else []
skins = [each for each in scene.objects if any(modifier.type == "ARMATURE" for modifier in each.modifiers)]
found = {}
for frame in range(frames):
    scene.frame_set(frame + source.endswith(".bvh"))  # That importer starts at frame 1.
    for bone in armature.pose.bones:
        found.setdefault(bone.name, []).append((armature.matrix_world @ bone.head)[:])
    if meshes:
        points = np.array([(mesh.matrix_world @ vertex.co)[:] for mesh in meshes for vertex in mesh.data.vertices])
        found.setdefault("object_bounds", []).append([points.min(axis=0), points.max(axis=0)])
graph = bpy.context.evaluated_depsgraph_get()
posed = [each.evaluated_get(graph) for each in skins]
found["last_skin"] = [(mesh.matrix_world @ vertex.co)[:] for mesh in posed for vertex in mesh.data.vertices]
np.savez(target, **found, images=len(bpy.data.images))
