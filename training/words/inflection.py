"""Orders retold as descriptions: "push it" as "a person pushes it"."""

import re
from functools import cache

from training.words.grammar import known_phrases

THIRD_PERSON, PAST, GERUND, PARTICIPLE = range(4)

_NOT_BEFORE_A_VERB = {"to", "a", "the", "by", "you", "it", "one", "good", "little"}


def retold(template: str, form: int, owner: str | None = None) -> str:
    """Inflect the marked verbs and the common ones, and give "your" to `owner` ("his", "her" or "their")."""
    verbs = known_phrases()["verbs"][0].split()
    pronouns = {}
    if owner:
        person = {"his": "him", "her": "her", "their": "them"}[owner]
        pronouns = {"your": owner, "you": person, "yourself": person + "self"}
    words = template.split()
    for at, word in enumerate(words):
        if word.startswith("*"):
            words[at] = "*" + inflected(word[1:], form)
        elif word in verbs and (at == 0 or words[at - 1] not in _NOT_BEFORE_A_VERB):
            words[at] = inflected(word, form)
        else:
            words[at] = pronouns.get(word, word)
    return " ".join(words)


def passive(template: str, frame: str) -> str:
    """ "*lift <obj> up" in a frame such as "<obj> should be", if it has that one verb and that one object."""
    simple = re.fullmatch(r"\*(\w+) <obj>((?:(?!<| and | then |,).)*)", template.strip())
    return f"[courtesy {frame} ] *{inflected(simple[1], PARTICIPLE)} {simple[2]}" if simple else template


@cache
def inflected(verb: str, form: int) -> str:
    for base, *forms in map(str.split, known_phrases()["irregular"]):
        if verb == base:
            return (*forms, forms[PAST])[form]
    if not verb.isalpha():
        return verb
    if re.search("[^aeiou]y$", verb):
        return (verb[:-1] + "ies", verb[:-1] + "ied", verb + "ing", verb[:-1] + "ied")[form]
    if form == THIRD_PERSON:
        return verb + ("es" if re.search("(s|sh|ch|x|z)$", verb) else "s")
    stem = verb + verb[-1] if re.fullmatch("[^aeiou]+[aeiou][bdgmnpt]", verb) else verb.removesuffix("e")
    return stem + ("ing" if form == GERUND else "ed")
