"""The augmentation's tuning numbers, in metres and radians unless they count frames. A pair is a range to draw from."""

from typing import NamedTuple

Range = tuple[float, float]


class AugmentTuning(NamedTuple):
    # The mix of examples, for weights that walk. The rest are clips that are left to the generator.
    walk_share: float = 0.37  # Walks with empty hands,
    planned_share: float = 0.49  # and clips on the legs of a walk.
    bound_share: float = 0.4  # Of those walks, the ones told of an object that they are still far from.
    known_share: float = 0.7  # Of the windows, those whose first key frames are given.
    own_object_share: float = 0.06  # Of the clips, those that keep their captured object.
    # Walks.
    walk_tempo: Range = 0.9, 1.2  # The speed of time.
    long_strides: Range = 1.0, 1.15  # The strides' scale,
    short_strides: Range = 0.6, 1.0  # or for a share of the walks, this.
    short_share: float = 0.3
    # A clip on the legs of a walk.
    phase_shares: tuple[float, float, float, float] = 0.4, 0.32, 0.2, 0.08  # Taking, leaving, under way, on the spot.
    walking_up_share: float = 0.75  # Of those that take the object.
    piece_frames: Range = 80, 130  # Of a walk before or after a rest.
    grasp_delay: Range = 10, 26  # Frames from the last footfall.
    step_delay: Range = 6, 20  # Frames between the footfalls and the plan's picking up or putting down.
    laden_paces: Range = 0.55, 1.5  # As shares of the action's speed.
    own_asymmetry: float = 0.65  # The share of the clip in its blend with its mirror image.
    crouch: Range = 0.04, 0.14  # As the pelvis sinks over this range, the clip's legs are added to the walk's.
    bobbing: float = 0.7  # The share of the pelvis's rise and fall that a carried object follows.
    lean_in: tuple[float, float, float] = (
        -0.12,
        0.12,
        0.2,
    )  # The pelvis's shift to reach: least, most, more if overhead.
    # Other bodies.
    height: tuple[float, float] = 1.75, 0.13  # The mean and the standard deviation.
    default_build: Range = 0.3, 1.0  # The share of the default body in the proportions.
    bone_scale: Range = 0.93, 1.07
    clip_tempo: Range = 0.95, 1.25  # A clip's length, as a share of the captured one.
    # Other objects. Heights of grips are shares of the body's height.
    carrying_grip: Range = 0.46, 0.54  # The highest, to lift,
    sliding_grip: Range = 0.54, 0.64  # and to push or pull.
    side_grip: Range = 0.8, 1.0  # As a share of the object's height.
    side_depths: tuple[float, float] = 0.28, 0.1  # How far along its sides the hands go at most, to lift and to pull.
    top_depth: float = 0.07  # And how far onto its top.
    spread_share: Range = 0.5, 0.8  # Half the distance between hands on one face, as a share of its half width,
    spread: Range = 0.17, 0.28  # and at most.
    drop_cost: float = 0.3  # For each metre that a grip is lowered to find a surface.
    carrying_height: Range = 0.95, 1.25  # Of the hands, at most,
    least_lift: Range = 0.22, 0.32  # though the object rises this far.
    tilt_share: Range = 0.6, 1.0  # Of the captured tilt,
    most_tilt: float = 0.4  # up to this.
    turned_over: float = 1.2  # An object that was tilted further is kept upright.
    # What counts as clean.
    worst_miss: float = 0.04  # Of a palm or a toe.
    worst_acceleration: float = 7.5  # mm a frame squared.
    worst_through_body: float = 0.02


AUGMENT = AugmentTuning()
