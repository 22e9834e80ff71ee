// What shows the person. Each has a `root` for the scene, and takes `worldJoints` in `show`.
import * as THREE from "three";
import { VRMLoaderPlugin } from "@pixiv/three-vrm";
import { MeshoptDecoder } from "three/addons/libs/meshopt_decoder.module.js";
import { DRACOLoader } from "three/addons/loaders/DRACOLoader.js";
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";
import { BODY_JOINTS, PARENTS } from "./skeleton.js";

const draco = new DRACOLoader().setDecoderPath("node_modules/three/examples/jsm/libs/draco/gltf/");
const UP = new THREE.Vector3(0, 1, 0);

/** A rod for each bone, until an avatar is loaded. */
export class StickFigure {
  root = new THREE.Group();
  restOffsets = [];

  constructor() {
    const rod = new THREE.CylinderGeometry(1, 1, 1, 8).translate(0, 0.5, 0);
    const material = new THREE.MeshStandardMaterial({ color: 0x2084a0 });
    this.root.add(...PARENTS.slice(1).map(() => new THREE.Mesh(rod, material)));
  }

  show({ positions }) {
    this.root.children.forEach((rod, index) => {
      const joint = index + 1;
      const bone = positions[joint].clone().sub(positions[PARENTS[joint]]);
      const radius = joint < BODY_JOINTS - 2 ? 0.025 : 0.007;
      rod.position.copy(positions[PARENTS[joint]]);
      rod.scale.set(radius, bone.length(), radius);
      rod.quaternion.setFromUnitVectors(UP, bone.normalize());
    });
  }

  update() {}
}

/** A glTF or VRM character, posed as the output of `rog rig` says. */
export class Avatar {
  #rig;
  #vrm;
  #nodes = new Map(); // By their names in the file.
  #posed = new Map(); // For each node that follows a joint: that joint, and the node's rotation in the T-pose.

  /** From the files that the user chose: the character, its rig, and whatever a .gltf refers to. */
  static async load(files) {
    const [model, rig] = [/\.(glb|gltf|vrm)$/i, /\.json$/i].map((ending) => files.find((f) => ending.test(f.name)));
    if (!model || !rig) throw Error("Choose a .glb, .gltf or .vrm together with the .json that `rog rig` wrote for it.");
    const chosen = new Map(files.map((file) => [file.name, URL.createObjectURL(file)]));
    // The character can reach only what it embeds and what was chosen with it.
    const manager = new THREE.LoadingManager().setURLModifier((url) =>
      /^(blob|data):/.test(url) ? url : (chosen.get(decodeURIComponent(url.split("/").pop())) ?? "data:,"),
    );
    const loader = new GLTFLoader(manager).setDRACOLoader(draco).setMeshoptDecoder(MeshoptDecoder);
    loader.register((parser) => new VRMLoaderPlugin(parser, { autoUpdateHumanBones: false }));
    try {
      return new Avatar(await loader.parseAsync(await model.arrayBuffer(), ""), JSON.parse(await rig.text()));
    } catch (error) {
      throw Error(`Cannot use ${model.name} with ${rig.name}: ${error.message}`);
    } finally {
      chosen.forEach((url) => URL.revokeObjectURL(url));
    }
  }

  constructor(gltf, rig) {
    if (!rig.bones || !rig.rest_offsets) throw Error("that is not the output of `rog rig`.");
    [this.#rig, this.#vrm, this.root, this.restOffsets] = [rig, gltf.userData.vrm, gltf.scene, rig.rest_offsets.flat()];
    this.root.scale.setScalar(rig.scale);
    this.root.traverse((node) => {
      node.frustumCulled = false; // The body walks out of the bounds that it starts in.
      if (node.isBone || !this.#nodes.has(node.userData.name)) this.#nodes.set(node.userData.name, node);
    });
    for (const held of rig.bind_pose) place(this.node(held.node), held);
    for (const [entries, first] of [[rig.bones, 0], [rig.fingers ?? [], BODY_JOINTS]]) {
      for (const { node, joint, t_pose } of entries) this.#posed.set(this.node(node), { joint: first + joint, t_pose });
    }
    for (const link of rig.links ?? []) [link.node, link.follows].forEach((name) => this.node(name));
  }

  node(name) {
    if (!this.#nodes.has(name)) throw Error(`the rig names a node "${name}" that the character lacks.`);
    return this.#nodes.get(name);
  }

  show(joints) {
    this.#pose(this.root, joints);
    for (const link of this.#rig.links ?? []) {
      const [node, leader, offset] = [this.node(link.node), this.node(link.follows), new THREE.Object3D()];
      place(offset, link).updateMatrix();
      [leader, node.parent].forEach((each) => each.updateWorldMatrix(true, false));
      const local = node.parent.matrixWorld.clone().invert().multiply(leader.matrixWorld).multiply(offset.matrix);
      local.decompose(node.position, node.quaternion, node.scale);
      this.#pose(node, joints);
    }
  }

  /** Moves a VRM's hair and clothes on by so many seconds. */
  update(seconds) {
    this.#vrm?.update(seconds);
  }

  /** Gives the bones from `top` down their joints' rotations in the world, and the hips their place. */
  #pose(top, { positions, rotations }) {
    top.traverse((node) => {
      if (!this.#posed.has(node)) return;
      const { joint, t_pose } = this.#posed.get(node);
      const above = node.parent.getWorldQuaternion(new THREE.Quaternion());
      node.quaternion.fromArray(t_pose).premultiply(rotations[joint]).premultiply(above.invert());
      if (joint === 0) {
        const hips = new THREE.Vector3(...this.#rig.hips_offset).applyQuaternion(rotations[0]).add(positions[0]);
        node.position.copy(node.parent.worldToLocal(hips));
      }
    });
  }
}

function place(node, { translation, rotation, scale }) {
  node.quaternion.fromArray(rotation);
  if (translation) node.position.fromArray(translation);
  if (scale) node.scale.fromArray(scale);
  return node;
}
