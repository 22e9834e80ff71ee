"""Which action a data set's caption describes."""

import re

from rog_models.errors import InputError
from rog_models.language.words import split_words
from training.words.grammar import Family, known_families

_SMALL_WORDS = {",", "a", "and", "it", "object", "object's", "of", "on", "the", "then", "to", "your"}


def action_of(caption: str, object_name: str) -> str:
    """A family's name or, for a caption that none lists, the caption itself with "object" for the object's name."""
    name = re.escape(" ".join(split_words(object_name)))
    text = " ".join(split_words(caption))
    words = (re.sub(rf"\b{name}\b", "object", text) if name else text).split()
    if not words:
        raise InputError(f"The caption {caption!r} has no words.")
    gist = " ".join(word for word in words if word not in _SMALL_WORDS)
    for action, family in known_families().items():
        if gist in family.captions:
            return action
    return " ".join(word for word in words if word != ",")


def family_of(action: str, captions: tuple[str, ...] = ()) -> Family:
    """An action that actions.toml lacks is worded as its name and its captions are, with any object."""
    if action in known_families():
        return known_families()[action]
    return Family(wordings=sorted({_template(text) for text in (action, *captions)}))


def _template(text: str) -> str:
    """The object is taken to be "the object", or else what follows the first "the"."""
    plain = " ".join(word for word in split_words(text) if word[0].isalnum() or word == ",")
    plain = re.sub(r"^(?:the|an?) \w+ (?=\w)", "", plain)  # Who does it: the verb must come first.
    if mention := re.search(r"\bthe object\b", plain) or re.search(r"\bthe \w+", plain):
        plain = re.sub(rf"\b{mention[0]}\b(?:'s)?", "<it>", plain).replace("<it>", "<obj>", 1)
    return f"*{plain} @"
