"""Whether every word of a command is accounted for by the actions that it is taken to ask for.

A command must be a sentence of grammar.toml, whose rules are written in this notation:

    word       that word, in any inflection
    {a|b|}     one of the choices, which may be empty or nested; a rule's list of phrases is a choice too
    <name>     the rule of that name in the current action's table, or else in [rules]; or one of `_Parser.TERMINALS`
    ...*       any number of the choice or rule before it
"""

import re
import tomllib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from rog_models.language import roles
from rog_models.language.words import Word

MAX_NOUN_WORDS = 5  # In an object's name, after its determiner and known adjectives.

_ADJECTIVE = re.compile(r".+(?:ian|ish|ese|ous|ful|less|ed|ic|al|y|-\w+)")  # If it is not known to be a thing.
_END = Word("")
Phrase = tuple["str | Choice", ...]


class Choice(NamedTuple):
    phrases: tuple[Phrase, ...]
    repeats: bool = False


class State(NamedTuple):
    """One way to read the words before `at`."""

    at: int = 0
    actions: int = 0  # How many have started.
    group: int = 0  # How many of those a count could apply to: the ones since the last "then" or count.
    name: tuple[str, frozenset[str]] | None = None  # The object's noun, and all the words of its first mention.
    person: str = ""  # The last word for whoever acts, if the command has one.
    both_hands: bool = False


@dataclass(frozen=True)
class Parse:
    is_complete: bool  # All words and all actions are accounted for.
    length: int  # How many words from the start make a command.
    reach: int  # How many words from the start could begin one.
    both_hands: bool
    second_object: range | None  # The words after those that name another object.


def parse(words: Sequence[Word], actions: Sequence[str]) -> Parse:
    """Read the words as a request for exactly these actions, in this order, with one object."""
    parser = _Parser(words, actions)
    ends = parser.match(("<command>",), {State()})
    complete = [state for state in ends if (state.at, state.actions) == (len(words), len(actions))]
    length = max((state.at for state in ends), default=0)
    others = [mention for mention in parser.other_objects if mention.start >= length]
    both_hands = any(state.both_hands for state in complete)
    return Parse(bool(complete), length, parser.reach, both_hands, max(others, key=len, default=None))


