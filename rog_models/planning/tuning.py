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
    start_behind: tuple[float, float] = 0.4, 1.2  # The person's start, behind where they will stand,
    start_aside: tuple[float, float] = -0.25, 0.25  # and beside it.
    time_to_walk_up: float = 8.0  # With less for the whole step, they start at the object.
    path_bend: tuple[float, float] = -0.25, 0.25  # Twice the path's sideways end, as a share of its length.
    path_share: tuple[float, float] = 0.5, 0.9  # Its length, as a share of the action's usual distance,
    shortest_path: float = 0.4  # but no less than this.
    walk_distance: tuple[float, float] = 3.0, 5.0  # Of a walk without a goal.
    own_paces: tuple[float, float] = 0.96, 1.06  # A person's speeds, as shares of the usual ones,
    step_periods: tuple[float, float] = 0.93, 1.05  # and their steps' lengths in time.
    styles: tuple[tuple[float, float], ...] = (12, 24), (72, 82), (16, 21)  # The ranges of `style_of`'s figures.
    # Headings.
    trail: float = 0.7  # How far the person trails the object, or leads it, through a bend.
    aligning: float = 1.0  # The distance over which the object turns into its path, or towards its final yaw,
    most_turn_moving: float = 0.4  # by no more than this angle. It turns the rest on the spot.
    sidestep: float = 0.55  # A shorter walk is made without turning to face it,
    long_sidestep: float = 1.2  # and so is one up to this long that ends facing as it began.
    detour: float = 1.2  # From the object's widened footprint, a walk starts to bend round it.
    turning_out: float = 0.45  # The distance over which the person turns into a walk,
    turning_in: float = 0.5  # and then towards the object.
    # Speeds.
    walking: tuple[float, float, float] = 1.17, 0.5, 0.7  # Forwards, sideways and backwards, with empty hands.
    shuffling: float = 0.85  # The same, for weights that cannot walk.
    carrying: float = 0.95  # At least, with weights that can.
    turning: float = 1.9  # With empty hands, in rad/s.
    sidestepping: float = 0.36  # Round the object.
    bending: float = 4.0  # Of the direction of travel, in rad/s.
    paces: tuple[float, float] = 0.65, 1.3  # The range of all speeds, as shares of the usual ones.
    # Frames.
    reach: int = 24  # Before the grasp.
    rise: int = 36  # After the release.
    rest: int = 12  # At the end of a walk.
    shortest_hold: int = 45  # Between picking up and putting down.
    easing: float = 10.0  # The blur of each start and stop,
    shuffle_easing: float = 5.0  # and the same for weights that cannot walk.
    path_blur: float = 3.5  # Of the timed paths.
    pick_up_share: float = 0.6  # Of the action's pick-up time, in which the object stays over its place.
    # Steps. The cadence is that of captured walks: at a speed, a step's frames and the share in which it is lifted.
    cadence: tuple[tuple[float, float, float], ...] = (
        (0.25, 16.0, 0.68),
        (0.7, 18.5, 0.79),
        (1.1, 17.0, 0.84),
        (1.5, 14.3, 0.89),
        (1.9, 13.0, 0.9),
    )
    stepping_speed: tuple[float, float, float] = 0.08, 0.33, 0.27  # Steps are taken over a share of the peak speed,
    shortest_shift: float = 0.06  # between a least and a most, and if they go this far.
    shortest_step: int = 12  # Frames.
    longest_double_stance: int = 8  # Frames. After a longer one, the person has stopped.
    # Continuing another motion.
    sharper_stops: tuple[float, ...] = 1.0, 0.65, 0.35  # Shares of the usual braking time.
    stoop: float = 0.16  # A head that is this far down belongs to a person who stoops,
    over_ankles: float = 0.04  # and whose pelvis will come this far ahead of their ankles.
    lifted: float = 0.22  # An object that is this high has been picked up.
    # Looking, and standing.
    look_ahead: int = 20  # Frames. The head faces as the body will by then,
    look_distance: float = 4.0  # towards a point this far on,
    look_height: float = 0.65  # at this share of the body's height,
    look_share: float = 0.7  # by this share of the way.
    look_before: int = 80  # Frames before the grasp, from which it turns to the object,
    stare_share: float = 0.85  # by this share.
    glance: float = 0.7  # The most that a standing person looks aside.
    standing: float = 3.0  # The time for which they stand, unless it is given.
    sway: tuple[float, float, float] = 0.015, 0.045, 0.08  # The most that their floor pose shifts meanwhile,
    sway_periods: tuple[float, float] = 3.5, 10.0  # in waves of this range of lengths.


PLANNING = PlanningTuning()
