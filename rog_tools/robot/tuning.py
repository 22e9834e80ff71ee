"""The tuning numbers of retargeting. Lengths are in metres, angles in radians and times in seconds."""

from dataclasses import dataclass, replace
from typing import Any


@dataclass(frozen=True)
class Pass:
    """The settings of one pass over a clip. Weights are per metre, per unit of a direction or per radian of a joint."""

    standing_foot: float = 300
    swinging_foot: float = 12
    foot_turn: float = 0.12  # Metres: a foot's directions weigh this much times its place.
    stance_shift: float = 1  # The share of the feet's common miss that counts. Under 1, the robot may stand elsewhere.
    balance: float = 6  # The centre of mass, seen from above.
    hip_height: float = 5
    pelvis: float = 0.7
    chest: float = 1.3
    straightening: float = 0.8  # The most of a person's stoop that a shorter robot leaves out.
    thigh: float = 1.5
    arm: float = 2.5  # The upper arm and the forearm.
    holding_arm: float = 1.6
    hand_turn: float = 0.15
    reach: float = 5  # A palm on its way to a grip.
    grip: float = 25  # A holding palm, along the surface.
    grip_gap: float = 50  # And across it.
    grip_turn: float = 0.3
    joint_limit: float = 2.5  # At the limit itself.
    contact: float = 1000  # Against an overlap.
    rest: float = 0.05
    inertia: float = 1.5  # Against leaving the joint angles that the frames before lead to.
    clearance: float = 0.0  # Metres that the legs and the trunk keep from obstacles, beyond `Tuning.clearance`.
    reaching: float = 0.6  # The time in which a hand leaves the person's pose for its grip,
    standoff: float = 0.06  # and how far out from the surface it swings on the way.
    rising: float = 1.2  # The time before a grip at which it starts to rise to it,
    support: float = 0.3  # if the object is this high.
    exposure: float = 0.0  # How far up and out from the person's palm a survey looks for a grip.
    stride: float = 0.0  # The time between the frames that a survey solves.
    is_review: bool = False  # Whether a survey starts from the plan that failed, and not from the person's.


@dataclass(frozen=True)
class Tuning:
    # What a result must meet, or be refused.
    most_palm_gap: float = 0.04
    most_depth: float = 0.01  # Inside itself, an obstacle or the floor.
    most_foot_miss: float = 0.01  # Of a standing foot from its place.
    most_kick_gap: float = 0.06  # Of a foot from an object that it moves, at its nearest.
    joint_speed: float = 14.0

    # The robot's shapes.
    uncovered: float = 0.003  # How far a shape may stick out of its spheres.
    bulge: float = 0.005  # How far the spheres may stick out of a shape that is not round.
    thickest_hand: float = 0.1  # From the point that a mapping gives to the palm.
    neighbours: int = 3  # Links that are up to so many joints apart, and touch at rest, may overlap.
    clearance: float = 0.004  # Kept between shapes.
    touch: float = -0.002  # The same for a hand on an obstacle, and for a foot on the floor.
    lookout: float = 0.04  # Shapes that are nearer than this limit a step.
    most_contacts: int = 80

    # The feet.
    still: float = 0.15  # m/s, under which a heel or a toe stands.
    grounded: float = 0.04  # And the height under which it does.
    foot_pitch: float = 0.8  # The share of the person's that a foot without toes takes.
    flat: float = 0.06  # The person's pitch, up to which it lies flat.
    foot_lift: float = 0.015  # The least that a swinging foot rises.
    landing: float = 0.13  # The time in which a foot's weight grows to a standing one's.
    leg_reach: float = 0.99  # The share of its straight length that a leg stretches to.

    # The trunk.
    at_ease: float = 0.97  # The share of their full height that the hips of a robot that straightens rise to.
    posture_blur: float = 0.15

    # The hands.
    reach_blur: float = 0.12  # Of a palm's way to its grip.
    grip_shift: float = 0.15  # The furthest that a grip moves from the person's.
    same_face: float = 0.75  # The least cosine between the surface's normals there and at the person's grip.

    # The solver.
    blur: float = 0.08  # Of what the survey finds, and of the hips' height.
    survey_iterations: int = 3
    first_rounds: int = 4  # Of `iterations`, for the first frame.
    iterations: int = 8  # At most, for a frame.
    settled: float = 0.002  # The depth, and the miss of a standing foot, at which a frame is done.
    settled_turn: float = 0.12  # And the most that any joint turned in its last step.
    longest_step: float = 0.4
    shortening: float = 0.65  # Of each step after the third, so that one which overshoots comes to rest.
    longest_recovery: float = 0.03  # From an overlap, in one step.
    damping: float = 0.05
    momentum: float = 0.6  # The share of a joint's speed that it is expected to keep.
    limit_zone: float = 0.25  # From a joint's limit, within which it is pushed back;
    limit_share: float = 0.2  # but at most this share of its range.
    at_limit: float = 0.01  # The share of its range, within which a joint counts as at its limit.


TUNING = Tuning()
FINAL = Pass()
SURVEY = Pass(
    standing_foot=15, stance_shift=0.12, grip=4, grip_gap=30, contact=150, inertia=0.15, clearance=0.02, stride=0.167
)
# Looks closer at a plan that failed, and moves only the footprints and the grips that are in trouble.
REVIEW = replace(SURVEY, stance_shift=0.5, clearance=0.03, stride=0.067, is_review=True)
_ROUNDABOUT: dict[str, Any] = {"reaching": 0.8, "rising": 1.6, "support": -1, "standoff": 0.15}

# Each is a survey and a final pass. They are tried in turn, until one gives a motion that is not refused.
ATTEMPTS = (
    (SURVEY, FINAL),
    (REVIEW, replace(FINAL, swinging_foot=40)),
    (replace(SURVEY, stance_shift=0.2, exposure=0.08, **_ROUNDABOUT), replace(FINAL, grip_turn=0.15, **_ROUNDABOUT)),
    (replace(REVIEW, **_ROUNDABOUT), replace(FINAL, grip=10, **_ROUNDABOUT)),
    (replace(SURVEY, straightening=0), replace(FINAL, straightening=0)),
)
