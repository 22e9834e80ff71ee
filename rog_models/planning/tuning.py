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
    pace_wave: tuple[float, float] = 0.08, 270.0  # The share by which their pace swings, and its period in frames.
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
    slowest: float = 0.55  # To meet a duration, as shares of the usual speeds.
    fastest: float = 1.5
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


class RoutingTuning(NamedTuple):
    """For ways among the parts of a world. A cost is in metres of easy walking; a gap is from a footprint to a part."""

    # Footprints. A disc is x, y and a radius.
    body_discs: tuple[tuple[float, ...], ...] = (0.0, 0.08, 0.17), (0.0, -0.08, 0.17), (0.08, 0.0, 0.14)
    arm_discs: tuple[tuple[float, ...], ...] = (0.25, 0.14, 0.12), (0.25, -0.14, 0.12)  # While they hold the object.
    least_disc: float = 0.035
    half_width: float = 0.25  # Of the body,
    half_depth: float = 0.1  # and less than the room that it needs even sideways.
    headroom: float = 0.04
    lifted_hull: float = 0.05  # An object on the plan is raised by this, so that a flat one is not walked over.
    # Gaps.
    comfort: float = 0.3  # What a person likes to leave,
    safe_gap: float = 0.035  # and what they insist on where they can.
    graze: float = 0.01  # By which a gap may be negative, since the plan errs on the safe side.
    overlap: float = 0.08  # The same for a person who is told to stand there, and may lean.
    lattice_gaps: tuple[float, ...] = -0.04, 0.0
    few_poses: int = 15  # A walk of fewer is no worse for being as near all along as it is at an end.
    end_poses: int = 8  # Over these, a way leaves an end that is too near.
    # Costs: forwards, sideways, backwards, and of a radian.
    walking_effort: tuple[float, float, float, float] = 1.0, 2.6, 2.4, 0.2
    carrying_effort: tuple[float, float, float, float] = 1.0, 2.6, 2.2, 0.5
    pushing_effort: tuple[float, float, float, float] = 1.0, 3.5, 4.0, 0.6
    pulling_effort: tuple[float, float, float, float] = 4.0, 3.5, 1.0, 0.6
    shyness: float = 1.0  # The share that a metre costs more at a gap of zero,
    squeezing: float = 4.0  # and more again below that.
    miss_cost: float = 3.0  # For each metre from an end to its node.
    unsuited_cost: float = 6.0  # Of a side that does not suit the skill,
    cramped_cost: float = 4.0  # of each metre by which the person lacks `comfort` there,
    slide_cost: float = 2.0  # of a pull or a push that was not asked for,
    other_side_cost: float = 1.5  # and of changing sides after it.
    # The search.
    greed: float = 1.3  # The weight of A*'s estimate.
    most_states: int = 4_000_000
    least_margin: float = 1.8  # Of the rectangle that is searched, round the ends.
    detour: float = 1.4  # It is widened if the way costs so many times the shortest that could leave it.
    waypoint_spacing: float = 0.6  # Of those taken from a dense path,
    dense_room: float = 0.3  # where they have this much room.
    # The band's weights, for poses about 0.1 m apart; in threes for x, y and yaw.
    band_tension: tuple[float, float, float] = 1.0, 1.0, 0.35
    band_stiffness: tuple[float, float, float] = 3.0, 3.0, 0.8
    band_tracking: float = 2.5  # Against moving sideways.
    carrying_axle: float = 0.5  # A person turns about this share of the way to what they carry.
    band_shyness: float = 0.8
    band_contact: float = 5.0
    band_pin: float = 40.0
    band_damping: float = 0.03
    band_steps: tuple[float, float] = 0.06, 0.008  # The longest, in the first iteration and in the last.
    band_iterations: int = 24
    # Exits, and lifting.
    exit_spacing: float = 0.04
    longest_exit: float = 1.8
    most_exits: int = 4  # That are sought for a goal without a yaw.
    most_goal_yaws: int = 12
    regrip_distance: float = 2.4  # To a place for taking the object anew, at most,
    regrip_room: float = 0.55  # with so much room round it.
    shortest_slide: float = 0.3
    slide_extras: tuple[int, ...] = 2, 14  # In `exit_spacing`s.
    lifts: tuple[float, float] = 0.45, 0.16  # The room over a tall object that is wished for, and that will do.
    highest_lift: float = 1.1
    overhead_lift: float = 0.85  # As a share of the body's height.
    # Without a goal.
    open_shares: tuple[float, ...] = 1.0, 0.65, 0.35  # Of the distance that is wished for.
    shortest_open_way: float = 0.6
    first_turn: float = 0.5
    longest_stroll: float = 20.0
    shortfall_cost: float = 2.0  # For each metre less.
    handling_time: float = 7.0  # Seconds of a duration in which the object is not on its way.
    # Continuing another motion.
    sharper_stops: tuple[float, ...] = 1.0, 0.65, 0.4, 0.25  # Shares of the braking time.
    askew: float = 0.5  # A person who is turned further from a side holds the object by a corner.
    cut_corner: float = 1.5
    # Refusals.
    wide_room: float = 0.6  # A way with less room than this on either side costs more,
    blocked_cost: float = 200.0  # up to so many times.
    name_slack: float = 0.08  # Parts that are about as near as the nearest are named too.


