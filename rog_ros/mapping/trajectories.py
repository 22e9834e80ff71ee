"""An Interaction as this package's own three messages, and back."""

import hashlib

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from rog_models import Interaction
from rog_models.body.capsules import capsules
from rog_models.body.skeleton import BONES, JOINTS, PALMS, TOES
from rog_ros.mapping import Make, Message
from rog_ros.mapping.basics import pose
from rog_ros.mapping.details import details_of

LIMB_JOINTS = PALMS + TOES  # In the order of `Interaction.contacts`.


def mesh_hash(vertices: NDArray[np.floating], faces: NDArray[np.integer]) -> str:
    """The name of a mesh, as TriangleMesh.msg defines it."""
    digest = hashlib.sha256(np.ascontiguousarray(vertices, "<f4").ravel().data)
    digest.update(np.ascontiguousarray(faces, "<u4").ravel().data)
    return digest.hexdigest()[:16]


def triangle_mesh(make: Make, vertices: NDArray[np.floating], faces: NDArray[np.integer], name: str = "") -> Message:
    """A TriangleMesh. Pass `name` to keep the hash of the mesh as it was sent, where the arrays were cleaned."""
    return make(
        "rog_ros/TriangleMesh",
        hash=name or mesh_hash(vertices, faces),
        vertices=np.asarray(vertices, np.float32).ravel(),
        faces=np.asarray(faces, np.uint32).ravel(),
    )


def human_trajectory(make: Make, clip: Interaction, header: Message, request_id: str, variation: int = 0) -> Message:
    return make(
        "rog_ros/HumanTrajectory",
        header=header,
        request_id=request_id,
        variation=variation,
        command=clip.command,
        actions=list(clip.actions),
        seed=int(clip.seed),
        quality_names=list(clip.quality),
        quality_values=np.array(list(clip.quality.values()), np.float64),
        joint_names=list(clip.joint_names),
        parents=np.array(clip.parents, np.int8),
        rest_offsets=clip.rest_offsets.ravel(),
        capsules=[
            make("rog_ros/Capsule", name=c.name, joint=c.bone, start=c.start, end=c.end, radius=float(c.radius))
            for c in capsules(clip.rest_offsets)
        ],
        fps=clip.fps,
        times=clip.times,
        joint_positions=clip.joint_positions.ravel(),
        joint_rotations=clip.joint_rotations.ravel(),
        contacts=_contacts(make, clip),
    )


def object_trajectory(
    make: Make, clip: Interaction, header: Message, request_id: str, mesh_hash: str, variation: int = 0
) -> Message:
    return make(
        "rog_ros/ObjectTrajectory",
        header=header,
        request_id=request_id,
        variation=variation,
        mesh_hash=mesh_hash,
        anchor=clip.object_anchor,
        key_points=clip.key_points.ravel(),
        times=clip.times,
        positions=clip.object_position.ravel(),
        rotations=clip.object_rotation.ravel(),
    )


def interaction_from(human: Message, object_motion: Message, mesh: Message, details: Message = None) -> Interaction:
    """Rebuild a result from its HumanTrajectory, ObjectTrajectory and TriangleMesh. Raises ValueError.

    Without its ResultDetails, the fingers are relaxed and the mass is 0.
    """
    contacts = np.zeros((len(human.times), len(LIMB_JOINTS)), bool)
    times = np.asarray(human.times)
    for contact in human.contacts:
        if contact.limb >= len(LIMB_JOINTS):
            raise ValueError(f"A contact names limb {contact.limb}; the limbs are 0 to {len(LIMB_JOINTS) - 1}.")
        contacts[(contact.start <= times) & (times <= contact.end), contact.limb] = True
    return Interaction(
        command=human.command,
        seed=human.seed,
        actions=tuple(human.actions),
        quality=dict(zip(human.quality_names, map(float, human.quality_values), strict=True)),
        fps=human.fps,
        rest_offsets=np.reshape(human.rest_offsets, (-1, 3)),
        joint_positions=np.reshape(human.joint_positions, (-1, JOINTS, 3)),
        joint_rotations=np.reshape(human.joint_rotations, (-1, BONES, 4)),
        contacts=contacts,
        object_position=np.reshape(object_motion.positions, (-1, 3)),
        object_rotation=np.reshape(object_motion.rotations, (-1, 4)),
        object_anchor=object_motion.anchor,
        key_points=np.reshape(object_motion.key_points, (-1, 3)),
        object_vertices=np.reshape(mesh.vertices, (-1, 3)),
        object_faces=np.reshape(mesh.faces, (-1, 3)),
        **details_of(details, len(times)) if details else {},
    )


def _contacts(make: Make, clip: Interaction) -> list[Message]:
    """Each run of frames in contact, by limb and then by time."""
    limbs, edges = np.nonzero(np.diff(clip.contacts.T, prepend=False, append=False))
    found = []
    for limb, first, stop in zip(limbs[::2].tolist(), edges[::2].tolist(), edges[1::2].tolist(), strict=True):
        grasp = pose(make, *_in_object_frame(clip, LIMB_JOINTS[limb], (first + stop) // 2))
        found.append(make("rog_ros/Contact", limb=limb, start=first / clip.fps, end=(stop - 1) / clip.fps, grasp=grasp))
    return found


def _in_object_frame(clip: Interaction, joint: int, frame: int) -> tuple[NDArray[np.floating], NDArray[np.floating]]:
    """A joint's position (metres) and orientation (xyzw) in the mesh's frame, at one frame of the clip."""
    chain = [joint]
    while clip.parents[chain[0]] >= 0:
        chain.insert(0, clip.parents[chain[0]])
    turns = Rotation.from_quat(clip.joint_rotations[frame, [link for link in chain if link < BONES]]).as_matrix()
    R_object_world = Rotation.from_quat(clip.object_rotation[frame]).as_matrix().T
    R_object_joint = R_object_world
    for turn in turns:
        R_object_joint = R_object_joint @ turn
    position = R_object_world @ (clip.joint_positions[frame, joint] - clip.object_position[frame])
    return position, Rotation.from_matrix(R_object_joint).as_quat()
