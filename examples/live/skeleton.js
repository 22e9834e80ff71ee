// The streamed skeleton in three.js's axes: the body's 24 joints, and then the fingers' 30.
import { Quaternion, Vector3 } from "three";

export const BODY_JOINTS = 24;
const BODY_PARENTS = [-1, 0, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 9, 9, 12, 13, 14, 16, 17, 18, 19, 20, 21];
// Each hand has five chains of three joints, which hang from its wrist: joint 20 or 21.
const FINGER_PARENTS = Array.from({ length: 30 }, (_, n) => (n % 3 ? BODY_JOINTS + n - 1 : n < 15 ? 20 : 21));
export const PARENTS = [...BODY_PARENTS, ...FINGER_PARENTS];

// ROS has Z up, and three.js Y.
export const point = ({ x, y, z }) => new Vector3(x, z, -y);
export const turn = ({ x, y, z, w }) => new Quaternion(x, z, -y, w);
export const rosPoint = ({ x, y, z }) => ({ x, y: -z, z: y });

/** The rows of a flat array, as {x, y, z} or {x, y, z, w}. */
export function rows(flat, width) {
  return Array.from({ length: flat.length / width }, (_, row) => {
    const [x, y, z, w] = flat.slice(width * row, width * (row + 1));
    return { x, y, z, w };
  });
}

/** Every joint's place and rotation in the world, from a ScenePose and the fingers' poses. */
export function worldJoints(body, fingers) {
  const palm = { x: 0, y: 0, z: 0, w: 1 }; // It turns with its wrist.
  const rotations = [...rows(body.joint_rotations, 4), palm, palm, ...fingers.map((each) => each.orientation)].map(turn);
  PARENTS.forEach((parent, joint) => parent >= 0 && rotations[joint].premultiply(rotations[parent]));
  const positions = [...rows(body.joint_positions, 3), ...fingers.map((each) => each.position)].map(point);
  return { positions, rotations };
}