ROUTING = RoutingTuning()


class GraspingTuning(NamedTuple):
    """Lengths of the body are those of the default height. A cost is in metres of easy walking."""

    # What goes in one hand.
    light: float = 3.0  # Kilograms, without a handle to hang by.
    small: float = 0.26
    largest_cup: float = 0.55  # With a handle at its side.
    largest_with_handles: float = 2.0
    widest_wrap: tuple[float, float] = 0.14, 0.095  # Along the fingers, and between them and the thumb.
    widest_pinch: float = 0.13
    lowest_palm: float = 0.05  # Over the support, when the hand is on its side.
    room_beneath: tuple[float, float] = 0.08, 0.2  # Between these heights, a hand comes to fit under a grip.
    hand_width: float = 0.09
    # Handles.
    hanging_slant: float = 0.15  # Radians by which a handle may be off the plumb line of the centre of mass.
    tallest_hanging: float = 0.52  # As a share of the body's height.
    cup_bearing: float = 1.95  # Of a handle from the direction that the person faces, towards the hand's side.
    pan_bearing: float = 2.9
    rail_heights: tuple[float, float] = 0.36, 0.78  # Of a bar to push by, as shares of the body's height.
    rail_depth: float = 0.12  # From the near face.
    rail_drop: float = 0.15  # From the top.
    shortest_rail: float = 0.16
    rail_spread: float = 0.2  # From the middle to each hand.
    flat_heights: tuple[float, float] = 0.68, 0.76  # Of palms that push on a face, and of its top at least; as shares.
    cart: tuple[float, float] = 0.62, 1.08  # What is longer or taller is worth walking round, to its bar.
    # Clamping.
    handy: float = 0.47  # The best height for the hands, as a share of the body's.
    deepest: float = 0.32  # From the near face.
    high_levels: tuple[float, float] = 0.78, 0.95  # Of supports, as shares of the height: the hands go ever nearer.
    over_edge: float = 0.16  # The best height for the hands over such a support,
    stretched: float = 1.13  # if that is not over this share of the height.
    easy_width: float = 0.3  # From the middle to each hand,
    widest: float = 0.55  # and at most.
    facing_reward: float = 0.07  # Metres, for a surface that faces the palm.
    safe_squeeze: float = 5.5
    # Costs.
    handle_cost: float = -6.0
    wrap_cost: float = -3.0
    askew_cost: float = 1.0  # For each radian off the line along which it slides.
    rail_reward: float = 0.5
    edge_cost: float = 3.5
    bent_wrist_cost: float = 3.0  # For a palm that faces straight ahead.
    overhand_cost: float = 2.0
    highest_from_above: tuple[tuple[float, float], ...] = (0.45, 1.04), (0.75, 0.88), (0.95, 0.88), (1.0, 0.6)
    too_high_cost: float = 40.0  # For each metre over that share of the height, for a hand that faces down so much.
    left_cost: float = 0.25
    squeeze_cost: float = 0.12
    worst_given: float = 1.0  # Above the best way to take the user's grips.


GRASPING = GraspingTuning()


