"""A command as a list of words, with slips of the finger mended."""

import re
import unicodedata
from collections.abc import Mapping
from string import ascii_lowercase

_WORD = re.compile(r"\d+(?:\.\d+)?|[^\W\d_]+(?:['-][^\W\d_]+)*|[^\w\s\"'`()\[\]“”‘]")  # noqa: RUF001
_PAUSE = re.compile(r"(?:[,;:!?\n—–]|\.(?!\d)|\s-\s)[\s,;:!?.]*")  # noqa: RUF001
_CLEAR_LEAD = 8  # How many times commoner than any other a correction must be.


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
