// Sends commands to the generator, and shows the player's poses. docs/live.md says how to run it.
import { VRMUtils } from "@pixiv/three-vrm";
import { Avatar, StickFigure } from "./avatar.js";
import { Bridge } from "./bridge.js";
import { point, rosPoint, rows, turn, worldJoints } from "./skeleton.js";
import { createStage, plainMesh, setTriangles } from "./stage.js";

const TRIANGLE_LIST = 11; // Of visualization_msgs/Marker.
const given = new URLSearchParams(location.search);
const address = given.get("ros") ?? "ws://127.0.0.1:9090";
const form = document.querySelector("form");

/** What the page shows. `pose` is the latest ScenePose, and `after` the result that the next command goes on from. */
export const live = { person: new StickFigure(), pose: null, after: "" };
export const scene = createStage((seconds) => live.person.update(seconds), send);
const [object, world] = [plainMesh("object", 0xde9e58), plainMesh("world", 0xbcc2cc)];
scene.add(object, world, live.person.root);
live.person.root.visible = false; // Until its first pose.

function say(text, failed = false) {
  Object.assign(form.querySelector("[role=status]"), { textContent: text, className: failed ? "failed" : "" });
}

const bridge = new Bridge(address, given.get("namespace") ?? "", (connected) =>
  say(connected ? "Connected." : `No rosbridge answers at ${address}. Trying again…`, !connected),
);

bridge.onPose((body, fingers) => {
  live.pose = body;
  live.person.show(worldJoints(body, fingers));
  live.person.root.visible = true;
  object.position.copy(point(body.object.position));
  object.quaternion.copy(turn(body.object.orientation));
});

bridge.subscribe("result_mesh", "rog_ros/msg/TriangleMesh", ({ vertices, faces }) =>
  setTriangles(object, rows(vertices, 3).map(point), faces),
);

// The parts' points are in the world already.
bridge.subscribe("world", "visualization_msgs/msg/MarkerArray", ({ markers }) =>
  setTriangles(world, markers.flatMap((marker) => (marker.type === TRIANGLE_LIST ? marker.points : [])).map(point)),
);

let sending = Promise.resolve();

/** Sends the form's command, with a goal on the floor or without, once the one before has been answered. */
function send(goal) {
  const [commands, field] = [[form.command.value], form.goal.value];
  sending = sending.then(async () => {
    const { person, after } = live;
    const request = { commands, after, rest_offsets: person.restOffsets, part: given.get("part") ?? "" };
    if (goal) {
      const header = { frame_id: given.get("frame") ?? "map" };
      Object.assign(request, { [field]: { header, pose: { position: rosPoint(goal) } }, [`ignore_${field}_yaw`]: true });
    }
    say("Working…");
    try {
      const { status, humans } = await bridge.generate(request);
      if (live.person === person) live.after = status.request_id;
      say(`Playing "${humans[0].command}" as ${humans[0].actions.join(", ")}.`);
    } catch (error) {
      say(error.message, true);
    }
  });
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  send();
});

form.afresh.addEventListener("click", () => {
  live.after = "";
  say("The next command starts afresh.");
});

form.avatar.addEventListener("change", async () => {
  try {
    const person = await Avatar.load([...form.avatar.files]);
    scene.remove(live.person.root).add(person.root);
    VRMUtils.deepDispose(live.person.root);
    Object.assign(live, { person, after: "" }); // A motion goes on only with the body that it was made for.
    say("Loaded. Send a command to get a motion that is made for this body.");
  } catch (error) {
    say(error.message, true);
  }
});
