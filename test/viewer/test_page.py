"""The page, in headless Chromium. Loading it is slow, so each test is a whole sitting."""

import os
import signal
import subprocess
import sys
import threading
import uuid
from dataclasses import replace

import numpy as np
import pytest
import trimesh
from playwright.sync_api import expect
from scipy.spatial.transform import Rotation

from rog_models import Place, World
from rog_models.body.skeleton import body_height
from rog_models.geometry.furniture import block, joined
from rog_models.world.flats import wall
from rog_tools.avatar.avatar import Avatar
from rog_tools.export import export
from rog_tools.viewer.uploads import MAX_UPLOAD_BYTES


class Held:
    """The real synthesizer, whose requests wait while `go` is clear."""

    def __init__(self, rog):
        self.rog, self.actions, self.warm_up, self.go = rog, rog.actions, lambda: None, threading.Event()
        self.go.set()

    def variations(self, *args, **options):
        assert self.go.wait(300)
        self.options = options
        return self.rog.variations(*args, **options)


def saved(clip, folder):
    clip.save(folder / "saved.npz")
    return (folder / "saved.npz").read_bytes()


def groups(found):
    """How many things stand apart from left to right, leaving out the marks' blue handles on the floor."""
    found = found[found[:, 1] < (found[:, 1].min() + found[:, 1].max()) / 2]
    return 1 + (np.diff(np.unique(found[:, 0])) > 25).sum()


def test_directing_comparing_and_keeping_results(serve, open_tab, rog):
    viewer = serve(held := Held(rog))
    tab = open_tab(viewer.url)
    tab.says("Ready")
    assert tab.page.title() == "rog_ros"

    tab.click("Places")
    tab.tick("Object")
    column, row = np.median(tab.sees("x arrow"), axis=0)
    before = tab.sees("object")[:, 0].mean()
    tab.page.mouse.move(column, row)
    tab.page.mouse.down()
    tab.page.mouse.move(column + 60, row + 6, steps=2)
    tab.page.mouse.up()
    expect(tab.field("Object x (m)")).not_to_have_value("0")
    expect(tab.field("Object yaw (°)")).to_have_value("")
    tab.sees("object", lambda found: found[:, 0].mean() > before + 30)

    tab.click("Options")
    tab.tick("Goal")
    for label, keys in {"Object x (m)": "8", "Object y (m)": "-0.5", "Goal x (m)": "9,05", "Variations": "2"}.items():
        tab.type(label, keys)
    tab.type("Seed", "3")
    tab.type("Goal yaw (°)", "9o\n")
    tab.says('Goal yaw (°) must be a number, not "9o"')
    tab.type("Goal yaw (°)", "90")
    tab.type("Goal y (m)", "-0.05\n")  # Enter comes with no pause after the last digit.
    tab.lists("seed: 3")
    tab.click("Play", "Side by side")
    tab.choose("Variation", "2")
    tab.sees("person", lambda found: groups(found) == 2)

    held.go.clear()
    tab.type("Variations", "0")
    expect(tab.field("Variations")).to_have_value("1")
    tab.type("Seed", "7\n")
    tab.says("Generating")
    made = tab.download()
    held.go.set()
    assert made.seed == 4
    assert made.anchor_path[[0, -1], :2] == pytest.approx(np.array([(8, -0.5), (9.05, -0.05)]), abs=0.02)
    assert Rotation.from_quat(made.object_rotation[-1]).as_rotvec(degrees=True)[2] == pytest.approx(90, abs=3)

    tab.lists("seed: 7")
    tab.click("Play", "Person")
    tab.type("Person y (m)", "-0.5")
    tab.type("Person x (m)", "8\n")
    tab.says("Person is inside")
    tab.lists("An old result")
    tab.page.close()

    narrow = open_tab(viewer.url, width=400)
    narrow.says("Person is inside")
    narrow.choose("Show", "1: lift the chair")
    narrow.lists("seed: 3")
    narrow.click("Back to the demo chair")
    narrow.says("Earlier results are under Show")
    narrow.sees("object")
    controls = narrow.page.get_by_text("rog_ros", exact=True).last
    assert narrow.scene.bounding_box()["height"] <= controls.bounding_box()["y"]


