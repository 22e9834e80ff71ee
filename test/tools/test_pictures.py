from dataclasses import fields, replace

import numpy as np
import pytest
import trimesh
from PIL import Image, ImageSequence

from rog_models import InputError
from rog_tools.export import export
from rog_tools.render.pictures import hand_sheet, sheet
from rog_tools.render.raster import Camera, ray
from rog_tools.render.renderer import ClipRenderer
from rog_tools.render.shading import Surface, View


@pytest.mark.parametrize("seed", range(5))
def test_each_pixel_has_the_nearest_triangle_on_its_ray(seed):
    rng = np.random.default_rng(seed)
    corners = rng.uniform(-1, 1, (12, 3, 3)).astype(np.float32)
    camera = Camera.framing(corners.reshape(-1, 3), rng.uniform(0, 6), rng.uniform(0, 1.4), 6, (40, 30))
    inverse_depth = camera.rasterize(corners.reshape(-1, 3), np.arange(36, dtype=np.int32).reshape(-1, 3))[0]
    rays = np.reshape([ray(camera, *pixel) for pixel in np.ndindex(30, 40)], (30, 40, 1, 3))
    a, b, c = corners.transpose(1, 0, 2)
    equations = np.stack(np.broadcast_arrays(rays, a - b, a - c), axis=-1)
    depth, v, w = np.moveaxis(np.linalg.solve(equations, (a - camera.eye)[..., None])[..., 0], -1, 0)
    expected = np.where((v >= 0) & (w >= 0) & (v + w <= 1), 1 / depth, 0).max(axis=-1)
    assert (expected > 0).mean() > 0.15
    assert np.isclose(inverse_depth, expected, atol=1e-4).mean() > 0.998


def test_a_box_shades_the_floor_where_the_sun_is_hidden_however_it_is_wound():
    box = trimesh.creation.box((0.4, 0.4, 0.4)).apply_translation((0, 0, 0.8))
    view = View.of(np.array([(-1, -1, 0), (1, 1, 1.2), (1, -1, 0), (-1, 1, 0)], np.float32), 0, 0.5, (200, 200))
    colors, flat = np.full((8, 3), 200, np.uint8), np.zeros((0, 3), np.float32)
    picture, inside_out = (
        np.array(view.picture(Surface(box.vertices.astype("f4"), faces.astype("i4"), colors, flat)), int)
        for faces in (box.faces, box.faces[:, ::-1])
    )
    light = view.sun.R_camera_world[2]
    column, row, _ = view.camera.project(np.array([(0, 0, 0.8) - 0.8 * light / light[2]], np.float32))[0].astype(int)
    assert (np.array(view.floor)[row, column] - picture[row, column]).min() > 30
    assert np.abs(picture - inside_out).mean() < 0.05


def test_a_sheet_has_a_row_for_each_clip(clip, tumbling):
    page = np.array(sheet([clip, tumbling(0, frames=1)], ["one", "two\nlines \u4e2d"], frames=3, size=(100, 120)))
    assert page.shape == (2 * 142, 4 * 100, 3)
    assert all(cell.std() > 10 for row in np.split(page, 2) for cell in np.split(row[40:], 4, axis=1))


def test_a_gif_moves_and_lasts_as_long_as_the_clip(clip, tmp_path):
    moving = [field.name for field in fields(clip) if np.shape(getattr(clip, field.name))[:1] == (clip.frames,)]
    short = replace(clip, **{name: getattr(clip, name)[30:60] for name in moving})
    export(short, tmp_path / "a.GIF")
    with Image.open(tmp_path / "a.GIF") as gif:
        frames = [(frame.info["duration"], np.array(frame.convert("L"), int)) for frame in ImageSequence.Iterator(gif)]
    assert sum(duration for duration, _ in frames) == 1000
    assert (np.abs(frames[0][1] - frames[-1][1]) > 20).mean() > 0.005


def test_footsteps_are_where_each_foot_rests(clip):
    steps = ClipRenderer(clip).footsteps()
    assert {side for side, _ in steps} == {0, 1}
    assert all(clip.joint_positions[frame, 10 + side, 2] < 0.05 for side, frame in steps)


def test_close_ups_show_a_hand_on_the_object(clip):
    red, _, blue = np.array(hand_sheet([clip], size=80), int).transpose(2, 0, 1)
    assert red.shape == (80, 160) and (red > blue + 40).mean() > 0.03 and (abs(red - blue - 15) < 8).mean() > 0.03
    with pytest.raises(InputError, match="No hand"):
        hand_sheet([clip.until(0.1)])
