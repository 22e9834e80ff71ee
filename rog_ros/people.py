"""The `people` of the generator and of the launch file. This imports only the standard library."""

import re

MOST_PEOPLE = 16
_NUMBER = r"-?\d{1,4}(\.\d{1,20})?"
_PERSON = rf"[A-Za-z](_?[A-Za-z0-9]){{0,31}}={_NUMBER}(,{_NUMBER}){{1,2}}"
_PEOPLE = rf" *({_PERSON}( +|$)){{0,{MOST_PEOPLE}}}"


def people_of(text: str) -> dict[str, tuple[float, ...]]:
    """Each name, which is a ROS namespace too, with its (x, y) or (x, y, yaw). Raises ValueError."""
    if not re.fullmatch(_PEOPLE, text):
        raise ValueError(
            f"people is {text!r:.200}; it must be up to {MOST_PEOPLE} of name=x,y or name=x,y,yaw, with spaces between."
        )
    people = {name: tuple(map(float, place.split(","))) for name, place in (each.split("=") for each in text.split())}
    if len(people) < len(text.split()):
        raise ValueError(f"people is {text!r:.200}, in which two have the same name.")
    return people


def topic_of(person: str, name: str) -> str:
    """The relative name of one of a person's topics. The one person of a generator without `people` has no name."""
    return f"{person}/rog/{name}".lstrip("/")
