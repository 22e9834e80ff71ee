"""The wordings in `data/`, and the notation that they are written in.

{a|b|}     one of the choices, which may be empty or nested
<name>     one of the phrases or words listed under that name
[role ... ] the words inside have that role
*verb      the verb that starts the action
@          the place for a tail or a qualifier
"""

import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from random import Random
from typing import Any

_CHOICE = re.compile(r"\{([^{}]*)\}")
_NAME = re.compile(r"<(\w+)>")

Phrases = Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class Family:
    """One action's entry in actions.toml, which describes the fields."""

    captions: Sequence[str] = ()
    wordings: Sequence[str] = ()
    tolerated: Sequence[str] = ()
    tails: Sequence[str] = ()
    against: Sequence[str] = ()
    before: Mapping[str, str] = field(default_factory=dict)
    parts: Sequence[str] = ()
    stays: bool = False


@cache
def known_families() -> dict[str, Family]:
    return {name: Family(**entry) for name, entry in _data("actions").items()}


@cache
def known_phrases() -> Phrases:
    lists = {name: [word.strip() for word in text.split(",")] for name, text in _data("words").items()}
    return _data("phrases") | lists


def chosen(choices: Sequence[str], rng: Random, plainness: float) -> str:
    """The first, which is the plainest, with the probability `plainness`; otherwise any."""
    return choices[0] if plainness and rng.random() < plainness else rng.choice(choices)


def expanded(template: str, phrases: Phrases, rng: Random, plainness: float = 0) -> str:
    """Make every choice. Names that `phrases` lacks, roles and marks are left in."""

    def phrase(name: re.Match[str]) -> str:
        if name[1] not in phrases:
            return name[0]
        return expanded(chosen(phrases[name[1]], rng, plainness), phrases, rng, plainness)

    while "{" in template:
        template = _CHOICE.sub(lambda choice: chosen(choice[1].split("|"), rng, plainness), template)
    return _NAME.sub(phrase, template)


def _data(name: str) -> dict[str, Any]:
    return tomllib.loads((Path(__file__).parent / "data" / f"{name}.toml").read_text(encoding="utf-8"))
