// Lets scripts that were written for a browser load files in Node, and report where things are.
import { readFileSync, writeFileSync } from "node:fs";
import * as THREE_ from "three";
import { GLTFLoader as Loader } from "three/addons/loaders/GLTFLoader.js";
import { VRMLoaderPlugin as Plugin } from "@pixiv/three-vrm";

Loader.prototype.loadAsync = function (path) {
  this.register(() => ({ name: "no images", loadTexture: async () => new THREE_.Texture() }));
  return this.parseAsync(new Uint8Array(readFileSync(path)).buffer, "");
};

const load = (path, asVrm) => (asVrm ? new Loader().register((parser) => new Plugin(parser)) : new Loader()).loadAsync(path);
const report = (value) => writeFileSync("report.json", JSON.stringify(value));

// With Z up, for the bones and other nodes that have these names in the file.
function positions(root, names) {
  const found = new Map();
  root.traverse((node) => (node.isBone || !found.has(node.userData.name)) && found.set(node.userData.name, node));
  return names.map((name) => found.get(name).getWorldPosition(new THREE_.Vector3())).map(({ x, y, z }) => [x, -z, y]);
}
