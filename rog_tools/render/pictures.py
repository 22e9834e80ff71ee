"""Contact sheets and animated GIFs."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from rog_models.body.mannequin import Mannequin
from rog_models.body.skeleton import WRISTS
from rog_models.errors import InputError
from rog_models.interaction import Interaction
from rog_tools.render.renderer import ClipRenderer
from rog_tools.render.shading import BACKGROUND

if TYPE_CHECKING:
    from rog_models.world.part import Part

GIF_FPS = 20  # A GIF counts in hundredths of a second, so 30 cannot be met.
LONGEST_GIF = 300  # Seconds. Its pictures are all held in memory.
_INK = (40, 48, 62)
_TITLE_HEIGHT, _TITLE_FONT_SIZE, _MARGIN = 22, 15, 6  # Pixels.
_STILL_CAMERA_TRAVEL = 2.5, 7.0  # Metres, without and with scenery. A GIF's camera follows one who goes further.
_HAND_VIEWS = np.array([(1, 0, 0.35), (0.4, 0.6, 1)])  # From the left palm: its thumb's side, and over the knuckles.


def sheet(
    clips: Sequence[Interaction],
    labels: Sequence[str] | None = None,
    *,
    frames: int | Sequence[int] = 6,
    above: bool = True,
    size: tuple[int, int] = (240, 260),
    azimuth: float | None = None,
    figure: Mannequin | None = None,
    scenery: Sequence["Part"] = (),
) -> Image.Image:
    """A labelled row for each clip: `frames` evenly spaced pictures or the listed ones, then one from above.

    Hands and feet are red while they are on the object. Left footsteps are blue and right ones pink; the object's
    path is orange. A floor tile is 0.5 m. `azimuth` places the camera in the world, in radians from +X.
    `scenery` is the parts of a world, such as `world.around(clip).parts`.
    """
    titles = [f"{clip.command} (seed {clip.seed})" for clip in clips] if labels is None else labels
    if not clips or len(titles) != len(clips):
        raise InputError(f"A sheet needs clips and a label for each; got {len(clips)} and {len(titles)}.")
    width, height = size[0], size[1] + _TITLE_HEIGHT
    columns = (frames if isinstance(frames, int) else len(frames)) + above
    page = Image.new("RGB", (columns * width, len(clips) * height), BACKGROUND)
    pen = ImageDraw.Draw(page)
    for row, (clip, title) in enumerate(zip(clips, titles, strict=True)):
        renderer, top = ClipRenderer(clip, figure, contacts=True, scenery=scenery), row * height + _TITLE_HEIGHT
        shown = np.linspace(0, clip.frames - 1, frames).round().astype(int) if isinstance(frames, int) else frames
        for column, picture in enumerate(renderer.from_side(list(shown), size, follow=True, azimuth=azimuth)):
            page.paste(picture, (column * width, top))
            pen.text((column * width + _MARGIN, top + 2), f"{clip.times[shown[column]]:.1f} s", _INK)
        if above:
            page.paste(renderer.from_above(size), (page.width - width, top))
        pen.text((_MARGIN, row * height + 3), " ".join(title.split()), _INK, ImageFont.load_default(_TITLE_FONT_SIZE))
    return page


def hand_sheet(clips: Sequence[Interaction], size: int = 200, columns: int = 8) -> Image.Image:
    """Two close-ups for each clip in which a hand holds: the hand that holds longest, in the middle of that time."""
    pictures = []
    for clip in (clip for clip in clips if clip.contacts[:, :2].any()):
        hand, renderer = int(clip.contacts[:, :2].sum(axis=0).argmax()), ClipRenderer(clip)
        held = np.flatnonzero(clip.contacts[:, hand])
        frame = int(held[len(held) // 2])
        for x, y, z in (_HAND_VIEWS * (1, 1 - 2 * hand, 1)) @ renderer.R_world_joint[frame, WRISTS[hand]].T:
            pictures.append(
                renderer.close_up(frame, hand, (size, size), np.arctan2(y, x), np.arctan2(z, np.hypot(x, y)))
            )
    if not pictures:
        raise InputError("No hand holds anything in these clips.")
    page = Image.new("RGB", (min(columns, len(pictures)) * size, -(-len(pictures) // columns) * size), BACKGROUND)
    for number, picture in enumerate(pictures):
        page.paste(picture, (number % columns * size, number // columns * size))
    return page


def write_gif(
    clip: Interaction,
    path: Path,
    figure: Mannequin | None = None,
    size: tuple[int, int] = (480, 360),
    scenery: Sequence["Part"] = (),
    renderer: ClipRenderer | None = None,
) -> None:
    """Write the clip from the side as a GIF that loops and plays in real time. A `renderer` may draw it instead."""
    if clip.duration > LONGEST_GIF:
        raise InputError(
            f"The clip lasts {clip.duration:.0f} s, and a GIF at most {LONGEST_GIF} s. Write a .png or a .glb."
        )
    frames = np.arange(0, clip.frames - 0.5, clip.fps / GIF_FPS).round().astype(int).tolist()
    travel = np.linalg.norm(np.ptp(clip.joint_positions[:, 0, :2], axis=0))
    renderer = renderer or ClipRenderer(clip, figure, scenery=scenery)
    follow = bool(travel > _STILL_CAMERA_TRAVEL[bool(scenery)])
    # One palette for all frames keeps still pixels the same, which the format then leaves out.
    samples = renderer.from_side(frames[:: len(frames) // 4 + 1], size, follow)
    palette = Image.fromarray(np.concatenate(list(samples))).quantize(255, Image.Quantize.MAXCOVERAGE, kmeans=2)
    first, *rest = (
        p.quantize(palette=palette, dither=Image.Dither.NONE) for p in renderer.from_side(frames, size, follow)
    )
    first.save(path, save_all=True, append_images=rest, duration=1000 // GIF_FPS, loop=0, optimize=False)
