"""The clauses of a command that leave the object in the person's hands, or go on from there."""

import re

from rog_models.steps import HOLD, HOLD_OUT, LET_GO, PUT_DOWN

LIFT, HAND_OVER = "lift", "hand over"  # The weights' action, and the two steps of holding out and letting go.
_NAME = (
    r"(?:the|this|that|my|your|an?)(?: (?!(?:out|down|up|go|over|back|still|there|here|steady|again|and|then|please"
    r"|on|onto|in|into|to|for|with|by|off|from|moment|while|person|man|woman)\b)[\w'-]+){1,4}"
)
_IT = rf"(?:it|this|that|them|{_NAME})"
WORDINGS = {
    HOLD_OUT: rf"(?:(?:holds?|reach(?:es)?) (?:{_IT} out|out {_IT})|offers? {_IT})(?: to me)?",
    HOLD: rf"(?:holds?|keeps? holding|keeps? hold of) (?:on to |onto )?{_IT}"
    r"(?: (?:still|there|steady|for a (?:moment|while)))*",
    LET_GO: rf"lets? go(?: of {_IT})?|lets? {_IT} go|releases?(?: {_IT})?",
    PUT_DOWN: rf"(?:puts?|sets?|places?) (?:{_IT} (?:back )?down|down {_IT})(?: (?:again|here|there|over there))?",
    HAND_OVER: rf"(?:hands?|pass(?:es)?) (?:{_IT} over|over {_IT})(?: to me)?"
    rf"|(?:hands?|pass(?:es)?|gives?) (?:{_IT} to me|me {_IT})",
}
_GOES_ON = (
    r"\b(?:(?:carr|mov|walk|bring|plac|put|set|lower|some|take|transport|relocat)\w*"
    r"|down|over|to the|there|twice|times|again)\b"
)
_MOVES = r"\b(?:mov|shift|reposition|relocat|displac)\w*"


def object_name(text: str) -> str | None:
    found = re.search(rf"\b{_NAME}", text.lower())
    return found and found[0]


def only_raises(text: str) -> bool:
    """Whether a text that is read as one lift says nothing of going anywhere, or of putting the object down."""
    return not re.search(_GOES_ON, re.sub(r"\b(?:bend|reach|lean|stoop|go|walk)\w* (?:down|over|up)", "", text.lower()))


def only_picks_up(text: str) -> bool:
    return only_raises(text) and bool(re.search(r"\bpick", text.lower()))


def only_moves(text: str) -> bool:
    """Whether it asks for the object to be moved, and leaves open how."""
    says_how = re.search(r"\b(?:lift|pick|carr|rais|hoist|air|off the|up|down)\w*", text.lower())
    return bool(re.search(_MOVES, text.lower())) and not says_how
