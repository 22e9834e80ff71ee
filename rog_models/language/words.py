"""A command as a list of words, with slips of the finger mended."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from string import ascii_lowercase

from rog_models.language.roles import ACTION

_WORD = re.compile(r"\d+(?:\.\d+)?|[^\W\d_]+(?:['-][^\W\d_]+)*|[^\w\s\"'`()\[\]“”‘]")  # noqa: RUF001
_PAUSE = re.compile(r"(?:[,;:!?\n—–]|\.(?!\d)|\s-\s)[\s,;:!?.]*")  # noqa: RUF001
_CLEAR_LEAD = 8  # How many times commoner than any other a correction must be.
_IRREGULAR = {
    "took": "take", "taken": "take", "brought": "bring", "held": "hold", "went": "go", "got": "get", "gave": "give",
    "given": "give", "slid": "slide", "spun": "spin", "made": "make", "did": "do", "has": "have", "drew": "draw",
    "drawn": "draw", "swung": "swing", "stood": "stand", "bent": "bend", "laid": "lay", "drove": "drive",
}  # fmt: skip


@dataclass(frozen=True)
class Word:
    """One word of a command, and what the networks make of it."""

    text: str  # As it was typed, in lower case.
    mended: str = ""  # With any typing slip corrected.
    role: str = ""  # See `roles`.
    is_clear: bool = True  # Whether the tagger is sure of the role.
    is_thing: bool = False  # Whether it can name a physical thing.

    @property
    def sure_role(self) -> str:
        return self.role if self.is_clear else ""

    @property
    def is_gerund(self) -> bool:
        return self.role.startswith(ACTION) and self.mended.endswith("ing") and self.mended not in ("bring", "swing")

    @cached_property
    def forms(self) -> frozenset[str]:
        """The word and the plain forms that it may have: "carries" gives "carry", and some that are no words."""
        forms = {self.text, self.mended, _IRREGULAR.get(self.mended, self.mended)}
        if inflected := re.fullmatch(r"(\w{2,}?)(?:e?s|ed|ing)", self.mended):
            stem = inflected[1]
            forms |= {stem, stem + "e", re.sub("i$", "y", stem), re.sub(r"(.)\1$", r"\1", stem)}
        return frozenset(forms)


@dataclass(frozen=True)
class Span:
    """Neighbouring words with one role."""

    role: str
    text: str
    is_clear: bool


def spans_of(words: Sequence[Word]) -> list[Span]:
    groups = [(role, list(group)) for role, group in groupby(words, lambda word: word.role)]
    return [Span(role, spelled(group), all(word.is_clear for word in group)) for role, group in groups]


def spelled(words: Sequence[Word]) -> str:
    """The words as a text to quote."""
    return " ".join(word.text for word in words).strip(" ,").replace(" ,", ",")


def split_words(text: str) -> list[str]:
    """Lower-case words, numbers and signs. Every kind of pause becomes a comma; quotes and brackets go."""
    text = unicodedata.normalize("NFKC", text).lower().replace("’", "'")  # noqa: RUF001
    visible = "".join(letter for letter in text if unicodedata.category(letter) != "Cf")
    return _WORD.findall(_PAUSE.sub(" , ", visible).strip(" ,\t\r"))


def respelled(word: str, counts: Mapping[str, int]) -> str:
    """The known word that is one slip away. "pulh" could be "push" or "pull", so it stays as it is."""
    cuts = [(word[:at], word[at:]) for at in range(len(word) + 1)]
    slips = {left + right[1::-1] + right[2:] for left, right in cuts}
    for left, right in cuts[1:]:  # People seldom miss the first letter, and "urn" is not "turn".
        slips |= {left + letter + rest for letter in ("", *ascii_lowercase) for rest in (right, right[1:])}
    near = sorted(slips & counts.keys(), key=lambda known: (-counts[known], known))
    if not near or (len(near) > 1 and counts[near[0]] < _CLEAR_LEAD * counts[near[1]]):
        return word
    return near[0]
