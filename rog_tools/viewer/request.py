"""The controls that make a request: the mesh, the command and the places."""

import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import viser

from rog_models.errors import InputError
from rog_models.geometry.frames import AXES, COMMON_UNITS
from rog_models.geometry.furniture import demo_object
from rog_models.geometry.reading import load_mesh
from rog_models.interaction import Interaction
from rog_tools.viewer.actor import add_object
from rog_tools.viewer.desk import Desk
from rog_tools.viewer.marks import Mark
from rog_tools.viewer.playback import MAX_CLIPS, Playback

if TYPE_CHECKING:
    from rog_models.geometry.mesh import ObjectMesh
    from rog_models.synthesizer import Synthesizer

MAX_UPLOAD_BYTES = 256 << 20
_AS_STATED = "as in the file"
# viser has no drop target, so this one hands its file to the upload button's hidden input.
_DROP_ZONE = """<div style="margin:0 .75em .5em;padding:1em;border:1px dashed gray;border-radius:4px;font-size:.8em;
text-align:center" ondragover="event.preventDefault()" ondrop="event.preventDefault();
const input = document.querySelector('input[type=file]'); input.files = event.dataTransfer.files;
input.dispatchEvent(new Event('change', {bubbles: true}))">Drop a mesh or a saved .npz here</div>"""


class Request:
    """`person` is the generator's options for the body."""

    def __init__(
        self,
        server: viser.ViserServer,
        desk: Desk,
        playback: Playback,
        synthesizer: Callable[[], "Synthesizer"],
        person: dict[str, Any],
    ) -> None:
        self._scene, self._desk, self._playback, self._person = server.scene, desk, playback, person
        self._rog = cache(synthesizer)
        self._file: viser.UploadedFile | None = None
        self._mesh: ObjectMesh | None = load_mesh(demo_object())
        self._preview = self._scene.add_frame("/preview", show_axes=False)
        gui = server.gui
        with gui.add_folder("Request", order=-3):
            gui.add_html(_DROP_ZONE)
            self._upload = gui.add_upload_button("Choose a file")
            self._command = gui.add_text("Command", "lift the chair")
            with gui.add_folder("Places", expand_by_default=False):
                self._start = Mark(server, "Object", (0, 0, 0), (196, 110, 20))
                self._person_at = Mark(server, "Person", (-1, 0, 0), (32, 132, 160))
                self._via = Mark(server, "Waypoint", (1, 1, 0), (130, 130, 130))
                self._goal = Mark(server, "Goal", (2, 0, 0), (50, 190, 100))
                self._goal_yaw = gui.add_checkbox("Goal's yaw too", False)
            with gui.add_folder("Options", expand_by_default=False):
                self._units = gui.add_dropdown("Units", [_AS_STATED, *COMMON_UNITS])
                self._up = gui.add_dropdown("Up axis", [_AS_STATED, *AXES])
                self._count = gui.add_number("Variations", 1, min=1, max=MAX_CLIPS, step=1)
                self._seed = gui.add_text("Seed", "", hint="Leave empty to draw one")
            gui.add_button("Generate").on_click(desk.handler("generating", lambda _: self._generate()))
        self._upload.on_upload(desk.handler("reading the file", lambda _: self._open(self._upload.value)))
        for option in self._units, self._up:
            option.on_update(desk.handler("reading the mesh", lambda _: self._read_mesh()))

    def welcome(self) -> str:
        """Show the demo chair and load the model, so that the first request does not wait for it."""
        self._show_mesh()
        self._rog().warm_up()
        return f"Ready. These weights know: {', '.join(self._rog().actions)}."

    def play(self, clips: list[Interaction]) -> None:
        self._playback.play(clips)
        self._preview.visible = not clips

    def _open(self, file: viser.UploadedFile) -> str:
        if len(file.content) > MAX_UPLOAD_BYTES:
            raise InputError(f"{file.name} is larger than {MAX_UPLOAD_BYTES >> 20} MiB. Use rog generate for it.")
        if file.name.lower().endswith(".npz"):
            self.play([_read(file, Interaction.load)])
            return f"Playing {file.name}."
        self._file = file
        return self._read_mesh()

    def _read_mesh(self) -> str:
        if self._file is None:
            return "The units and the up axis will apply to your mesh file."
        units, up = (None if option.value == _AS_STATED else option.value for option in (self._units, self._up))
        self._mesh, self._preview.visible = None, False  # A refused file must not leave the last one in its place.
        self._mesh = mesh = _read(self._file, lambda path: load_mesh(path, units=units, up=up))
        self._show_mesh()
        size = " x ".join(f"{edge:.2f}" for edge in mesh.size)
        return f"{self._file.name} measures {size} m, read with units {mesh.units} and up {mesh.up}."

    def _show_mesh(self) -> None:
        assert self._mesh
        self._preview.position = -self._mesh.anchor
        add_object(self._scene, "/preview/mesh", self._mesh.vertices, self._mesh.faces, self._mesh.glb)
        self.play([])

    def _generate(self) -> str:
        if self._mesh is None:
            raise InputError("The last mesh file was refused. Choose another, or set its units or up axis.")
        seed, goal, via = self._seed.value.strip(), self._goal.pose, self._via.pose
        if seed and not (seed.isdecimal() and len(seed) < 20):
            raise InputError(f"The seed is {seed!r}. It must be a whole number, or empty.")
        clips = self._rog().variations(
            self._mesh,
            self._command.value,
            min(int(self._count.value), MAX_CLIPS),
            seed=int(seed) if seed else None,
            object_at=self._start.pose,
            person_at=self._person_at.pose,
            via=[via[:2]] if via else [],
            goal=goal and goal[: 2 + self._goal_yaw.value],
            progress=self._desk.progress,
            **self._person,
        )
        self.play(clips)
        return "Done."


def _read(file: viser.UploadedFile, reader: Callable[[Path], Any]) -> Any:
    """Read an upload in an empty folder and under a name of ours, so that its own name reaches no path."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "upload." + "".join(filter(str.isalnum, Path(file.name).suffix))[:8])
        path.write_bytes(file.content)
        try:
            return reader(path)
        except InputError as error:
            raise InputError(str(error).replace(str(path), file.name)) from error
