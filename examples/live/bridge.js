// The nodes, through rosbridge. Nothing here knows three.js.
import { Ros, Service, Topic } from "roslib";

const RETRY_DELAY = 2000; // Milliseconds.
const MOST_UNPAIRED = 30; // Poses that wait for their fingers, or the reverse.
const OK = 0; // Of rog_ros/Status.

export class Bridge {
  #ros = new Ros();
  #namespace;

  /** `onConnection` is told true or false whenever the connection is made or lost. A lost one is made again. */
  constructor(url, namespace, onConnection) {
    this.#namespace = namespace;
    const connect = () => this.#ros.connect(url).catch(() => onConnection(false));
    this.#ros.on("connection", () => onConnection(true));
    this.#ros.on("close", () => {
      onConnection(false);
      setTimeout(connect, RETRY_DELAY);
    });
    connect();
  }

  /** `topic` is what follows `/rog/`. */
  subscribe(topic, messageType, callback) {
    new Topic({ ros: this.#ros, name: `${this.#namespace}/rog/${topic}`, messageType }).subscribe(callback);
  }

  /** Calls back with each ScenePose and the 30 poses of the fingers that have its stamp. */
  onPose(callback) {
    const unpaired = new Map();
    const receive = (kind) => (message) => {
      const stamp = `${message.header.stamp.sec} ${message.header.stamp.nanosec}`;
      const pair = { ...unpaired.get(stamp), [kind]: message };
      unpaired.set(stamp, pair);
      if (pair.body && pair.fingers) {
        unpaired.delete(stamp);
        callback(pair.body, pair.fingers.poses);
      } else if (unpaired.size > MOST_UNPAIRED) {
        unpaired.delete(unpaired.keys().next().value);
      }
    };
    this.subscribe("pose", "rog_ros/msg/ScenePose", receive("body"));
    this.subscribe("human/fingers", "geometry_msgs/msg/PoseArray", receive("fingers"));
  }

  /** Sends a MotionRequest. Resolves with the answer, or rejects with the node's own sentence. */
  generate(request) {
    const ros = this.#ros;
    const service = new Service({ ros, name: `${this.#namespace}/rog/generate`, serviceType: "rog_ros/srv/Generate" });
    let lost;
    return new Promise((resolve, reject) => {
      lost = () => reject(Error("There is no connection to rosbridge."));
      if (!ros.isConnected) return lost();
      ros.on("close", lost);
      const answered = (answer) => (answer.status.code === OK ? resolve(answer) : reject(Error(answer.status.message)));
      service.callService({ request }, answered, (error) => reject(Error(`The generator did not answer: ${error}`)));
    }).finally(() => ros.off("close", lost));
  }
}
