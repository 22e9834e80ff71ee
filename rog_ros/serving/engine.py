"""The model, and the meshes that it has prepared. One thread at a time uses it."""

from collections.abc import Callable, Sequence
from typing import Any

from cachetools import LRUCache

from rog_models import Interaction, MeshError, Synthesizer
from rog_models.geometry.mesh import ObjectMesh, mesh_from_arrays
from rog_models.runtime import release_memory, single_threaded
from rog_models.world.keep_clear import Planned, keep_clear
from rog_ros.serving.meshes import ReceivedMesh
from rog_ros.serving.requests import ModelInput

_KEPT_MESHES = 4


class Engine:
    rog: Synthesizer  # From `load` to `unload`.

    def __init__(self) -> None:
        self._meshes: LRUCache[str, ObjectMesh] = LRUCache(_KEPT_MESHES)

    def load(self, **options: Any) -> None:
        """Replace the model with a warm one, or raise and keep the old."""
        # This may not be the worker's thread. If it started an OpenMP pool of its own, there would be more such
        # threads than cores, and they would sleep between operations: requests then take twice as long.
        with single_threaded():
            rog = Synthesizer(**options)
            rog.warm_up()
        self.rog = rog

    def unload(self) -> None:
        """Drop the model, and give its memory back to the system and the GPU."""
        vars(self).pop("rog", None)
        self._meshes.clear()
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
        self,
        asked: ModelInput,
        progress: Callable[[str, float], None],
        others: Sequence[Planned] = (),
        gap: float = 0.0,
    ) -> list[Interaction]:
        """The variations of a request. With `others`, there is one, which stays `gap` metres from them."""
        mesh = self.prepare(asked.mesh) if asked.mesh else asked.world[asked.part] if asked.part else None
        options: dict[str, Any] = {"world": asked.world if asked.world.parts else None, "progress": progress}
        options |= asked.options
        if others:
            return [keep_clear(self.rog, mesh, asked.commands, others, gap=gap, **options)]
        return self.rog.variations(mesh, asked.commands, asked.count, **options)
