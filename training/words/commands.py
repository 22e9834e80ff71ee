"""Whole commands drawn from the grammar, with the role of each word."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from random import Random

import numpy as np

from rog_models.text.roles import ACTION, PLAIN
from rog_models.text.words import split_words
from training.words.captions import family_of
from training.words.grammar import Family, Phrases, expanded, known_families, known_phrases
from training.words.inflection import GERUND, PAST, THIRD_PERSON, retold

Example = tuple[list[str], list[str]]  # Words, and their roles.

_QUALIFIERS = ("pace", "pace", "goal", "goal", "goal", "route", "height", "height", "grip", "grip", "manner", "manner")
_NAMES = ["<noun>"] * 4 + ["<adjective> <noun>"] * 3 + ["<adjective> {,|and|||} <adjective> <noun>", "<noun> <noun>"]
_SEQUENCE_LENGTHS = (1,) * 24 + (2,) * 10 + (3,) * 4 + (4, 6)


def wordings(action: str, count: int, rng: np.random.Generator | Random) -> list[str]:
    """Ways of asking for one action, each with an object whose name is drawn without regard to the action."""
    draw = Random(rng.random())
    writer = Writer(known_families() | {action: family_of(action)}, known_phrases(), draw, tolerant=False)
    texts = (" ".join(writer.finished(*writer.sequence([action]))[0]) for _ in range(count))
    return [text.replace(" ,", ",") for text in texts]


@dataclass(frozen=True)
class Writer:
    families: Mapping[str, Family]
    phrases: Phrases
    rng: Random
    tolerant: bool = True  # Whether to use wordings that an action is read from but should not be described by.

    def example(self, repertoire: Sequence[str]) -> Example:
        """A command to train on: good, qualified, or with something unknown in it. Most are of the repertoire."""
        if self._chance(0.12):
            return self.finished(self._outside(), [])
        pools = (repertoire, repertoire, repertoire, repertoire, list(self.families))
        actions = [self.rng.choice(self.rng.choice(pools)) for _ in range(self.rng.choice(_SEQUENCE_LENGTHS))]
        text, actions = self.sequence(actions, qualified=self._chance(0.36))
        if self._chance(0.05):
            deed = "[outside {<verb> <it>|<verb> <it>|<outside>} ]"
            text = self.rng.choice([f"{text} <join> {deed}"] * 3 + [f"{deed} <then> {text}"])
        elif self._chance(0.05):
            text += self.rng.choice([" [times <times> ] {in a row|||}", " <join> [again <again> ]"])
        return self.finished(text, actions)

    def sequence(self, actions: Sequence[str], qualified: bool = False) -> tuple[str, list[str]]:
        """A template for the actions in a row, and the action that each of its marked verbs starts."""
        steps = [part for action in actions for part in self.families[action].parts or [action]]
        odd_one = self.rng.randrange(len(steps)) if qualified else None
        text = ""
        for at, action in enumerate(steps):
            clause = self._clause(action, at == odd_one, is_repeat=action in steps[:at], is_last=at == len(steps) - 1)
            if at:
                join = self.families[steps[at - 1]].before.get(action, "<join>")
                if action == steps[at - 1] and self._chance(0.4):
                    join, clause = "<then>", self._expand(self.families[action].wordings[0]).replace("@", "<once_more>")
                clause = f" {join} {self._expand(clause).replace('<obj>', '<it>')}"
            text += clause
        return text, steps

    def finished(self, template: str, actions: Sequence[str]) -> Example:
        """Frame the template politely or as a description, name its object, and give each word its role."""
        text = self._expand(self._framed(self._expand(template)))
        name = self._expand(self.rng.choice(_NAMES))
        first = "{it|it|it|this|that|them|}" if self._chance(0.12) else f"<determiner> {name}"
        if first.endswith(name) and self._chance(0.1):
            first += " <described>"
        later = f"{{it|it|it|it|it|it|the {name}|the {name}|them|the thing}}"
        text = self._expand(text.replace("<obj>", first, 1).replace("<obj>", later).replace("<it>", later))
        return _labelled(text.replace("<name>", name), actions)

    def _clause(self, action: str, qualified: bool, is_repeat: bool, is_last: bool) -> str:
        family = self.families[action]
        text = self._expand(self.rng.choice([*family.wordings, *(family.tolerated if self.tolerant else ())]))
        tails = [self._tail(family) for chance in (0.42, 0.08) if self._chance(chance)]
        if is_repeat and self._chance(0.4):
            tails.append("<once_more>")
        if self._chance(0.15 if is_last else 0.05) and not family.stays and " down" not in text:
            text += " {<and> <set_down>|<and> <set_down>|<and> <set_down>|before {putting|setting} it down}"
        if qualified:
            text = self._qualified(text, family, tails)
        if text.startswith("*") and self._chance(0.1):
            text = f"<approach> <and> {text.replace('<obj>', '{<it>|<it>|<it>|}')}"
        if self._chance(0.03):
            text = f"<get_ready> <and> {text}"
        return text.replace("@", " ".join(tails))

    def _tail(self, family: Family) -> str:
        pools = [["<any_tail>"], *[family.tails] * 3, *[[] if family.stays else ["<going>"]] * 3]
        return self.rng.choice(self.rng.choice([pool for pool in pools if pool]))

    def _qualified(self, text: str, family: Family, tails: list[str]) -> str:
        """Put a qualifier before the clause, after it, or among its tails."""
        role = self.rng.choice(_QUALIFIERS + ("yaw",) * (8 if family.stays else 1))
        qualifier = f"[{role} <{role}> ]"
        if family.against and self._chance(0.08):
            tails[:] = []
            qualifier = f"[against {self.rng.choice(family.against)} ]"
        elif f"leading_{role}" in self.phrases and self._chance(0.25):
            return f"[{role} <leading_{role}> ] {{,||}} {text}"
        elif role == "grip" and self._chance(0.1):
            return f"[grip use {{one hand|your <side> hand|your <limb>|a <noun>}} ] to {text}"
        elif self._chance(0.2):
            return f"{text} {{,|||}} {qualifier}"
        tails.insert(self.rng.randint(0, len(tails)), qualifier)
        return text

    def _outside(self) -> str:
        return self.rng.choice(
            [
                *["[outside <verb> <obj> {|||||<going>|<any_tail>|<goal>|<adverb>} ]"] * 6,
                *["[outside <outside> ]"] * 5,
                "<approach> <and> [outside <verb> <it> ]",
                "[outside <rare> {<obj>|<obj>|<obj> <going>|<obj> up|on <obj>|<rare>|<rare> <rare>|} ]",
                "[outside {<rare>|<verb>} <obj> {|<along_floor>|<towards_you>|<overhead>|around|<away_from_you>} ]",
                "[outside <foreign_verb> <foreign_object> {<foreign_object>|<rare>||} ]",
                "[outside {turn <obj> {on|off|over|upside down|inside out|up|down}|{push|pull|take|tug} <obj> <twist>} ]",
                "[outside {give <obj> a {<verb>|<rare>}|<obj>|<obj> is <adjective>|{where|what|how heavy} is <obj>} ]",
                "[outside {is <obj> <adjective>|{who|why did you|did you} {push|lift|pull|move|turn} <obj>} ]",
                "[outside {lift|raise|move|turn|rotate|pull|push|drag|swing} your {<side>|} {<limb>|arm|hand|arms} ]",
            ]
        )

    def _framed(self, text: str) -> str:
        draw, owner = self.rng.random(), self.rng.choice(("his", "her", "their"))
        if draw < 0.1:
            return f"{{<person>|<person>|<person>|}} {retold(text, THIRD_PERSON if draw < 0.08 else PAST, owner)}"
        if draw < 0.16:
            text = f"<before_gerund> {retold(text, GERUND, owner).replace(owner + ' ', '{your|' + owner + '} ')}"
        elif draw < 0.42:
            text = f"<before> {{please|just|<before>|||||||||}} {text}"
        return f"{text} <after>" if self._chance(0.15) else text

    def _expand(self, template: str) -> str:
        return expanded(template, self.phrases, self.rng)

    def _chance(self, probability: float) -> bool:
        return self.rng.random() < probability


def _labelled(text: str, actions: Sequence[str]) -> Example:
    words: list[str] = []
    roles: list[str] = []
    role, starts = PLAIN, iter(actions)
    for piece in re.findall(r"\[\w+|\]|\*\s*[^\s\]]+|[^\s\]]+", text):
        if piece[0] in "[]":
            role = piece[1:] or PLAIN
            continue
        is_start = piece[0] == "*" and role == PLAIN
        for word in [piece] if piece.isalpha() or piece == "," else split_words(piece.lstrip("*")):
            if word != "," or words[-1:] not in ([], [","]):
                words.append(word)
                roles.append(ACTION + next(starts) if is_start else role)
                is_start = False
    return (words[:-1], roles[:-1]) if words[-1:] == [","] else (words, roles)
