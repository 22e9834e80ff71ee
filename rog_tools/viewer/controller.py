"""What each control of the page does.

A handler is a coroutine, which viser runs in the order of the user's actions. It notes at once what the page holds,
and leaves the slow part to a queue. So a request, or a download, is always of what the page held when it was asked for.
"""

import tempfile
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import viser

from rog_models.body.skeleton import DEFAULT_HEIGHT
from rog_models.errors import InputError
from rog_models.interaction import Interaction
from rog_models.mesh_io.formats import FORMATS as MESH_FORMATS
from rog_models.world.part import Part
from rog_models.world.world import World
from rog_tools.export import FORMATS, SCENES, Body, export, fitted
from rog_tools.formats.companions import WITH_COMPANIONS
from rog_tools.viewer import uploads
from rog_tools.viewer.camera import Cameras
from rog_tools.viewer.form import AS_IN_FILE, Request, RequestForm
from rog_tools.viewer.jobs import JobQueue
from rog_tools.viewer.marks import OBJECT, Mark, Pose
from rog_tools.viewer.objects import ObjectSource
from rog_tools.viewer.playback import MAX_CLIPS, Playback
from rog_tools.viewer.preview import Preview
from rog_tools.viewer.results import Result, ResultList
from rog_tools.viewer.rooms import Rooms
from rog_tools.viewer.status import Status
from rog_tools.viewer.wording import in_page_names

if TYPE_CHECKING:
    from rog_models.synthesizer import Synthesizer

_DIAMOND = np.array([(1, 0, 0), (0, 1, 0), (-1, 0, 0), (0, -1, 0)])
_ROOM_ROUND_MARK = 0.6 * _DIAMOND  # Metres, for its handle.
_ROOM_ROUND_OBJECT = 1.5 * _DIAMOND  # Metres, to place marks in.