class CarryingTuning(NamedTuple):
    """For an object whose poses are planned. Lengths of the body are shares of its height, unless they say metres."""

    heavy: float = 9.0  # Kilograms. From here on a lift is planned, so that the weight shows.
    heaviest_slid: float = 80.0  # Kilograms. A push or a pull gets no slower beyond this.
    # The carrying pose; a pair is for a light object and for the heaviest.
    palm_heights: tuple[float, float] = 0.6, 0.53
    palm_reaches: tuple[float, float] = 0.2, 0.13
    shoulders: float = 0.82
    arms: float = 0.33  # From a shoulder to its palm, with the elbow a little bent.
    bulky_raise: float = 0.14  # At most.
    raising_cost: float = 0.15  # For each metre, against one of stretching.
    overhead: tuple[float, float] = 0.12, 1.03  # The palms' reach and height.
    hanging: tuple[float, float] = 0.02, 0.445
    aside: float = 0.1  # Of one hand, in front.
    hips: float = 0.125  # From the middle to a hanging object.
    fronts: tuple[tuple[float, float], ...] = (0.36, 0.205), (0.52, 0.115)  # For an underside's height, the room ahead.
    toe_room: float = 0.09  # Metres ahead of the toe joints.
    closer: float = 0.02  # For the heaviest.
    least_lift: float = 0.16  # Metres.
    offered: tuple[float, float] = 0.3, 0.63  # The palms' reach and height, when it is held out.
    slowing: float = 0.4  # The share by which the heaviest object slows the walk and the lift.
    speed: float = 0.88  # Of a walk with both hands full, as a share of one with empty hands.
    # Standing to take it or to leave it: for the palms' height, their easy reach and their longest.
    reaches: tuple[tuple[float, float, float], ...] = (
        (0.0, 0.2, 0.3),
        (0.25, 0.22, 0.39),
        (0.5, 0.22, 0.45),
        (0.8, 0.24, 0.41),
        (1.0, 0.2, 0.35),
        (1.1, 0.17, 0.28),
        (1.19, 0.15, 0.2),
    )
    twists: tuple[float, float] = 1.05, 0.4  # Radians by which the object may be turned in one hand, and in two.
    squats: tuple[float, float] = 0.45, 1.0  # As in a `Carry`, for a light object and the heaviest.
    give: float = 0.02  # Metres by which the solve can take a posture back.
    hand_room: float = 0.04  # Metres round a palm.
    turn_cost: float = 0.6  # For each radian that the person turns between the stands.
    reach_cost: float = 5.0  # For each metre beyond the easy reach,
    straining_cost: float = 20.0  # and its square,
    twist_cost: float = 1.2  # each radian,
    spot_cost: float = 0.5  # and each spot down the list.
    retry_noise: float = 0.8  # On the costs, for each attempt that has failed.
    retry_fading: tuple[float, ...] = 1.0, 1.0, 0.5, 0.15, 0.0  # Of the grasps' own costs, in each attempt.
    stands_tried: int = 14  # At each end, for each grasp,
    stands_kept: int = 3  # of which so many are offered to the router.
    grasps_tried: int = 8
    # From a support to the carrying pose.
    clears: tuple[float, ...] = 0.05, 0.018  # Metres by which it is first lifted.
    moving_speed: float = 0.9  # Metres a second.
    least_frames: int = 22
    settling: int = 5  # Frames between the grasp and the lift.
    stoop_frames: tuple[int, int] = 22, 34  # To reach for it: at a good height, and down to the floor.
    waypoint_rounds: int = 4
    usual_way: float = 1.5  # Metres, without a goal.
    # Following a given path.
    fastest: float = 2.5  # m/s of the object,
    fastest_spin: float = 9.0  # rad/s.
    fastest_walk: float = 1.9  # and of the person.
    hardest: float = 25.0  # m/s² of the object.
    slack: float = 0.07  # By which the person may lag or lead their place behind the palms.
    following_reaches: tuple[float, float] = 1.1, 0.8  # Of the easy reach: if it slides, and if it is borne.
    following_room: float = 0.6  # Of the usual room ahead.
    following_squats: tuple[float, float] = -0.3, 0.3  # If it slides; if it is borne, as a share of the usual.
    following_blur: float = 9.0  # Frames.


CARRYING = CarryingTuning()
