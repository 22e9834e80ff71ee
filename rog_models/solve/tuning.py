"""The solve's tuning numbers, in metres and radians unless they count frames.

A weight is one over the error that costs 1. A blur is a Gaussian's standard deviation, in frames.
"""

from typing import NamedTuple


class SolveTuning(NamedTuple):
    # The solver.
    pelvis_compliance: tuple[float, float, float] = 0.035, 0.035, 0.05  # The joints' are in body/limits.py.
    longest_step: float = 0.5  # In one iteration.
    at_limit: float = 0.02  # A joint this near its limit is held there.
    # The coarse pass, on every few frames; then the fine one, on all.
    stride: int = 3
    coarse_iterations: int = 8
    coarse_blur: float = 2.4  # Of the change, between iterations.
    upsampling_blur: float = 2.2  # Of the coarse pass's change.
    fine_iterations: int = 3
    fine_gain: float = 1.5  # On the weights of the hands and feet.
    fine_trunk: float = 0.15  # The trunk's share of its compliance, which keeps it smooth.
    # Weights. Of a pair, the second is added as the hand closes in or the foot comes to stand.
    palm_weights: tuple[float, float] = 60.0, 190.0
    toe_weights: tuple[float, float] = 100.0, 200.0
    sole_weights: tuple[float, float] = 6.0, 24.0
    palm_facing_weight: float = 7.0
    collision_weight: float = 125.0
    thumb_weight: float = 3.0  # Of a hand's spin, where it closes round a bar.
    balance_weight: float = 45.0
    balance_play: float = 0.02  # By which the centre of mass may be off its place.
    friction: float = 0.15  # Metres of lean, for a sliding object as heavy as the body,
    most_lean: float = 0.12  # and at most.
    # For kilograms that are pushed on a face, how far from that the pelvis is, as a share of the height.
    bracing: tuple[tuple[float, float], ...] = (10, 0.3), (60, 0.38)
    # The posture for a planned carry. Places of the hands are in shares of the body's height.
    stride_blur: float = 12.0  # Removes the steps from a walk.
    load_sway: float = 0.65  # The share of the pelvis's sway that a carried object follows.
    easy_levels: tuple[float, float] = 0.43, 0.75  # Between these heights,
    easy_reach: float = 0.22  # and up to so far ahead, a person need not bend;
    easy_margin: float = 0.13  # so far beyond, they have the captured posture.
    free_arm_share: float = 0.8  # By which a free arm keeps hanging while the trunk leans.
    reach_weight: float = 40.0
    going_in: float = 0.3  # Metres before its grip at which a hand comes to its height,
    beside_body: float = 0.15  # but no nearer than this to the body's middle,
    over_support: float = 0.05  # and so far above it.
    tiptoe: tuple[float, float] = 1.02, 0.1  # From this height, and over so much more, the heels rise
    tiptoe_pitch: float = 0.5  # by this angle.
    # IDF guidance.
    field_weight: float = 60.0
    field_damping: float = 2.0  # Across the directions that distances tell little about.
    field_iterations: int = 2
    # Collisions.
    gap: float = 0.01  # Left between the body and the object.
    free_hand_gap: float = 0.045  # More for a hand that holds nothing, so that it does not seem to brush the object.
    holding_hand_gap: float = -0.02
    flesh: float = 0.01  # By which two parts of the body may overlap.
    fade: float = 0.015  # A sphere that has only just come out is held there, less firmly over this distance.
    deepest: float = 0.1  # The most that a sphere is asked to move in one iteration.
    room_beneath: float = 0.12  # Under an object that is lower than this, there is no way out.
    step_back: float = 0.3  # The farthest that the whole body is moved to free the legs,
    step_back_overlap: float = 0.02  # which leaves this much for the solver.
    room_gap: float = 0.012  # Left between the body and the world's voxels.
    room_reach: float = 1.6  # From the person's floor pose, the farthest that the body gets.
    # The object.
    object_blur: float = 1.5
    hover: float = 0.025  # A height under this is noise, and the object rests.
    wobble: float = 0.03  # Likewise a tilt.
    moving_speed: float = 0.2  # Over this many m/s,
    moving_height: float = 0.08  # or this height, it must be touched.
    helping_hand: float = 0.7  # A hand is then put on it if it is this likely there, beside the likelier hand.
    shortest_hold: int = 12  # Nor does a hand let go for less.
    settling: int = 6  # After a grasp and before a release, the object's motion fades over these frames.
    letting_go: int = 14  # The last frames, in which a hold that the segment does not keep must have ended.
    # Grips. Costs are in metres from the generated palm.
    grip_candidates: int = 96
    facing_reward: float = 0.07  # For a surface that faces the palm.
    lowest_grip: float = 0.035
    low_cost: float = 2.0  # For each metre under that.
    carried_height: float = 0.15  # An object that rises this far is carried,
    on_top_cost: float = 0.15  # and not by palms laid on top of it.
    hand_width: float = 0.11
    crowding_cost: float = 1.5  # For each metre by which two grips are nearer than that.
    arm_length: float = 0.62
    forearm_points: tuple[float, float, float] = 0.1, 0.18, 0.26  # From the wrist towards the shoulder.
    forearm_radius: float = 0.03
    blocked_cost: float = 0.5  # For each metre by which one of those is nearer to the surface.
    hand_room: float = 0.06  # Round a grip. For each metre by which the world comes nearer,
    cramped_cost: float = 6.0  # it costs this.
    reaching: int = 11  # Frames in which a hand closes in on its grip, or leaves it.
    reaching_arc: float = 0.05  # How far it then bows out from the surface,
    reaching_gap: float = 0.08  # and how far it keeps clear at first.
    # Feet.
    flat_pitch: float = 0.1  # A foot that is pitched about this much or less is flat.
    pitch_range: tuple[float, float] = -0.6, 1.4  # From toes up to heel up.
    least_pivot: float = 0.15  # A standing foot that turns less does not turn.
    swing_clearance: float = 0.025  # The least height of the sole in the middle of a swing,
    highest_swing: float = 0.15  # and the most.
    swerve_height: float = 0.025  # A foot swerves round the object once it is this far up.
    just_lifted: int = 4  # For so long, a foot is too low to swerve round the other, and their footprints move apart.
    feet_apart: float = 0.13  # The ankles, sideways,
    passing: float = 0.17  # while one is less than this ahead of the other.
    toe_bend_height: float = 0.06  # Toes that are lower than this bend to lie on the floor.
    # The first frames, where they are given.
    first_frame_hold: int = 12  # The solver's changes fade in over these frames,
    first_frame_blend: int = 24  # and the given pose fades out over these,
    first_speed_blend: int = 10  # and its velocity over these.
    heaving: float = 0.012  # After an object that rises or sinks by more in a frame, they are blurred,
    heave_blur: float = 5.0  # by this.
    committed_step: int = 7  # A foot that lands within these comes down where it is heading.
    goal_blend: int = 45  # The frames in which a miss of the person's goal is made up.
    # The head.
    head_reach: tuple[float, float] = 0.6, 0.9  # Its largest pitch and yaw from the chest, to look at something.
    gaze_blur: float = 5.0


SOLVE = SolveTuning()
