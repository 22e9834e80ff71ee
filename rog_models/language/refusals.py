"""Why a command is refused: the words, and the cause. The cues only choose a cause; they let nothing through."""

import json
import re
from collections.abc import Sequence

from rog_models.language import roles
from rog_models.language.grammar import parse
from rog_models.language.words import Word, spans_of, spelled

MAX_QUOTED_CHARACTERS = 80
MAX_SKIPPED_WORDS = 8  # How far to look for the end of the words that are not accounted for.

# A cause, and the words that suggest it. The first that fits is named.
_CUES = {
    "hold": r"hold\w*|held|keep\w*|kept|stay\w*|wait\w*|hang\w*|paus\w+|freez\w+|still|remain\w*",
    "scope": r"twice|thrice|times|again|repeat\w*",
    "grip": r"hands?|fingers?|handles?|arms?|(?:by|from) (?:the|its)|from behind|back of|sides of",
    "tool": r"(?:with|using) (?:the|a|an|that|my|your)",
    "goal": r"me|us|him|her|here|closer|nearer|back|aside|side|home|return\w*|way|place|spot|in|out"
    r"|bit|little|slightly|steps|inch|end",
    "manner": r"while|whilst|\w+ly|backwards?|sideways|squat\w*|crouch\w*|kneel\w*",
}
_JOINS = (",", "and", "then")
_NO_CUE = "none of the actions does that, and it is not clearly part of the object's name"
_OWN_MOVE = re.compile(r"(?:turn|come|go|walk|step|sit|stand)\w* (?:a?round|back|away|down|up)")
_PLACED = re.compile(
    r"\b(?:put|plac|set|leav|stack|lay|load|rest|tak)\w*\b[^,]*?(?<!hand)(?<!hands)(?<!weight) "
    r"(?P<place>(?:(?P<support>on|onto|on to|on top of|upon|off|into|inside|under)|in|next to|beside|near|against)"
    r" (?:the|an?|that|this|my) (?!(?:floor|ground|air|left|right|new|different)\b).*?)(?= ,| and | then |$)"
)


def quoted(text: str) -> str:
    shown = text if len(text) <= MAX_QUOTED_CHARACTERS else text[: MAX_QUOTED_CHARACTERS - 3] + "..."
    return json.dumps(shown, ensure_ascii=False)


def cannot_honour(text: str, cause: str) -> str:
    return f"Cannot honour {quoted(text)}: {roles.CAUSES[cause]}."


def unknown_action(text: str) -> str:
    return f"{quoted(text)} is not a known action in English."


def about_roles(words: Sequence[Word], is_first: bool) -> str | None:
    """The tagger's objection to one text, if it has one. Only a later text of a list can be a mere "do it again"."""
    spans = spans_of(words)
    repeats = () if is_first else (roles.AGAIN, roles.TIMES)
    if not any(span.role.startswith(roles.ACTION) or span.role in repeats for span in spans):
        return unknown_action(spelled(words))
    for span in spans:
        if span.role == roles.OUTSIDE:
            return unknown_action(span.text)
        if span.role in roles.QUALIFIERS:
            is_hold = span.role == "pace" and re.search(r"\b(?:hold|keep)", span.text)
            return cannot_honour(span.text, "hold" if is_hold else span.role)
    return None


def about_placing(words: Sequence[Word]) -> str | None:
    """For "put it on the table" and its like, which the tagger takes for other actions."""
    found = _PLACED.search(" ".join(word.text for word in words))
    return cannot_honour(found["place"], "height" if found["support"] else "goal") if found else None


def about_extra_words(words: Sequence[Word], actions: Sequence[str]) -> str:
    """For a command that is not a sentence of the grammar."""
    reading = parse(words, actions)
    if mention := reading.second_object:
        return cannot_honour(spelled(words[mention.start : mention.stop]), "second object")
    text = spelled(_extra_words(words, actions, reading.length or reading.reach) or words[reading.length :] or words)
    text = re.sub(r"^(?:(?:and|then|but),? )+|(?:,? (?:and|then|to))+$", "", text) or spelled(words)
    if _OWN_MOVE.fullmatch(text):
        return unknown_action(text)
    cause = next((cause for cause, cue in _CUES.items() if re.search(rf"\b(?:{cue})\b", text)), None)
    return cannot_honour(text, cause) if cause else f"Cannot honour {quoted(text)}: {_NO_CUE}."


def _extra_words(words: Sequence[Word], actions: Sequence[str], start: int) -> Sequence[Word]:
    """The fewest words from `start` without which the command would be accepted, if some inner words are such."""
    for stop in range(start + 1, min(start + MAX_SKIPPED_WORDS, len(words))):
        can_end = words[stop].text in _JOINS if words[start].text in _JOINS else not words[stop].is_thing
        if can_end and parse([*words[:start], *words[stop:]], actions).is_complete:
            return words[start:stop]
    return []
