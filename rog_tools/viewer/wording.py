"""Refusals in the page's own names. The library's messages name the options of its Python API."""

import re

_QUOTED = r'("(?:[^"\\]|\\.)*")'  # The user's own words.
_PAGE_NAMES = {
    r"give a pace or a duration instead": "set Pace under Options",
    r"\bperson_goal\b": "Walk to",
    r"^pace\b": "Pace",
    r"^mass\b": "Mass",
    r"\b([Gg])ive its true mass": r"\1ive its true Mass under Options",
    r"\bhands is '(left|right)'": r"Hands is the \1 hand",
    r"^The body's height": "Person's height",
    r"the goal is a place in the air: Place\(x, y, z\)": "tick Goal under Places, and give it a height",
    r"give a goal with a yaw instead": "tick Goal under Places, and give it a yaw",
    r"give a goal instead": "tick Goal under Places",
    r"give waypoints to go via instead": "tick Waypoint under Places",
    r"person_at, goal, via, unusual duration or sequence": "Person, Goal, Waypoint or sequence of actions",
    r"\bperson_at\b": "Person",
    r"\bobject_at\b": "Object",
    r"\bvia\b|^A waypoint": "Waypoint",
    r"^goal\b|\bThe goal\b": "Goal",
    r"^seed\b": "Seed",
    r"Set units to the metres in one unit": "No choice of Units fits: scale it to metres in a mesh editor",
    r"Set up to the vector that points up in it": "No choice of Up axis fits: stand it up in a mesh editor",
    r"\b([Ss]et) units='([^']*)'": r"\1 Units to \2",
    r"\b([Ss]et) up='([^']*)'": r"\1 Up axis to \2",
    r"\bunits='([^']*)'": r"Units \1",
    r"\bup='([^']*)'": r"Up axis \1",
    r" \(\w*(?:Error|Exception|error): .*\)": "",  # What a parser raised.
}


def in_page_names(message: str) -> str:
    pieces = re.split(_QUOTED, message)
    for pattern, name in _PAGE_NAMES.items():
        pieces[::2] = [re.sub(pattern, name, piece) for piece in pieces[::2]]
    return "".join(pieces)
