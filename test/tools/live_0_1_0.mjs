// How the docs of release 0.1.0 posed an avatar from `rog rig` and streamed poses. Such programs must keep working.
const PARENTS = [-1, 0, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 9, 9, 12, 13, 14, 16, 17, 18, 19];
const point = (x, y, z) => new THREE.Vector3(x, z, -y);
const turn = (x, y, z, w) => new THREE.Quaternion(x, z, -y, w);

const nodes = new Map(); // By their names in the file. A bone wins over a mesh of the same name.
avatar.traverse((node) => (node.isBone || !nodes.has(node.userData.name)) && nodes.set(node.userData.name, node));
for (const { node, rotation } of rig.bind_pose) nodes.get(node).quaternion.fromArray(rotation);
avatar.scale.setScalar(rig.scale);

function show(pose) {
  const world = [];
  PARENTS.forEach((parent, joint) => {
    const local = turn(...pose.joint_rotations.slice(4 * joint, 4 * joint + 4));
    world.push(parent < 0 ? local : local.premultiply(world[parent]));
  });
  function place(bone, joint, atRest) {
    const above = bone.parent.getWorldQuaternion(new THREE.Quaternion());
    bone.quaternion.fromArray(atRest).premultiply(world[joint]).premultiply(above.invert());
    if (joint === 0) {
      const hips = new THREE.Vector3(...rig.hips_offset).applyQuaternion(world[0]);
      bone.position.copy(bone.parent.worldToLocal(hips.add(point(...pose.joint_positions.slice(0, 3)))));
    }
  }
  for (const { node, joint, t_pose, normalized } of rig.bones) {
    place(nodes.get(node), joint, t_pose);
    const twin = avatar.getObjectByName(`Normalized_${nodes.get(node).name}`); // What vrm.update() copies from.
    if (twin) place(twin, joint, normalized);
  }
  const { position: p, orientation: q } = pose.object;
  object.position.copy(point(p.x, p.y, p.z));
  object.quaternion.copy(turn(q.x, q.y, q.z, q.w));
}
