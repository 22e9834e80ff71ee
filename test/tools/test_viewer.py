"""The page, in headless Chromium."""

import base64
import io
import os
import re
import shutil
import signal
import subprocess
import sys
import threading
import uuid
from contextlib import contextmanager
from dataclasses import replace
from urllib.parse import urlsplit
from urllib.request import urlopen

import numpy as np
import pytest
import trimesh
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from rog_models import Interaction
from rog_tools.viewer.app import Viewer

FLAGS = ["--use-angle=swiftshader", "--enable-unsafe-swiftshader", "--disable-background-networking"]
expect.set_options(timeout=120_000)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=FLAGS)


@contextmanager
def served(browser, rog, clips=(), namespace=None):
    with Viewer(lambda: rog, None, None, "127.0.0.1", 0) as viewer, browser.new_context() as context:
        viewer.start(list(clips), namespace)
        threading.Thread(target=viewer.run, daemon=True).start()
        page, hosts = context.new_page(), set()
        page.set_viewport_size({"width": 900, "height": 800})
        page.set_default_timeout(120_000)
        page.on("request", lambda request: hosts.add(urlsplit(request.url).hostname))
        viewer._server.scene.configure_default_lights(cast_shadow=False)  # Both spare the software renderer.
        page.goto(f"{viewer.url}/?fixedDpr=0.5")
        yield page
        assert hosts <= {"127.0.0.1", None}


def said(page, text):
    expect(page.get_by_role("status").filter(has_text=text).first).to_be_visible()


def type_in(page, label, text):
    page.locator(f"xpath=//label[.='{label}']/following::input").first.fill(text)


def choose(page, label, option):
    page.get_by_label(label, exact=True).first.click()
    page.get_by_role("option", name=option, exact=True).click()


def pixels_like(page, test, name):
    """The places of the 3D view's pixels that pass a test of (red, green, blue), once there are some."""
    for _ in range(60):
        picture = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
        if len(found := np.argwhere(test(*np.array(picture, int)[:, :480].transpose(2, 0, 1)))) > 20:
            if folder := os.environ.get("ROG_SCREENSHOTS"):
                picture.save(f"{folder}/{name}.png")
            return found
    pytest.fail(f"The page never showed the {name}.")


def teal(red, green, blue):
    return (blue > red + 45) & (green > red + 35) & (blue > green)


def green(red, green, blue):
    return (green > red + 35) & (green > blue + 25)


def test_from_a_dropped_mesh_to_a_downloaded_motion(browser, rog):
    box = trimesh.creation.box((400, 500, 450)).export(file_type="stl")
    with served(browser, rog) as page:
        said(page, "Ready")
        drop = """content => { const data = new DataTransfer();
            data.items.add(new File([Uint8Array.from(atob(content), c => c.charCodeAt(0))], 'box.STL'));
            return data }"""
        files = page.evaluate_handle(drop, base64.b64encode(box).decode())
        page.get_by_text("Drop a mesh").dispatch_event("drop", {"dataTransfer": files})
        said(page, "units are probably wrong")
        page.get_by_role("button", name="Generate").click()
        said(page, "was refused")
        page.get_by_text("Options", exact=True).click()
        choose(page, "Units", "mm")
        said(page, "box.STL measures 0.40 x 0.50 x 0.45 m")
        page.get_by_label("Variations").fill("2")
        type_in(page, "Seed", "3")
        page.get_by_text("Options", exact=True).click()

        page.get_by_text("Places", exact=True).click()
        page.get_by_label("Goal", exact=True).check()
        goal_x = page.get_by_label("Goal x, y, yaw")
        row, column = np.median(pixels_like(page, lambda r, g, b: (r > 220) & (g < 90) & (b < 150), "goal"), axis=0)
        page.mouse.move(column, row)
        page.mouse.down()
        page.mouse.move(column - 25, row - 8, steps=3)
        page.mouse.up()
        expect(goal_x).not_to_have_value("2")

        type_in(page, "Command", "do a backflip")
        page.get_by_role("button", name="Generate").click()
        said(page, rog.actions[0])
        type_in(page, "Command", "carry the box")
        goal = float(goal_x.input_value())
        page.get_by_text("Places", exact=True).click()
        page.get_by_role("button", name="Generate").click()
        said(page, "seed: 3")
        page.get_by_label("Play").uncheck()
        choose(page, "Variation", "2")
        said(page, "seed: 4")
        page.get_by_label("Side by side").check()
        choose(page, "Format", ".npz")
        with page.expect_download() as download:
            page.get_by_role("button", name="Download").click()
        made = Interaction.load(download.value.path())
        assert (download.value.suggested_filename, made.command, made.units) == ("rog-4.npz", "carry the box", "mm")
        assert made.anchor_path[-1, 0] == pytest.approx(goal, abs=0.02)
        pixels_like(page, teal, "variations")


def test_a_saved_clip_can_be_scrubbed_and_its_text_stays_text(browser, rog, clip):
    command = "<img src=x onerror=document.title='run'> {1+1}"
    holding = int(np.median(np.flatnonzero(clip.contacts[:, :2].any(axis=1))))
    with served(browser, rog, [replace(clip, command=command)]) as page:
        said(page, command)
        page.get_by_label("Play").uncheck()
        page.get_by_label("IDF").check()
        number = page.locator("input[inputmode]:visible").last
        number.fill(str(holding))
        expect(page.get_by_role("slider")).to_have_attribute("aria-valuenow", str(holding))
        pixels_like(page, green, "contacts")
        pixels_like(page, teal, "person")
        pixels_like(page, lambda r, g, b: (r > g + 12) & (b > g + 12), "field")
        assert page.title() != "run"
        page.locator("input[type=file]").set_input_files({"name": "<b>a.npz", "mimeType": "", "buffer": b"junk"})
        said(page, re.compile("Cannot read <b>a.npz as an interaction"))


def interruptible():
    """A shell's background jobs, as tests in CI may be, inherit an ignored SIGINT."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def test_the_command_stops_cleanly_on_ctrl_c_while_following():
    pytest.importorskip("rog_ros.msg")
    command = [sys.executable, "-m", "rog_tools.cli", "view", "--port", "0", "--follow"]
    environment = os.environ | {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, env=environment, preexec_fn=interruptible
    ) as process:
        try:
            url = next(line for line in process.stdout if line.startswith("Open")).split()[1]
            assert url.startswith("http://127.0.0.1:") and urlopen(url).status == 200
        finally:
            process.send_signal(signal.SIGINT)
        assert process.wait() == 0


def test_it_follows_results_on_ros_topics(browser, rog, clip, monkeypatch):
    messages = pytest.importorskip("rog_ros.msg")
    from rog_ros.listener import client_node
    from rog_ros.mapping import basics, trajectories
    from rog_ros.wire import latched, make

    monkeypatch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
    namespace, header = f"/viewer_{uuid.uuid4().hex}", basics.header(make, "map")
    mesh = trajectories.triangle_mesh(make, clip.object_vertices, clip.object_faces)
    with client_node("source", namespace) as node, served(browser, rog, namespace=namespace) as page:
        said(page, "Waiting for a result")
        for kind, topic, message in (
            (messages.TriangleMesh, "result_mesh", mesh),
            (messages.HumanTrajectory, "human_trajectory", trajectories.human_trajectory(make, clip, header, "a")),
            (
                messages.ObjectTrajectory,
                "object_trajectory",
                trajectories.object_trajectory(make, clip, header, "a", mesh.hash),
            ),
        ):
            node.create_publisher(kind, f"rog/{topic}", latched()).publish(message)
        said(page, f"command: {clip.command}")