class Controller:
    """`_source` is the object on screen, or the one that is being read for it. Generate always uses that one."""

    def __init__(
        self, server: viser.ViserServer, synthesizer: Callable[[], "Synthesizer"], body: Body, height: float | None
    ) -> None:
        self._synthesizer, self._body = cache(synthesizer), body
        self._person = {"rest_offsets": body.rest_offsets} if body else {}
        self.status, self._cameras, self._preview = Status(server), Cameras(server), Preview(server.scene)
        self.rooms, self.with_world = Rooms(server.scene, self._on_part, self._on_floor), False
        self._form = form = RequestForm(server, self._mark_moved, None if body else height or DEFAULT_HEIGHT)
        with server.gui.add_folder("Result", visible=False) as self._result_folder:
            with server.gui.add_folder(None):  # To line it up with the folder below.
                self._results = ResultList(server.gui)
            self.playback = Playback(server, self._cameras, body)
        with self.playback.controls:
            self._format = server.gui.add_dropdown("Format", [each for each in FORMATS if each not in WITH_COMPANIONS])
            server.gui.add_button("Download").on_click(self._on_download)
        # Generating can take minutes, which neither a download nor a look at an earlier result should wait for.
        self._work, self._views = JobQueue(self.status, self._refused), JobQueue(self.status, self._refused)
        self._downloads = JobQueue(self.status, lambda error: self.status.refuse("Not downloaded", _reason(error)))
        self._screen, self._closing = threading.RLock(), False
        self._use(ObjectSource.demo())
        form.upload.on_upload(self._on_upload)
        form.upload_world.on_upload(self._on_world)
        form.demo.on_click(self._on_demo)
        form.units.on_update(self._on_mesh_option)
        form.up.on_update(self._on_mesh_option)
        form.generate.on_click(self._on_generate)
        form.submit.on_submit(self._on_generate)
        self._results.dropdown.on_update(self._on_result)
        self.playback.variation.on_update(self._on_variation)

    def close(self) -> None:
        self._closing = True
        for queue in self._work, self._views, self._downloads:
            queue.close()

    def show_object(self) -> None:
        self._show_object(self._source)

    def show_rooms(self, world: World) -> None:
        self._form.show_supports(self.rooms.show(world))

    def load_model(self) -> None:
        """Load the model in the background, so that the first request does not wait for it."""

        def load() -> str:
            self._synthesizer().warm_up()
            return f"Ready. These weights know: {', '.join(self._synthesizer().actions)}."

        self._work.submit("loading the model", load)

    def play(self, name: str, clips: Sequence[Interaction]) -> None:
        """Keep and show clips that were made elsewhere."""
        clips = self._for_body(clips)
        sources = [ObjectSource.of_clip(f'"{clip.command}"', partial(lambda clip: clip, clip)) for clip in clips]
        self._use(sources[0])
        self.status.clear_refusal()
        self.status.say(f"Playing {name}. {self._keep(Result(name, clips, sources))}")

    async def _on_upload(self, event: viser.GuiEvent) -> None:
        try:
            files = uploads.files_in(event.target.value)
        except InputError as error:
            return self._refused(error)
        if not uploads.is_saved_result(files[0]):
            return self._open_object(self._source.followed_by(files[0]))

        @cache
        def clips() -> list[Interaction]:
            return self._for_body([uploads.read(file, Interaction.load) for file in files])

        def play() -> str:
            try:
                result = Result(name, clips(), sources)
            except InputError:
                if self._source is sources[0]:  # The object on screen has not changed.
                    self._use(before)
                raise
            return f"Opened {name}. {self._keep(result)}"

        name, before = ", ".join(file.name for file in files), self._source
        sources = [ObjectSource.of_clip(f.name, partial(lambda n: clips()[n], n)) for n, f in enumerate(files)]
        self._use(sources[0])
        self._views.submit(f"reading {name}", play)

    async def _on_world(self, event: viser.GuiEvent) -> None:
        def load(upload: viser.UploadedFile) -> str:
            (file, *_) = uploads.files_in(upload)
            if (
                Path(file.name).suffix.lower().removeprefix(".") not in MESH_FORMATS
            ):  # Others name files on this machine.
                raise InputError(
                    "Rooms are loaded here from a mesh file. For others, start with `rog view --world FILE`."
                )
            self.show_rooms(uploads.read(file, World.load))
            self._fit_view()
            return f"Loaded {file.name}. Click an object, and then the floor where it is to go."

        self._views.submit("reading the rooms", partial(load, event.target.value))

    def _on_part(self, part: Part) -> None:
        self._open_object(ObjectSource.of_part(part))

    def _on_floor(self, x: float, y: float) -> None:
        self.status.say(f"{self._form.set_goal(x, y)} is at ({x:.2f}, {y:.2f}). Press Generate.")

    async def _on_demo(self, _: viser.GuiEvent) -> None:
        self._open_object(ObjectSource.demo())

    async def _on_mesh_option(self, event: viser.GuiEvent) -> None:
        if event.client is None:
            return
        units, up = (None if field.value == AS_IN_FILE else field.value for field in (self._form.units, self._form.up))
        if self._source.file:
            return self._open_object(replace(self._source, units=units, up=up))
        self._use(replace(self._source, units=units, up=up))
        self.status.say("This object is already upright and in metres. Units and Up axis will apply to your next mesh.")

    async def _on_generate(self, _: viser.GuiEvent) -> None:
        try:
            self._work.submit("generating", partial(self._generate, self._source, self._form.request()), refusable=True)
        except InputError as error:
            self._refused(error)

    async def _on_result(self, event: viser.GuiEvent) -> None:
        if event.client is None:
            return
        if (result := self._results.selected) is None:
            return self._open_object(self._source)
        self._use(result.sources[0])
        self._views.submit("drawing", lambda: f"Playing {result.name}." if self._show(result) else None)

    async def _on_variation(self, event: viser.GuiEvent) -> None:
        if event.client is not None and (result := self._results.selected):
            self._use(result.sources[min(self.playback.index, len(result.sources) - 1)])

    async def _on_download(self, event: viser.GuiEvent) -> None:
        if (clip := self.playback.chosen) and event.client:
            send = partial(self._send, event.client, clip, f"rog-{clip.seed}{self._format.value}")
            self._downloads.submit("writing the file", send, refusable=True)

    def _mark_moved(self, mark: Mark, settled: bool) -> None:
        if mark.place is OBJECT:
            self._place_preview()
        if settled or (mark.place is OBJECT and self._preview.mesh is None):
            self._views.submit("", partial(self._follow_mark, mark, settled))

    def _follow_mark(self, mark: Mark, settled: bool) -> None:
        """Show the object on its mark, beside any result, and keep the marks in view."""
        if mark.place is OBJECT and (source := self._source).is_usable:
            wanted = OBJECT in self._form.marked_places() or self.playback.chosen is None
            self._preview.show(source.mesh if wanted else None)
        if settled:
            self._fit_view(only_if_hidden=True)

    def _place_preview(self) -> None:
        at = part.place if (part := self._source.part) else None
        self._preview.move(self._form.marked_places().get(OBJECT) or (Pose(at.x, at.y, at.yaw, at.z) if at else None))

    def _use(self, source: ObjectSource) -> None:
        self._source = source
        self._form.show_object(source)

    def _open_object(self, source: ObjectSource) -> None:
        self._use(source)
        self._views.submit(f"reading {source.name}", partial(self._show_object, source))

    def _show_object(self, source: ObjectSource) -> str:
        self._preview.show(None)  # A refused file must not leave the last one in its place.
        mesh = source.mesh
        with self._screen:
            if self._source.is_same_object(source):
                self._place_preview()
                self._preview.show(mesh)
                self._show(None)
        size = " x ".join(f"{edge:.2f}" for edge in mesh.size)
        sentence = f"{source.name} measures {size} m, read with Units {mesh.units} and Up axis {mesh.up}."
        kept = " Earlier results are under Show." * self._result_folder.visible
        return (sentence if source.file else f"Showing {source.name}.") + kept

    def _generate(self, source: ObjectSource, request: Request) -> str:
        def progress(stage: str, fraction: float) -> None:
            if self._closing:
                raise InputError("The viewer is stopping.")
            self.status.progress(stage, fraction)

        mesh = (source.part or source.mesh) if request.needs_object else None
        options: dict[str, Any] = request.options | self._person | {"world": self.rooms.world}
        clips = self._synthesizer().variations(mesh, request.command, request.count, progress=progress, **options)
        return f"Done. {self._keep(Result(request.command, clips, [source] * len(clips), request.places))}"

    def _keep(self, result: Result) -> str:
        with self._screen:
            sentence = self._results.add(result)
            self._result_folder.visible = True
            self._show(result)
        return sentence

    def _show(self, result: Result | None) -> bool:
        """Put a result on screen, or take it off. One whose object the user has left meanwhile stays in the list."""
        with self._screen:
            if result and not any(map(self._source.is_same_object, result.sources)):
                return False
            self.playback.play(result.clips if result else [], result.places if result else {})
            self._results.select(result)
            shown = [each.part for each in result.clips[0].by_object()] if result else []
            self.rooms.hide({*shown, *([self._source.part.name] if self._source.part and not result else [])})
            if result:
                self._preview.show(None)
            self._fit_view(with_marks=not result)
            return True

    def _fit_view(self, with_marks: bool = True, only_if_hidden: bool = False) -> None:
        places, preview = self._form.marked_places() if with_marks else {}, self._preview.points()
        points = [
            self.playback.points(),
            preview,
            self.rooms.points,
            *(np.add((pose.x, pose.y, pose.z), _ROOM_ROUND_MARK) for pose in places.values()),
        ]
        if len(preview) and not only_if_hidden:
            points.append(preview.mean(axis=0) * (1, 1, 0) + _ROOM_ROUND_OBJECT)
        if len(everything := np.concatenate(points)):
            self._cameras.fit(everything, only_if_hidden)

    def _for_body(self, clips: Sequence[Interaction]) -> list[Interaction]:
        """The clips as they would be downloaded: solved again for the body, if one was given."""
        if len(clips) > MAX_CLIPS:
            raise InputError(f"The page plays at most {MAX_CLIPS} clips at once, not {len(clips)}.")
        return [fitted(clip, self._body) for clip in clips]

    def _send(self, client: viser.ClientHandle, clip: Interaction, name: str) -> str:
        world = self.rooms.world if self.with_world or not name.endswith(SCENES) else None
        with tempfile.TemporaryDirectory() as folder:
            export(clip, path := Path(folder, name), self._body, world)
            client.send_file_download(name, path.read_bytes(), save_immediately=True)
        return f"Sent {name}."

    def _refused(self, error: Exception) -> None:
        self.playback.is_old = self.playback.chosen is not None
        title = f"{error.file_name} was refused" if isinstance(error, uploads.UploadError) else "Refused"
        self.status.refuse(title, _reason(error) + " An old result was left on screen." * self.playback.is_old)


def _reason(error: Exception) -> str:
    if isinstance(error, InputError):
        return in_page_names(str(error))
    return f"Something went wrong, and the terminal has the details. {error}"
