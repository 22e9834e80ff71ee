"""The model, and what it remembers between requests. One thread at a time uses it."""

from collections.abc import Callable
from typing import Any

from cachetools import FIFOCache, LRUCache

from rog_models import Interaction, MeshError, SceneError, Synthesizer
from rog_models.geometry.mesh import ObjectMesh, mesh_from_arrays
from rog_models.runtime import release_memory, single_threaded
from rog_ros.serving.meshes import ReceivedMesh
from rog_ros.serving.requests import ModelInput

KEPT_RESULTS = 16  # Requests that a later one can continue from.
_KEPT_MESHES = 4


class Engine:
    rog: Synthesizer  # From `load` to `unload`.

    def __init__(self) -> None:
        self._meshes: LRUCache[str, ObjectMesh] = LRUCache(_KEPT_MESHES)
        self._results: FIFOCache[str, list[Interaction]] = FIFOCache(KEPT_RESULTS)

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
        release_memory()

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
        mesh = self.prepare(model_input.mesh) if model_input.mesh else None
        after = self._earlier(*model_input.after) if model_input.after else None
        clips = self.rog.variations(
            mesh, model_input.commands, model_input.count, after=after, progress=progress, **model_input.options
        )
        self._results[request_id] = clips
        return clips

    def _earlier(self, request_id: str, variation: int, time: float) -> Interaction:
        if request_id not in self._results:
            raise SceneError(f"after is {request_id[:64]!r}, which is not among the last {KEPT_RESULTS} results.")
        clips = self._results[request_id]
        if variation >= len(clips):
            raise SceneError(f"after_variation is {variation}; that request has the variations 0 to {len(clips) - 1}.")
        return clips[variation] if time == -1 else clips[variation].until(time)
