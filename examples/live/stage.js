// The room that the person is shown in, in a window or a headset.
import * as THREE from "three";
import { OrbitControls } from "three/addons/controls/OrbitControls.js";
import { VRButton } from "three/addons/webxr/VRButton.js";

const FLOOR = new THREE.Plane(new THREE.Vector3(0, 1, 0));
const FARTHEST_GOAL = 30; // Metres from the viewer.
const LONGEST_STEP = 0.1; // Seconds. After a longer pause, hair would fly.

/** Calls `onFrame` with the seconds since the last picture, and `onFloor` with each point that the user picks. */
export function createStage(onFrame, onFloor) {
  const renderer = new THREE.WebGLRenderer({ antialias: true });
  renderer.xr.enabled = true;
  document.body.prepend(renderer.domElement, VRButton.createButton(renderer));

  const scene = new THREE.Scene();
  scene.background = new THREE.Color(0xf0f2f6);
  const sun = new THREE.DirectionalLight(0xffffff, 1.6);
  sun.position.set(2, 5, 3);
  scene.add(sun, new THREE.HemisphereLight(0xffffff, 0x808890, 1.8), tiledFloor());

  const camera = new THREE.PerspectiveCamera(50, 1, 0.05, 100);
  camera.position.set(1, 2.2, 4.5);
  const controls = new OrbitControls(camera, renderer.domElement);
  controls.target.set(0, 0.7, 0);
  controls.update();
  // In a headset, the viewer stands a few steps from the origin, where the object is unless it was put elsewhere.
  const viewer = new THREE.Group().add(camera);
  scene.add(viewer);
  renderer.xr.addEventListener("sessionstart", () => (controls.saveState(), viewer.position.set(0, 0, 3)));
  renderer.xr.addEventListener("sessionend", () => (viewer.position.set(0, 0, 0), controls.reset(), resize()));

  const caster = new THREE.Raycaster();
  function pick() {
    const hit = caster.ray.intersectPlane(FLOOR, new THREE.Vector3());
    if (hit && hit.distanceTo(caster.ray.origin) < FARTHEST_GOAL) onFloor(hit);
  }
  renderer.domElement.addEventListener("dblclick", ({ clientX, clientY }) => {
    caster.setFromCamera(new THREE.Vector2((2 * clientX) / innerWidth - 1, 1 - (2 * clientY) / innerHeight), camera);
    pick();
  });
  const beam = new THREE.BufferGeometry().setFromPoints([new THREE.Vector3(), new THREE.Vector3(0, 0, -FARTHEST_GOAL)]);
  for (const controller of [0, 1].map((index) => renderer.xr.getController(index))) {
    viewer.add(controller.add(new THREE.Line(beam, new THREE.LineBasicMaterial({ color: 0x2084a0 }))));
    controller.addEventListener("select", () => {
      controller.updateWorldMatrix(true, false);
      caster.setFromXRController(controller);
      pick();
    });
  }

  function resize() {
    if (renderer.xr.isPresenting) return;
    Object.assign(camera, { aspect: innerWidth / innerHeight, fov: 50 }).updateProjectionMatrix();
    renderer.setPixelRatio(devicePixelRatio);
    renderer.setSize(innerWidth, innerHeight);
  }
  addEventListener("resize", resize);
  resize();

  let last = 0;
  renderer.setAnimationLoop((milliseconds) => {
    onFrame(THREE.MathUtils.clamp((milliseconds - last) / 1000, 0, LONGEST_STEP));
    last = milliseconds;
    renderer.render(scene, camera);
  });
  return scene;
}

function tiledFloor() {
  const shades = new Uint8Array([255, 235, 235, 255].flatMap((grey) => [grey, grey, grey, 255]));
  const map = new THREE.DataTexture(shades, 2, 2);
  Object.assign(map, { wrapS: THREE.RepeatWrapping, wrapT: THREE.RepeatWrapping, needsUpdate: true });
  map.repeat.setScalar(2 * FARTHEST_GOAL); // Tiles of half a metre.
  const square = new THREE.PlaneGeometry(2 * FARTHEST_GOAL, 2 * FARTHEST_GOAL).rotateX(-Math.PI / 2);
  return new THREE.Mesh(square.translate(0, -0.005, 0), new THREE.MeshBasicMaterial({ map, color: 0xdfe3ea }));
}

/** An empty mesh of one colour, for `setTriangles`. */
export function plainMesh(name, color) {
  const material = new THREE.MeshStandardMaterial({ color, flatShading: true, side: THREE.DoubleSide });
  return Object.assign(new THREE.Mesh(new THREE.BufferGeometry(), material), { name });
}

/** Without `faces`, each three of the points are a triangle. */
export function setTriangles(mesh, points, faces = null) {
  mesh.geometry.dispose();
  mesh.geometry = new THREE.BufferGeometry().setFromPoints(points).setIndex(faces);
}