def test_each_file_is_read_by_itself_and_generate_takes_the_object_on_screen(serve, open_tab, rog, clip, tmp_path):
    command = "<img src=x onerror=document.title='run'> {1+1}"
    tab = open_tab(serve(rog, [replace(clip, command=command)]).url)
    tab.lists(command)
    tab.click("Play", "IDF")
    holding = str(int(np.median(np.flatnonzero(clip.contacts[:, :2].any(axis=1)))))
    tab.type("Frame", holding)
    expect(tab.page.get_by_role("slider")).to_have_attribute("aria-valuenow", holding)
    for name in "contacts", "person", "field":
        tab.sees(name)
    tab.click("IDF")

    for files, message in (
        ({"<b>via.npz": b"junk"}, "<b>via.npz was refused"),
        ({"a.obj": b"v", "a.mtl": b"v"}, "A mesh is one file"),
        ({"huge.stl": MAX_UPLOAD_BYTES + 1}, "at most 256 MiB"),
        ({"box.STL": trimesh.creation.box((400, 500, 450)).export(file_type="stl")}, "Units mm makes it 0.5 m"),
    ):
        tab.drop(files)
        tab.says(message)
    expect(tab.page.get_by_text("uploaded successfully").filter(visible=True)).to_have_count(0, timeout=1000)
    tab.click("Generate")
    tab.says("box.STL was refused")
    tab.click("Options")
    tab.choose("Units", "mm")
    tab.choose("Up axis", "y")
    tab.says("box.STL measures 0.40 x 0.45 x 0.50 m")
    crate = trimesh.creation.box((0.3, 0.5, 0.4)).export(file_type="stl")
    tab.page.locator("input[type=file]").first.set_input_files({"name": "crate.stl", "mimeType": "", "buffer": crate})
    tab.says("crate.stl measures 0.30 x 0.50 x 0.40 m")
    expect(tab.field("Units")).to_have_value("as in the file")

    tab.drop({"a.npz": saved(replace(clip, seed=11), tmp_path), "b.npz": saved(replace(clip, seed=12), tmp_path)})
    tab.lists("seed: 11")
    tab.click("Play")
    tab.choose("Variation", "2")
    tab.lists("Object: the object of b.npz")
    tab.type("Seed", "5\n")
    tab.lists("seed: 5")
    tab.click("Play")
    assert tab.download().object_size == pytest.approx(clip.object_size)
    assert tab.page.title() == "rog_ros"


def test_a_link_cannot_make_the_page_load_another_servers_scene(serve, browser, clip):
    ours, other = serve(None, [clip]), serve(None, [clip])
    with browser.new_page(viewport={"width": 200, "height": 200}) as page:
        page.add_init_script("addEventListener('securitypolicyviolation', event => window.blocked = event.blockedURI)")
        page.goto(f"{ours.url}/?playbackPath={other.url}/scene.viser")
        assert page.wait_for_function("() => window.blocked", timeout=120_000).json_value().startswith(other.url)