@dataclass
class _Parser:
    """Follows all readings at once, as a set of states, so its time grows with the words and not with the readings."""

    words: Sequence[Word]
    actions: Sequence[str]
    other_objects: list[range] = field(default_factory=list)
    reach: int = 0

    def match(self, phrase: Phrase, states: set[State]) -> set[State]:
        """The states in which the phrase can end, if it starts in one of `states`."""
        for item in phrase:
            if not states:
                break
            if isinstance(item, Choice):
                states = self._choice(item, states)
            elif item[0] == "<":
                states = {after for state in states for after in self._rule(item[1:-1], state)}
            else:
                states = {_advanced(state) for state in states if item in self._word(state).forms}
        return states

    def _choice(self, choice: Choice, states: set[State]) -> set[State]:
        reached = set(states) if choice.repeats else set()
        while states := {after for phrase in choice.phrases for after in self.match(phrase, states)} - reached:
            reached |= states
            if not choice.repeats:
                break
        return reached

    def _rule(self, name: str, state: State) -> Iterable[State]:
        if name in self.TERMINALS:
            return self.TERMINALS[name](self, state)
        return self._choice(_rule(name, self._action(state)), {state})

    def _action(self, state: State) -> str:
        return self.actions[state.actions - 1] if state.actions else ""

    def _word(self, state: State) -> Word:
        self.reach = max(self.reach, state.at)
        return self.words[state.at] if state.at < len(self.words) else _END

    def _next(self, state: State) -> Iterator[State]:
        if state.actions < len(self.actions):
            yield state._replace(actions=state.actions + 1, group=state.group + 1)

    def _repeated(self, state: State, times: int) -> Iterator[State]:
        if list(self.actions[state.actions : state.actions + times]) == [self._action(state)] * times:
            yield state._replace(actions=state.actions + times, group=0)

    def _again(self, state: State) -> Iterable[State]:
        """After several actions, "do it again" could mean the last or all, so it may follow only one."""
        return self._repeated(state, 1) if state.actions == 1 else ()

    def _count(self, state: State) -> Iterator[State]:
        """In "push and pull it twice" the count could be of the last action or of both, so that is no reading."""
        for length in (1, 2) if state.group == 1 else ():
            text = " ".join(word.text for word in self.words[state.at : state.at + length])
            if count := roles.COUNTS.get(text):
                yield from self._repeated(state._replace(at=state.at + length), count - 1)

    def _object(self, state: State) -> Iterator[State]:
        """A mention of the object. A later one must add nothing to the first, or it may be of another object."""
        for noun_end, end in self._mentions(state):
            noun = self.words[noun_end - 1].mended
            said = frozenset(word.mended for word in self.words[state.at : end]) - {"the", "same"}
            if state.name is None:
                yield state._replace(at=end, name=(noun, said))
            elif said <= _words("generic_names") or (noun == state.name[0] and said <= state.name[1]):
                yield state._replace(at=end)
            else:
                self.other_objects.append(range(state.at, end))

    def _mentions(self, state: State) -> Iterator[tuple[int, int]]:
        """For each name that starts here, where its noun ends and where it ends with any description."""
        if self._word(state).mended in ("it", "them", "this", "that"):
            yield state.at + 1, state.at + 1
        banned = _words("not_objects") | (_words("body_parts") if self.match(("<your>",), {state}) else set())
        for starts, is_determined in (self.match(("<determiner>",), {state}), True), ({state}, False):
            for start in self.match(_phrase("<modifier>*"), starts):
                for noun in self._nouns(start, is_determined):
                    for end in self.match(_phrase("<description>*"), {noun}):
                        last, said = self.words[noun.at - 1].text, self.words[state.at : end.at]
                        has_owner = any(word.text == "of" or word.text.endswith("'s") for word in said)
                        if last not in banned and not (last in _words("parts") and has_owner):
                            yield noun.at, end.at

    def _nouns(self, state: State, is_determined: bool = True) -> Iterator[State]:
        """A word that is not known to name a thing counts only where it can be nothing but the object's name.

        That is after "the" and adjectives ("the red humidor"), or before the first thing ("the Malm dresser"). After
        a thing ("the box lentement") or without "the" ("push lentement") it could be an adverb.
        """
        follows_thing, follows_adjectives = False, is_determined
        for length, word in enumerate(self.words[state.at : state.at + MAX_NOUN_WORDS], start=1):
            is_thing = word.is_thing or word.text in _words("generic_names")
            could_be_adverb = not is_thing and (follows_thing or (not is_determined and word.text.endswith("ly")))
            if could_be_adverb or not word.text[0].isalpha() or word.text in _words("not_in_names"):
                return
            if is_thing or follows_adjectives:
                yield state._replace(at=state.at + length)
            follows_thing |= is_thing
            follows_adjectives &= not is_thing and bool(_ADJECTIVE.fullmatch(word.text))

    def _same_person(self, state: State) -> Iterator[State]:
        """One person does everything, so "you lift it and I carry it" has no reading."""
        word = self.words[state.at - 1].mended
        if not state.person and state.name is None:
            yield state._replace(person=word)
        elif word == (state.person or "you") or (word in ("he", "she", "they") and _is_third(state.person)):
            yield state

    def _in_turn(self, state: State) -> Iterable[State]:
        """In "lift it, pushing it" the actions are at the same time, and in "he is lifting it and pushing it" not."""
        return () if self._word(state).is_gerund and not any(w.is_gerund for w in self.words[: state.at]) else [state]

    def _if(self, state: State, holds: object) -> Iterable[State]:
        return [_advanced(state)] if holds and state.at < len(self.words) else ()

    def _word_of_action(self, state: State) -> Iterable[State]:
        """A word of the caption that is the action's name."""
        word, own = self._word(state), {",", *self._action(state).split()}
        return self._if(state, word.forms & own or ("object's" in own and word.text.endswith(("'s", "its"))))

    def _learned_word(self, state: State) -> Iterable[State]:
        """A word that the tagger learned as part of a wording, short of the next clause."""
        return self._if(state, self._word(state).sure_role == roles.PLAIN and not self.match(("<join>",), {state}))

    TERMINALS: ClassVar[Mapping[str, Callable[["_Parser", State], Iterable[State]]]] = {
        "next": _next,
        "again": _again,
        "count": _count,
        "new_group": lambda self, state: [state._replace(group=0)],
        "both_hands": lambda self, state: [state._replace(both_hands=True)],
        "object": _object,
        "any_noun": _nouns,
        "owner": lambda self, state: self._if(state, self._word(state).text.endswith("'s")),
        "in_turn": _in_turn,
        "same_person": _same_person,
        "in_third_person": lambda self, state: [state] if _is_third(state.person) else [],
        "in_first_action": lambda self, state: [state] if state.actions == 1 else [],
        "number": lambda self, state: self._if(state, self._word(state).text[:1].isdigit()),
        "learned_verb": lambda self, state: self._if(state, self._word(state).sure_role.startswith(roles.ACTION)),
        "learned_word": _learned_word,
        "word_of_action": _word_of_action,
    }


def _advanced(state: State) -> State:
    return state._replace(at=state.at + 1)


def _is_third(person: str) -> bool:
    return person not in ("", "you", "u", "i", "we")


@cache
def _tables() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


@cache
def _words(name: str) -> frozenset[str]:
    return frozenset(_tables()["words"][name].split())


@cache
def _rule(name: str, action: str) -> Choice:
    """An action may lack a tail or a continuation. Its own name, and then an object, is always one of its wordings."""
    own = {"tail": [], "continues": []} | _tables()["actions"].get(action, _tables()["other_action"])
    texts = own[name] if name in own else _tables()["rules"][name]
    phrases = [_phrase(text) for text in ([texts] if isinstance(texts, str) else texts)]
    return Choice((*phrases, *([(*action.split(), "<it>")] if name == "wording" else [])))


@cache
def _phrase(text: str) -> Phrase:
    return _choice(iter(re.findall(r"[{|}*]|[^\s{|}*]+", text))).phrases[0]


def _choice(tokens: Iterator[str]) -> Choice:
    """Reads up to the closing brace, or the end."""
    phrases: list[list[str | Choice]] = [[]]
    for token in tokens:
        if token == "}":
            break
        if token == "|":
            phrases.append([])
        elif token == "*":
            phrases[-1][-1] = Choice(((phrases[-1][-1],),), repeats=True)
        else:
            phrases[-1].append(_choice(tokens) if token == "{" else token)
    return Choice(tuple(map(tuple, phrases)))
