"""The clauses of a command that ask a person only to walk, to stand, or to hold the object. Patterns find them."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from rog_models.language.holding import WORDINGS
from rog_models.steps import LOCOMOTION, STAND, WALK

_OPENING = (
    r"(?:(?:please|now|just|first|next|finally|(?:can|could|would|will) you"
    r"|(?:an?|the) (?:person|man|woman)|someone|he|she) )*"
)
_WAY = (
    r"forwards?|ahead|straight ahead|on|away|off|over|there|along|to the goal|along the (?:path|route|way)"
    r"|across the room|normally|naturally"
)
_WORDINGS = {
    WALK: rf"(?:(?:walk|stroll)s?|(?:go(?:es)? for|takes?) a (?:walk|stroll)|keeps? (?:walking|going))(?: (?:{_WAY}))*"
    r"|go(?:es)? (?:away|(?:over )?there|to the goal)|follows? the (?:path|route|waypoints)",
    STAND: r"(?:(?:stand|wait|idle|pause)s?|stays?(?= )|stops?(?: walking| moving)?)"
    r"(?: (?:still|there|here|idle|put|(?:for )?a (?:moment|while)|where you are))*",
}
_PATTERNS = {
    action: re.compile(rf"{_OPENING}(?:{wording})(?: please)?") for action, wording in (_WORDINGS | WORDINGS).items()
}
_JOIN = re.compile(r"((?:(?:[,.;!?]|\b(?:and|then|after that)\b)\s*)+)", re.IGNORECASE)


class Part(NamedTuple):
    """A clause that one of the patterns reads, or else the clauses between two such."""

    text: str
    action: str | None  # None if it is left to the tagger and the grammar.
    is_later: bool  # Whether its words put it after the part before. With "and" alone, both may be meant at once.

    @property
    def leaves(self) -> bool:
        return bool(re.search(r"\b(?:away|off)\b", self.text, re.IGNORECASE))


def parts_of(text: str) -> list[Part]:
    parts: list[Part] = []
    pieces = ["then", *_JOIN.split(text)]
    for join, clause in zip(pieces[::2], pieces[1::2], strict=True):
        plain = " ".join(clause.lower().split())
        action = next((action for action, pattern in _PATTERNS.items() if pattern.fullmatch(plain)), None)
        if action is None and parts and parts[-1].action is None:
            parts[-1] = parts[-1]._replace(text=parts[-1].text + join + clause)
        elif plain and plain != "please":
            parts.append(Part(clause, action, bool(re.search(r"then|after|[.;]", join, re.IGNORECASE))))
    return parts


def needs_no_object(texts: Sequence[str]) -> bool:
    """Whether these commands only ask to walk or to stand."""
    parts = [part for text in texts for part in parts_of(text)]
    return bool(parts) and all(part.action in LOCOMOTION for part in parts)
