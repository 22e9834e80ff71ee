"""The model, and what it remembers between requests. One thread at a time uses it."""

from collections.abc import Callable
from typing import Any

from cachetools import FIFOCache, LRUCache

from rog_models import Interaction, MeshError, SceneError, Synthesizer
from rog_models.geometry.mesh import ObjectMesh, mesh_from_arrays
from rog_models.runtime import release_memory, single_threaded
from rog_models.steps import WALK
from rog_ros.serving.meshes import ReceivedMesh
from rog_ros.serving.requests import ModelInput

KEPT_RESULTS = 16  # Requests that a later one can continue from.
_KEPT_MESHES = 4


class Engine:
    rog: Synthesizer  # From `load` to `unload`.

    def __init__(self) -> None:
        self._meshes: LRUCache[str, ObjectMesh] = LRUCache(_KEPT_MESHES)
        self._results: FIFOCache[str, list[Interaction]] = FIFOCache(KEPT_RESULTS)
        self._last_command: tuple[Interaction, str, float] | None = None  # With its mesh's hash, and the height.
        self.latest: Interaction | None = None  # The result that the player has.

    def load(self, **options: Any) -> None:
        """Replace the model with a warm one, or raise and keep the old."""
        # This may not be the worker's thread. If it started an OpenMP pool of its own, there would be more such
        # threads than cores, and they would sleep between operations: requests then take twice as long.
        with single_threaded():
            rog = Synthesizer(**options)
            rog.warm_up()
        self.rog = rog

    def unload(self) -> None:
        """Drop the model and the earlier results, and give their memory back to the system and the GPU."""
        vars(self).pop("rog", None)
        self._meshes.clear()
        self._results.clear()
        self.reset()
        release_memory()

    def reset(self) -> None:
        """Let the next command on the topic start afresh."""
        self._last_command = self.latest = None

    def prepare(self, received: ReceivedMesh) -> Any:
        """The mesh as the model takes it. A mesh that is refused keeps the reason, for later requests."""
        if received.arrays is None:
            raise MeshError(received.problem)
        try:
            mesh = self._meshes.get(received.hash) or mesh_from_arrays(*received.arrays, up="z")
            prepared = self.rog.prepare(mesh)
        except MeshError as error:
            received.problem, received.arrays = str(error), None
            raise
        self._meshes[received.hash] = mesh
        return prepared

    def generate(
        self, request_id: str, model_input: ModelInput, progress: Callable[[str, float], None]
    ) -> list[Interaction]:
        sent, world, options = model_input.mesh, model_input.world, model_input.options
        after = self._earlier(*model_input.after) if model_input.after else self._continued(model_input)
        mesh = self.prepare(sent) if sent else world[model_input.part] if model_input.part else None
        options = options | {"after": after, "world": world if world.parts else None}
        options |= {"height": None} if after and model_input.is_command else {}
        clips = self.rog.variations(mesh, model_input.commands, model_input.count, progress=progress, **options)
        self._results[request_id], self.latest = clips, clips[0]
        if model_input.is_command:
            kept = self._last_command[1] if self._last_command and after and not model_input.part else ""
            self._last_command = clips[0], sent.hash if sent else kept, model_input.options["height"]
        return clips

    def _continued(self, model_input: ModelInput) -> Interaction | None:
        """The last command on the topic, if this is another for the same person, and for no other mesh."""
        if not (model_input.is_command and self._last_command and WALK in self.rog.actions):
            return None
        (clip, mesh_hash, height), sent = self._last_command, model_input.mesh
        is_other_mesh = sent and clip.has_object and sent.hash != mesh_hash
        return None if is_other_mesh or height != model_input.options["height"] else clip

    def _earlier(self, request_id: str, variation: int, time: float) -> Interaction:
        if request_id not in self._results:
            raise SceneError(f"after is {request_id[:64]!r}, which is not among the last {KEPT_RESULTS} results.")
        clips = self._results[request_id]
        if variation >= len(clips):
            raise SceneError(f"after_variation is {variation}; that request has the variations 0 to {len(clips) - 1}.")
        return clips[variation] if time == -1 else clips[variation].until(time)
