"""The planner's tuning numbers, in metres, seconds and radians unless they count frames."""

from typing import NamedTuple


class PlanningTuning(NamedTuple):
    # Where the person stands.
    stand_off: float = 0.38  # From the object's near face.
    clearance: float = 0.36  # From the pelvis to the object's footprint, while walking round it.
    widest_grip: float = 0.55  # Half the width of an object that can still be held by its sides.
    long_object: float = 0.9  # An object is long if it is longer than this,
    long_aspect: float = 1.3  # and this many times as long as it is wide.
    # What is drawn at random when the request leaves it open.
    start_behind: tuple[float, float] = 0.05, 0.5  # The person's start, behind where they will stand,
    start_aside: tuple[float, float] = -0.25, 0.25  # and beside it.
    path_bend: tuple[float, float] = -0.25, 0.25  # Twice the path's sideways end, as a share of its length.
    path_share: tuple[float, float] = 0.5, 0.9  # Its length, as a share of the action's usual distance,
    shortest_path: float = 0.4  # but no less than this.
    # Headings.
    trail: float = 0.7  # How far the person trails the object, or leads it, through a bend.
    aligning: float = 1.0  # The distance over which the object turns into its path, or towards its final yaw,
    most_turn_moving: float = 0.4  # by no more than this angle. It turns the rest on the spot.
    shuffle: float = 0.55  # A shorter walk is made without turning to face it.
    turning_out: float = 0.45  # The distance over which the person turns into a walk,
    turning_in: float = 0.5  # and then towards the object.
    # Speeds.
    walking: float = 0.85  # Without the object.
    turning: float = 1.9  # The same, in rad/s.
    sidestepping: float = 0.36  # Round the object.
    bending: float = 4.0  # Of the direction of travel, in rad/s.
    paces: tuple[float, float] = 0.65, 1.3  # The range of all speeds, as shares of the usual ones.
    # Frames.
    reach: int = 24  # Before the grasp.
    rise: int = 36  # After the release.
    easing: float = 5.0  # The blur of each start and stop.
    pick_up_share: float = 0.6  # Of the action's pick-up time, in which the object stays over its place.


PLANNING = PlanningTuning()
