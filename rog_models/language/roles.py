"""What a word can do in a command, and why some of that is refused."""

import re

PLAIN = "plain"  # Joins, and the rest of an action's own wording.
NAME = "name"  # The object, with its adjectives.
COURTESY = "courtesy"  # Whatever frames the request: "could you", "a person".
# These add nothing to the action. A tail is true of it anyway, and so are going to the object and putting it down.
HARMLESS = (PLAIN, NAME, COURTESY, "tail", "approach", "finish")
OUTSIDE = "outside"  # Asks for something that no family of actions covers.
AGAIN = "again"  # The last action once more.
TIMES = "times"  # A count of the last action.
ACTION = "do "  # Followed by an action's name: the verb that starts it.
GRASPS = {"grab", "take", "get", "have"}  # Verbs that ask for a lift only where no other verb does.
ANY_NUMBER = "2"  # The word that the network sees for every numeral.

# Roles of words that are refused, and why. The order is that of the tagger's outputs.
QUALIFIERS = {
    "pace": "words do not set the pace; give a pace or a duration instead",
    "goal": "words do not set a place, a direction or a distance; give a goal instead",
    "yaw": "words do not set an angle; give a goal with a yaw instead",
    "route": "words do not set a route; give waypoints to go via instead",
    "height": "the object starts and ends on a level floor, and is lifted to a height of the weights' choosing",
    "grip": "the weights choose where and how the object is held",
    "manner": "the weights choose the manner of the motion",
    "against": "it does not fit the action",
    "order": "name the actions in the order in which they happen",
    "negation": "say only what to do",
}
CAUSES = QUALIFIERS | {
    "hold": "every action ends with the object put down and let go",
    "scope": "it is unclear which actions are repeated; name each in turn",
    "tool": "the person handles one object, with bare hands",
    "second object": 'a command handles one object, the mesh; if this is the same one, say "it"',
}

FIXED_ROLES = (*HARMLESS, OUTSIDE, AGAIN, TIMES, *QUALIFIERS)


def needs_known_word(role: str) -> bool:
    """Names and politeness may be any words. Elsewhere a word never met in a good command may be a qualifier."""
    return role.startswith(ACTION) or (role in HARMLESS and role not in (NAME, COURTESY))


_SMALL_NUMBERS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")
COUNTS = {"once": 1, "one time": 1, "twice": 2, "thrice": 3} | {
    f"{spelling} times": count for count, name in enumerate(_SMALL_NUMBERS, start=1) for spelling in (name, str(count))
}

# The network finds the odd negation, but the usual ones are not left to it.
NEGATION = re.compile(
    r"(?<![\w'-])(?:not|no|never|nor|neither|none|nothing|nobody|without|cannot|\w+n't"
    r"|(?:do|does|did|wo|ca|should|would|could|must|is|are|need)nt"
    r"|(?:avoid|refrain|refus|resist|prevent|forbid|prohibit|cancel|abort|ceas|abstain|desist|declin)"
    r"(?:e|s|es|ed|ing|den)?"
    r"|(?:stop|quit|skip|forget)(?:s|ped|ping)?(?= \w+ing\b)"
    r"|instead|rather than|except|(?:anything|everything) but|other than|or|pretends? to|fails? to|undo)(?![\w'-])"
)
# Politeness that only looks like one.
POLITE_NEGATION = re.compile(
    r"\b(?:if you (?:don't|dont|do not|wouldn't|would not) mind"
    r"|if (?:it's|it is|that's|its) (?:not too much|no) trouble"
    r"|why (?:don't|dont) you|why not|(?:won't|wouldn't) you|(?:don't|dont|do not) forget to)\b"
)
