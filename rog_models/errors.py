"""Every way in which a request is refused."""


class InputError(ValueError):
    """The base of every refusal. Its message names the cause and, where there is one, the cure."""


class MeshError(InputError):
    """The mesh cannot be read, or is not an object that a person can handle."""


class CommandError(InputError):
    """The command is empty, or asks for something that the weights cannot do."""


class SceneError(InputError):
    """A start, goal, waypoint, body, duration, seed or count is invalid or out of reach."""


class GripError(SceneError):
    """No grip holds the object up."""


class NoPathError(SceneError):
    """There is no way through the world. The message names what blocks it."""


class WorldError(InputError):
    """The world cannot be read, is too large, or lacks a part that was named."""


class QualityError(InputError):
    """The request is valid, but every attempt at it came out plainly broken."""


class WeightsError(InputError):
    """A weights folder is missing, damaged, or of a format that this version cannot read."""