def interruptible():
    """A shell's background jobs, as tests in CI may be, inherit an ignored SIGINT."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def test_the_command_with_several_files_an_avatar_and_ros(open_tab, clip, tmp_path, monkeypatch):
    messages = pytest.importorskip("rog_ros.msg")
    from rog_ros.listener import client_node
    from rog_ros.mapping import basics, trajectories
    from rog_ros.wire import latched, make

    monkeypatch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
    namespace, header = f"/viewer_{uuid.uuid4().hex}", basics.header(make, "map")
    export(clip, avatar := tmp_path / "avatar.glb")
    for seed in 11, 12:
        replace(clip, seed=seed).save(tmp_path / f"{seed}.npz")
    command = [sys.executable, "-m", "rog_tools.cli", "view", tmp_path / "11.npz", tmp_path / "12.npz", "--port", "0"]
    command += ["--avatar", avatar, "--height", "1.6", "--follow", "--namespace", namespace]
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=os.environ, preexec_fn=interruptible) as view,
        client_node("source", namespace) as node,
    ):
        try:
            tab = open_tab(next(line for line in view.stdout if line.startswith("Open")).split()[1], 700, 500)
            tab.click("Play")
            tab.says("Waiting for a result")
            tab.sees("person")
            tab.choose("Variation", "2")
            made = tab.download()
            assert made.seed == 12
            assert made.rest_offsets == pytest.approx(Avatar.load(avatar, None, 1.6).rest_offsets, abs=1e-4)

            mesh = trajectories.triangle_mesh(make, clip.object_vertices, clip.object_faces)
            human = trajectories.human_trajectory(make, replace(clip, command="sent by a node"), header, "a")
            for kind, topic, message in (
                (messages.TriangleMesh, "result_mesh", mesh),
                (messages.HumanTrajectory, "human_trajectory", human),
                (
                    messages.ObjectTrajectory,
                    "object_trajectory",
                    trajectories.object_trajectory(make, clip, header, "a", mesh.hash),
                ),
            ):
                node.create_publisher(kind, f"rog/{topic}", latched()).publish(message)
            tab.lists("command: sent by a node")
            tab.says("It is result 2")
        finally:
            view.send_signal(signal.SIGINT)
        assert view.wait() == 0


def test_an_errand_in_loaded_rooms_by_two_clicks(serve, open_tab, rog, tmp_path):
    walls = joined(*wall((0, 0), (0, 5)), *wall((5, 0), (5, 5)))
    World.of({"walls": walls, "crate": (block((0.5, 0.5, 0.5)), Place(1.2, 1.2))}).save(tmp_path / "rooms.glb")
    tab = open_tab(serve(rog).url)
    tab.says("Ready")
    with tab.page.expect_file_chooser() as chooser:
        tab.click("Load rooms")
    chooser.value.set_files(tmp_path / "rooms.glb")
    tab.says("Loaded rooms.glb")
    tab.page.mouse.click(*np.median(tab.sees("movable part"), axis=0))
    tab.lists("Object: crate")
    box = tab.scene.bounding_box()
    tab.page.mouse.click(box["width"] / 2, box["height"] / 2)
    tab.says("Goal is at")
    tab.click("Generate")
    tab.says("Done")
    clip = tab.download()
    tab.click("Places")
    goal = [float(tab.field(f"Goal {axis} (m)").input_value()) for axis in "xy"]
    assert clip.part == "crate" and clip.anchor_path[[0, -1], :2].ravel() == pytest.approx([1.2, 1.2, *goal], abs=0.02)


def test_hands_mass_pace_and_heights_in_plain_words(serve, open_tab, rog):
    viewer = serve(held := Held(rog))
    viewer._controller.show_rooms(World.of({"<b>table": (block((0.8, 1.2, 0.7)), Place(2.5, 0))}))
    tab = open_tab(viewer.url)
    tab.says("Ready")
    tab.drop({"brick.stl": trimesh.creation.box((0.07, 0.07, 0.25)).export(file_type="stl")})
    tab.says("brick.stl measures")
    tab.click("Options", "Places")
    tab.tick("Goal")
    for label, option in {"Goal is on": '"<b>table"', "Hands": "the left hand", "Pace": "slow"}.items():
        tab.choose(label, option)
    expect(tab.field("Goal x (m)")).to_have_value("")
    tab.type("Command", "carry it")
    tab.type("Person's height (m)", "1.6")
    tab.type("Seed", "0")
    tab.type("Mass (kg)", "-1\n")
    tab.says("Mass is -1 kg")
    tab.type("Mass (kg)", "0,4\n")
    tab.says("Done")
    tab.click("Play")
    clip = tab.download()
    assert (clip.mass, held.options["pace"]) == (pytest.approx(0.4), 0.75)
    assert body_height(clip.rest_offsets) == pytest.approx(1.6, abs=1e-3)
    assert clip.contacts[:, :2].any(axis=0).tolist() == [True, False]
    assert clip.anchor_path[-1, 2] == pytest.approx(0.7, abs=0.02)
