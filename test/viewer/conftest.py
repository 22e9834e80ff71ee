"""One headless Chromium, and the page as a user handles it."""

import base64
import io
import os
import shutil
import threading
from contextlib import ExitStack
from urllib.parse import urlsplit

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from rog_models import Interaction
from rog_tools.viewer.app import Viewer

FLAGS = ["--use-angle=swiftshader", "--enable-unsafe-swiftshader", "--disable-background-networking"]
PATIENCE = 120_000
expect.set_options(timeout=PATIENCE)

COLORS = {
    "person": lambda r, g, b: (b > r + 45) & (g > r + 35) & (b > g),
    "object": lambda r, g, b: (r > g + 10) & (g > b + 20),
    "movable part": lambda r, g, b: (g > r + 10) & (r > b + 10),
    "contacts": lambda r, g, b: (g > r + 35) & (g > b + 25),
    "field": lambda r, g, b: (r > g + 12) & (b > g + 12),
    "x arrow": lambda r, g, b: (r > 220) & (g < 90) & (b < 150),
}
DROP = """files => { const data = new DataTransfer();
    for (const [name, content] of files) data.items.add(new File([typeof content === 'number'
        ? new Uint8Array(content) : Uint8Array.from(atob(content), c => c.charCodeAt(0))], name));
    return data }"""


class Tab:
    def __init__(self, page):
        self.page, self.scene = page, page.locator("canvas[data-engine]")

    def says(self, text):
        """Wait for a message, in view whatever the controls are scrolled to."""
        expect(self.page.get_by_role("alert").filter(has_text=text).first).to_be_in_viewport(ratio=1)

    def lists(self, text):
        """Wait for a line among the controls."""
        expect(self.page.get_by_role("status").filter(has_text=text).first).to_be_visible()

    def field(self, label):
        return self.page.locator(f'xpath=//label[.="{label}"]/following::input[not(@type="hidden")]').first

    def type(self, label, keys):
        """Key by key, over what the field holds."""
        self.field(label).click()
        self.page.keyboard.press("Control+a")
        self.page.keyboard.type(keys)

    def click(self, *texts):
        for text in texts:
            self.page.get_by_text(text, exact=True).first.click()

    def tick(self, label):
        """By the keyboard, since a click can miss a box whose folder is still sliding open."""
        expect(self.field(label)).to_be_visible()
        self.field(label).press("Space")
        expect(self.field(label)).to_be_checked()

    def choose(self, label, option):
        self.field(label).click()
        self.page.get_by_role("option", name=option, exact=True).click()

    def drop(self, files):
        """On the scene. A file's content is its bytes, or a number of zeros."""
        listed = [[name, c if isinstance(c, int) else base64.b64encode(c).decode()] for name, c in files.items()]
        self.scene.dispatch_event("drop", {"dataTransfer": self.page.evaluate_handle(DROP, listed)})

    def download(self, ending=".npz"):
        if self.field("Format").input_value() != ending:
            self.choose("Format", ending)
        with self.page.expect_download() as download:
            self.click("Download")
        return Interaction.load(download.value.path()) if ending == ".npz" else download.value.path()

    def sees(self, name, such_that=lambda found: True):
        """The (column, row) of the scene's pixels that have a thing's colour, once there are some."""
        for _ in range(60):
            hidden = "[role=alert] { visibility: hidden }"
            shot = self.page.screenshot(clip=self.scene.bounding_box(), style=hidden)
            picture = Image.open(io.BytesIO(shot)).convert("RGB")
            found = np.argwhere(COLORS[name](*np.array(picture, int).transpose(2, 0, 1)))[:, ::-1]
            if folder := os.environ.get("ROG_SCREENSHOTS"):
                picture.save(f"{folder}/{name}.png")
            if len(found) > 8 and such_that(found):
                return found
        pytest.fail(f"The page never showed the {name} as expected.")


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=FLAGS)


@pytest.fixture
def open_tab(browser):
    """Opens a viewer's address, and checks that the page has no errors and asks no other host for anything."""
    hosts, errors = set(), []

    def opened(url, width=900, height=650):
        page = context.new_page()
        page.on("pageerror", errors.append)
        page.set_viewport_size({"width": width, "height": height})
        page.goto(f"{url}/?fixedDpr=0.5")  # Half the pixels each way, to spare the software renderer.
        warning = page.get_by_role("alert").filter(has_text="Software WebGL")
        warning.get_by_role("button").click()
        return Tab(page)

    with browser.new_context() as context:
        context.set_default_timeout(PATIENCE)
        context.on("request", lambda request: hosts.add(urlsplit(request.url).hostname))
        yield opened
    assert hosts <= {"127.0.0.1", None} and not errors


@pytest.fixture
def serve():
    """Starts a viewer in this process."""

    def started(rog, clips=()):
        viewer = stack.enter_context(Viewer(lambda: rog, None, None, "127.0.0.1", 0))
        viewer._server.scene.configure_default_lights(cast_shadow=False)  # Both spare the software renderer.
        viewer._server.scene.remove_by_name("/floor")
        viewer.start(list(clips), None)
        threading.Thread(target=viewer.run, daemon=True).start()
        return viewer

    with ExitStack() as stack:
        yield started
