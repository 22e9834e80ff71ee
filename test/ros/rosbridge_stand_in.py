"""The two operations of rosbridge's protocol that the live page uses, on 127.0.0.1: `python <this> --port N`.

Upstream's rosbridge is in no registry that the tests install from.
"""

import json
import sys
import threading
from contextlib import suppress
from importlib import import_module

import rclpy
from rog_ros.srv import Generate
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from rog_ros.wire import latched


def plain(value):
    if hasattr(value, "get_fields_and_field_types"):
        return {name: plain(getattr(value, name)) for name in value.get_fields_and_field_types()}
    return value.tolist() if hasattr(value, "tolist") else list(map(plain, value)) if type(value) is list else value


def filled(message, fields):
    for name, value in fields.items():
        old = getattr(message, name)
        if isinstance(value, dict):
            filled(old, value)
        else:
            is_floats = getattr(old, "typecode", "") == "f"
            setattr(message, name, list(map(float, value)) if is_floats else type(old)(value))
    return message


def talk(socket):
    def send(**fields):
        with suppress(ConnectionClosed):
            socket.send(json.dumps(fields))

    def subscribe(topic, type, **_):
        package, _, name = type.split("/")
        kind = getattr(import_module(f"{package}.msg"), name)
        qos = 10 if name in ("ScenePose", "PoseArray") else latched()
        node.create_subscription(kind, topic, lambda message: send(op="publish", topic=topic, msg=plain(message)), qos)

    def call_service(service, args, id, **_):
        client = node.create_client(Generate, service)
        client.wait_for_service()
        values = plain(client.call(filled(Generate.Request(), args)))
        send(op="service_response", id=id, service=service, values=values, result=True)

    with suppress(ConnectionClosed):
        for text in socket:
            operation = json.loads(text)
            {"subscribe": subscribe, "call_service": call_service}[operation["op"]](**operation)


if __name__ == "__main__":
    rclpy.init(signal_handler_options=rclpy.signals.SignalHandlerOptions.NO)
    node = rclpy.create_node("bridge")
    threading.Thread(target=rclpy.spin, args=[node], daemon=True).start()
    with serve(talk, "127.0.0.1", int(sys.argv[sys.argv.index("--port") + 1]), compression=None) as server:
        server.serve_forever()
