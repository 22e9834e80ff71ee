"""What a result is, in a few lines of plain text."""

from rog_models.interaction import Interaction


def summary(clip: Interaction) -> dict[str, str]:
    """One line of text for each heading that has something to say."""
    size = " x ".join(f"{edge:.2f}" for edge in clip.object_size)
    lines = {
        "command": clip.command,
        "understood": ", then ".join(clip.actions),
        "seed": str(clip.seed),
        "motion": f"{clip.duration:.1f} s, {clip.frames} frames",
        "object": f"{size} m, read with units {clip.units} and up {clip.up}" * clip.has_object,
        "mass": f"{clip.mass:.3g} kg" * bool(clip.mass),
        "quality": ", ".join(f"{name} {value:.3g}" for name, value in clip.quality.items()),
    }
    return {name: one_line(text) for name, text in lines.items() if text}


def one_line(text: str) -> str:
    """The text without line breaks, or the control characters that a terminal would obey."""
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in " ".join(text.split()))
