"""Whole commands drawn from the grammar, with the role of each word."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from random import Random

import numpy as np

from rog_models.language.roles import ACTION, PLAIN
from rog_models.language.words import split_words
from training.words.captions import family_of
from training.words.grammar import Family, Phrases, chosen, expanded, known_families, known_phrases
from training.words.inflection import GERUND, PAST, THIRD_PERSON, passive, retold

Example = tuple[list[str], list[str]]  # Words, and their roles.

_QUALIFIERS = ("pace", "pace", "goal", "goal", "goal", "route", "height", "height", "grip", "grip", "manner", "manner")
_SEQUENCE_LENGTHS = (1,) * 36 + (2,) * 14 + (3,) * 4 + (5,)


def wordings(action: str, count: int, rng: np.random.Generator | Random) -> list[str]:
    """Ways of asking for one action, each with an object whose name is drawn without regard to the action."""
    writer = Writer(known_families() | {action: family_of(action)}, known_phrases(), Random(rng.random()))
    return [" ".join(writer.in_some_style().command([action])[0]).replace(" ,", ",") for _ in range(count)]


@dataclass(frozen=True)
class Writer:
    families: Mapping[str, Family]
    phrases: Phrases
    rng: Random
    plainness: float = 0  # From 0 to 1: how much it prefers first choices and leaves out what is optional.

    def in_some_style(self) -> "Writer":
        """Most real commands are plain, and uniform choices would hardly ever write one."""
        return replace(self, plainness=self.rng.choice((0, 0.1, 0.3, 0.5, 0.7)))

    def command(self, actions: Sequence[str]) -> Example:
        """A good command for the actions in a row."""
        return self._finished(*self._sequence(actions, qualified=False))

    def example(self, repertoire: Sequence[str]) -> Example:
        """A command to train on: good, qualified, or with something unknown in it. Most are of the repertoire."""
        draw = self.rng.random()
        if draw < 0.15:
            return self._finished("<unknown>", [])
        pools = [repertoire] * 6 + [list(self.families)]
        actions = [self.rng.choice(self.rng.choice(pools)) for _ in range(self.rng.choice(_SEQUENCE_LENGTHS))]
        if draw < 0.16 and (tolerated := self.families[actions[0]].tolerated):
            return self._finished(self.rng.choice(tolerated).replace("@", ""), actions[:1])
        text, steps = self._sequence(actions, qualified=draw > 0.68)
        if 0.16 < draw < 0.26:
            text = self.rng.choice(self.phrases["addition"]).replace("<command>", text)
        return self._finished(text, steps)

    def _sequence(self, actions: Sequence[str], qualified: bool) -> tuple[str, list[str]]:
        """A template for the actions in a row, and the action that each of its marked verbs starts."""
        steps = [part for action in actions for part in self.families[action].parts or [action]]
        odd_one = self.rng.randrange(len(steps)) if qualified else None
        text = self._clause(steps[0], odd_one == 0)
        for at, action in enumerate(steps[1:], start=1):
            join = self._plain(self.families[steps[at - 1]].before.get(action, "<join>"))
            clause = self._clause(action, at == odd_one, is_repeat=action in steps[:at])
            if action == steps[at - 1] and self._chance(0.4):
                join, clause = "<then>", self._plain(self.families[action].wordings[0]).replace("@", "<once_more>")
            if re.fullmatch(r"\*\w+ <obj> *", text) and self._chance(0.15):  # "push and pull the box"
                text = text.replace("<obj>", "")
            elif self._chance(0.04):
                join, clause = "{before|before|followed by}", retold(clause, GERUND)
            text += f" {join} {clause}"
        return text, steps

    def _clause(self, action: str, qualified: bool, is_repeat: bool = False) -> str:
        family = self.families[action]
        text = self._plain(chosen(family.wordings, self.rng, self.plainness))
        tails = [f"[tail {self._tail(family)} ]" for chance in (0.5, 0.1) if self._flourish(chance)]
        if is_repeat and self._chance(0.4):
            tails.append("<once_more>")
        if self._flourish(0.15) and not family.stays and " down" not in text:
            text += " <ending>"
        if qualified:
            text = self._qualified(text, family, tails)
        if text.startswith("*") and self._flourish(0.14):
            text = f"[approach <approach> ] <and> {text.replace('<obj>', '{<it>|<it>|<it>|}')}"
        if self._flourish(0.05):
            text = f"[approach <get_ready> ] {text}"
        return self._expand(text.replace("@", " ".join(tails)))

    def _tail(self, family: Family) -> str:
        pools = [["<any_tail>"], *[family.tails] * 3, *[[] if family.stays else ["<going>"]] * 3]
        return self.rng.choice(self.rng.choice([pool for pool in pools if pool]))

    def _qualified(self, text: str, family: Family, tails: list[str]) -> str:
        """Put a qualifier before the clause, after it, or among its tails."""
        role = self.rng.choice(_QUALIFIERS + ("yaw",) * (8 if family.stays else 1))
        qualifier = f"[{role} <{role}> ]"
        if family.against and self._chance(0.12):
            tails.clear()
            text = self._plain(family.wordings[0])
            qualifier = f"[against {self.rng.choice(family.against)} ]"
        elif f"leading_{role}" in self.phrases and self._chance(0.25):
            return f"[{role} <leading_{role}> ] {text}"
        elif self._chance(0.2):
            return f"{text} {{,|||}} {qualifier}"
        tails.insert(self.rng.randint(0, len(tails)), qualifier)
        return text

    def _finished(self, template: str, actions: Sequence[str]) -> Example:
        """Frame the template politely or as a description, name its object, and give each word its role."""
        text = self._expand(self._framed(self._expand(template), len(actions)))
        name = self._expand("<name_of_object>")
        first = f"<determiner> {name} {'<described>' * self._chance(0.08)}"
        first = "[name {it|it|it|this|that|them|} ]" if self._chance(0.12) else f"[name {first} ]"
        later = f"[name {{it|it|it|it|it|it|it|it|it|it|the {name}|the {name}|them|the thing}} ]"
        text = text.replace("<obj>", first, 1).replace("<obj>", later).replace("<it>", later)
        return _labelled(self._expand(text.replace("<name>", f"[name {name} ]")), actions)

    def _framed(self, text: str, actions: int) -> str:
        draw, owner = self.rng.random(), self.rng.choice(("his", "her", "their"))
        if draw < 0.1:
            return f"[courtesy <subject> ] {retold(text, THIRD_PERSON if draw < 0.07 else PAST, owner)}"
        if draw < 0.15:
            text = f"[courtesy <before_gerund> ] {retold(text, GERUND, self.rng.choice((owner, None)))}"
        elif draw < 0.21 and actions == 1:
            text = passive(text, self.rng.choice(self.phrases["passive"]))
        elif self._flourish(0.4):
            text = f"[courtesy <before> {{please|just|<before>|||||||||}} ] {text}"
        return f"{text} [courtesy <after> ]" if self._flourish(0.2) else text

    def _expand(self, template: str) -> str:
        return expanded(template, self.phrases, self.rng)

    def _plain(self, template: str) -> str:
        return expanded(template, self.phrases, self.rng, self.plainness)

    def _chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def _flourish(self, probability: float) -> bool:
        return self._chance(probability * (1 - self.plainness))


def _labelled(text: str, actions: Sequence[str]) -> Example:
    words: list[str] = []
    roles: list[str] = []
    open_roles, starts = [PLAIN], iter(actions)
    for piece in text.split():
        if piece[0] in "[]":
            open_roles = [*open_roles, piece[1:]] if piece[1:] else open_roles[:-1]
            continue
        role = ACTION + next(starts) if piece[0] == "*" else open_roles[-1]
        for word in [piece] if piece.isalpha() or piece == "," else split_words(piece.lstrip("*")):
            if word != "," or words[-1:] not in ([], [","]):
                words.append(word)
                roles.append(role)
    return (words[:-1], roles[:-1]) if words[-1:] == [","] else (words, roles)
