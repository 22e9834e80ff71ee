# mypy: disable-error-code="misc"
# mypy takes the `value` of viser's controls for read-only.
"""The results so far, from Generate, from files and from ROS."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count

import viser

from rog_models.interaction import Interaction
from rog_tools.summary import one_line
from rog_tools.viewer.marks import Place, Pose
from rog_tools.viewer.objects import ObjectSource

MAX_RESULTS = 20
_NO_RESULT = "the object alone"
_LABEL_LENGTH = 60


@dataclass(frozen=True, eq=False)
class Result:
    """Clips that are compared with each other, each with its object, and the places that were asked for."""

    name: str
    clips: Sequence[Interaction]
    sources: Sequence[ObjectSource]
    places: Mapping[Place, Pose] = field(default_factory=dict)


class ResultList:
    """A dropdown of the last `MAX_RESULTS`, newest first."""

    def __init__(self, gui: viser.GuiApi) -> None:
        self.dropdown = gui.add_dropdown("Show", [_NO_RESULT])
        self._results: dict[str, Result] = {}
        self._numbers = count(1)

    @property
    def selected(self) -> Result | None:
        return self._results.get(self.dropdown.value)

    def select(self, result: Result | None) -> None:
        self.dropdown.value = next((label for label, kept in self._results.items() if kept is result), _NO_RESULT)

    def add(self, result: Result) -> str:
        """Keep a result. Returns a sentence that says where it is, and which one had to make room."""
        number = next(self._numbers)
        results = {f"{number}: {one_line(result.name)[:_LABEL_LENGTH]}": result} | self._results
        sentence = f"It is result {number} under Show."
        if len(results) > MAX_RESULTS:
            oldest = next(label for label in reversed(results) if label != self.dropdown.value)
            del results[oldest]
            sentence += f" The list holds {MAX_RESULTS}, so result {oldest.partition(':')[0]} has left it."
        self._results, self.dropdown.options = results, [*results, _NO_RESULT]
        return sentence
