"""From a command in everyday English to the actions that it asks for."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from rog_models.errors import CommandError, WeightsError
from rog_models.files import StrPath, written_whole
from rog_models.language import refusals, roles
from rog_models.language.clip import ClipText
from rog_models.language.grammar import parse
from rog_models.language.holding import HAND_OVER, LIFT, object_name, only_moves, only_picks_up, only_raises
from rog_models.language.locomotion import parts_of
from rog_models.language.nouns import are_things
from rog_models.language.refusals import quoted
from rog_models.language.tagger import UNKNOWN, Tagger, word_features
from rog_models.language.words import Span, Word, respelled, spans_of, split_words
from rog_models.steps import HOLD, HOLD_OUT, HOLDING, LET_GO, LOCOMOTION, PICK_UP, PUT_DOWN, WALK, Step

FORMAT_VERSION = 1
MAX_ACTIONS = 12
MAX_CHARACTERS = 1000
MIN_CONFIDENCE = 0.6  # In a word's role. Below it, the word cannot be part of an action that the grammar lacks.


@dataclass(frozen=True, eq=False, repr=False)
class CommandReader:
    """Made by `training.words.train_reader`, or loaded."""

    actions: tuple[str, ...]  # The repertoire.
    parts: Mapping[str, Sequence[str]]  # Those of its actions that are others in a row.
    classes: Sequence[str]  # The tagger's roles, which include actions that it knows only to refuse.
    lexicon: Mapping[str, int]  # The tagger's words in order, and how often each was met in training.
    safe_words: frozenset[str]  # See `roles.needs_known_word`.
    tagger: Tagger
    clip: ClipText
    can_walk: bool = False  # Whether the networks can, and so can stand too.

    def steps(self, command: str | Sequence[str]) -> list[Step]:
        """What is asked for, in order. A word that the motion would not honour is a `CommandError`, never dropped.

        The tagger proposes the actions, and the grammar must then account for every word. A list of texts is read
        as those in a row. "With both hands" applies to every step.
        """
        texts = [command] if isinstance(command, str) else command
        if not isinstance(texts, Sequence) or not all(isinstance(text, str) for text in texts):
            raise self._refusal(f"The command is {command!r:.80}, not a text or a list of texts.")
        if (length := sum(map(len, texts))) > MAX_CHARACTERS:
            raise self._refusal(f"The command has {length:,} characters and the limit is {MAX_CHARACTERS:,}.")
        parts = [part for text in texts for part in parts_of(text)]
        try:
            steps = self._handling(texts)
        except CommandError:
            if not any(part.action for part in parts):
                raise
            return self._with_patterns(texts)
        return self._with_endings(steps, texts[-1]) if len(texts) == len(steps) else steps

    def _with_endings(self, steps: list[Step], text: str) -> list[Step]:
        """For steps whose last is all of this text: a lift may be only a picking up, or only a move."""
        if steps[-1].action != LIFT:
            return steps
        last = replace(steps[-1], action=PICK_UP if only_picks_up(text) else LIFT, may_push=only_moves(text))
        return [*steps[:-1], last]

    def _with_patterns(self, texts: Sequence[str]) -> list[Step]:
        """For a command of which some clauses only ask to walk, stand or hold. The others are read run by run."""
        parts = [(part, index == 0) for text in texts for index, part in enumerate(parts_of(text))]
        steps: list[Step] = []
        for index, (part, starts_text) in enumerate(parts):
            before, following = parts[index - 1][0], parts[index + 1 : index + 2]
            if part.action is None:
                own = self._handling([part.text])
                steps += self._with_endings(own, part.text) if len(own) == 1 else own
                continue
            if not self.can_walk:
                raise self._refusal(f'The command asks for "{part.action}", which these weights were not trained on.')
            is_open = not starts_text and before.action is None and not re.search(r"\bdown\b", before.text, re.I)
            if is_open and steps[-1].action == LIFT and (part.action not in LOCOMOTION or only_raises(before.text)):
                steps[-1] = replace(steps[-1], action=PICK_UP, may_push=False)
                steps += [Step(WALK)] * (not only_raises(before.text) and part.action == HOLD)
            elif (
                is_open
                and steps[-1].action != PICK_UP
                and not (part.action in LOCOMOTION and (part.is_later or part.leaves))
            ):
                raise self._refusal(refusals.cannot_honour(part.text, "hold"))
            if part.action not in LOCOMOTION:
                self._check_name(part.text, texts)
            is_approach = part.action == WALK and not part.leaves and following and following[0][0].action is None
            is_approach = is_approach and not (steps and steps[-1].action in HOLDING)
            actions = [HOLD_OUT, LET_GO] if part.action == HAND_OVER else [] if is_approach else [part.action]
            if is_open and actions == [PUT_DOWN] and steps[-1].action == PICK_UP:  # Together they are a lift.
                steps[-1], actions = replace(steps[-1], action=LIFT), []
            steps += map(Step, actions)  # Handling the object begins by walking up to it.
        if len(steps) > MAX_ACTIONS:
            raise self._refusal(f"The command asks for more than {MAX_ACTIONS} actions. Split it.")
        return steps

    def _check_name(self, clause: str, texts: Sequence[str]) -> None:
        """Refuse a clause whose words for the object are no name, or not the name that the command began with."""
        if name := object_name(clause):
            first = next(filter(None, map(object_name, texts)), name)
            self._handling([f"lift {first}, then lift {name}"])

    def _handling(self, texts: Sequence[str]) -> list[Step]:
        """For texts that are about the object."""
        words: list[Word] = []
        for text in texts or [""]:
            its_words = self._words(text)
            if objection := refusals.about_roles(its_words, is_first=not words):
                raise self._refusal(refusals.about_placing(its_words) or objection)
            words += [Word("then"), *its_words] if words else its_words
        asked = self._proposed(words)
        if len(asked) > MAX_ACTIONS:
            raise self._refusal(f"The command asks for more than {MAX_ACTIONS} actions. Split it.")
        for at in _doubtful_verbs(words):
            fewer = [*words[:at], replace(words[at], role=roles.PLAIN), *words[at + 1 :]]
            if parse(fewer, self._proposed(fewer)).is_complete:
                words, asked = fewer, self._proposed(fewer)
        reading = parse(words, asked)
        if not reading.is_complete:
            raise self._refusal(refusals.about_placing(words) or refusals.about_extra_words(words, asked))
        asked = self._joined(asked)
        if lacking := [action for action in asked if action not in self.actions]:
            raise self._refusal(f'The command asks for "{lacking[0]}", which these weights were not trained on.')
        return [Step(action, hands="both" if reading.both_hands else None) for action in asked]

    def read(self, command: str | Sequence[str]) -> list[str]:
        """The actions of `steps`."""
        return [step.action for step in self.steps(command)]

    def spans(self, text: str) -> list[Span]:
        """The roles that the tagger gives the words of a text."""
        return spans_of(self._words(text))

    def save(self, folder: StrPath) -> None:
        """Write reader.json and reader.safetensors."""
        fields = {name: getattr(self, name) for name in ("actions", "parts", "classes", "lexicon")}
        fields |= {"safe_words": sorted(self.safe_words), "format_version": FORMAT_VERSION}
        with written_whole(Path(folder, "reader.safetensors")) as draft:
            draft.write_bytes(save({name: value.half() for name, value in self.tagger.state_dict().items()}))
        with written_whole(Path(folder, "reader.json")) as draft:
            draft.write_text(json.dumps(fields) + "\n", encoding="utf-8")

    @classmethod
    def load(cls, folder: StrPath, clip: ClipText) -> "CommandReader":
        """Read what `save` wrote. CLIP is not loaded until the first command."""
        try:
            stored = json.loads(Path(folder, "reader.json").read_bytes())
            if (version := stored["format_version"]) != FORMAT_VERSION:
                raise ValueError(f"its format is version {version}; this rog_ros reads {FORMAT_VERSION}")
            weights = {name: value.float() for name, value in load_file(Path(folder, "reader.safetensors")).items()}
            if not all(value.isfinite().all() for value in weights.values()):
                raise ValueError("it holds numbers that are not finite")
            classes, lexicon = list(stored["classes"]), dict(stored["lexicon"])
            with torch.random.fork_rng(devices=[]):
                tagger = Tagger(len(lexicon), len(classes)).eval()
            tagger.load_state_dict(weights)
            actions, parts = tuple(stored["actions"]), dict(stored["parts"])
            return cls(actions, parts, classes, lexicon, frozenset(stored["safe_words"]), tagger, clip)
        except (OSError, KeyError, TypeError, ValueError, RuntimeError, SafetensorError) as error:
            raise WeightsError(f"Cannot read the command reader in {folder}: {error}") from error

    @cached_property
    def _entries(self) -> dict[str, int]:
        return {word: number for number, word in enumerate(self.lexicon, start=1)}

    def _words(self, text: str) -> list[Word]:
        typed = split_words(roles.POLITE_NEGATION.sub("please", " ".join(split_words(text))))
        if not typed:
            raise self._refusal("The command is empty.")
        mended = [self._mended(word) for word in typed]
        if negation := roles.NEGATION.search(" ".join(typed)) or roles.NEGATION.search(" ".join(mended)):
            raise self._refusal(f'Cannot honour a negation or a choice ("{negation[0]}"): say only what to do.')
        columns = zip(typed, mended, self._tagged(mended), are_things(mended, self.clip), strict=True)
        return [Word(word, spelling, *tag, is_thing) for word, spelling, tag, is_thing in columns]

    def _mended(self, word: str) -> str:
        """A word that CLIP has a token for is a real one, however like a known word it looks."""
        if word[0].isdigit():
            return roles.ANY_NUMBER
        if word in self.lexicon or word in self.safe_words or len(word) < 3 or len(self.clip.tokens(word)) == 1:
            return word
        return respelled(word, self.lexicon)

    def _tagged(self, words: list[str]) -> list[tuple[str, bool]]:
        """Each word's role, and whether that is clear. Which harmless role a word has need not be."""
        entries = torch.tensor([[self._entries.get(word, UNKNOWN) for word in words]])
        features = word_features(words, self.clip)
        with torch.no_grad(), torch.autocast("cpu", enabled=False):
            chances = self.tagger(features, torch.arange(len(words))[None], entries)[0].softmax(dim=1)
        tags = []
        for word, row in zip(words, chances.tolist(), strict=True):
            chance = dict(zip(self.classes, row, strict=True))
            chance[max(roles.HARMLESS, key=chance.__getitem__)] = sum(chance[role] for role in roles.HARMLESS)
            role = max(chance, key=chance.__getitem__)
            is_known = word in self.safe_words or not roles.needs_known_word(role)
            tags.append((role, is_known and chance[role] >= MIN_CONFIDENCE))
        return tags

    def _proposed(self, words: Sequence[Word]) -> list[str]:
        """The actions that the tagger's roles add up to."""
        asked: list[str] = []
        for span in spans_of(words):
            if span.role.startswith(roles.ACTION):
                asked.append(span.role.removeprefix(roles.ACTION))
            elif span.role == roles.AGAIN:
                asked += asked[-1:]
            elif span.role == roles.TIMES:
                asked += asked[-1:] * (self._count(span) - 1)
        return asked

    def _count(self, span: Span) -> int:
        if span.text not in roles.COUNTS:
            raise self._refusal(f"Cannot honour {quoted(span.text)}: a count must be from 1 to {MAX_ACTIONS}.")
        return roles.COUNTS[span.text]

    def _joined(self, asked: list[str]) -> list[str]:
        """Actions in a row that the weights learned as one become that one."""
        joined: list[str] = []
        for action in asked:
            joined.append(action)
            for whole, parts in self.parts.items():
                if joined[-len(parts) :] == list(parts):
                    joined[-len(parts) :] = [whole]
        return joined

    def _refusal(self, reason: str) -> CommandError:
        others = (*LOCOMOTION, PICK_UP, HOLD, PUT_DOWN, HAND_OVER) * self.can_walk
        return CommandError(f"{reason} These weights can: {', '.join(self.actions + others)}.")


def _doubtful_verbs(words: Sequence[Word]) -> list[int]:
    """The places of verbs that start an action only if the grammar cannot read them as part of another.

    "Grab it" and "carry it" are lifts, but "grab it, lift it and carry it" is one lift.
    """
    verbs = [at for at, word in enumerate(words) if word.role.startswith(roles.ACTION)]
    after_and = {at + 1 for at, word in enumerate(words) if word.text == "and"}
    doubtful = [at for at in verbs if words[at].forms & roles.GRASPS or not words[at].is_clear or at in after_and]
    return doubtful if len(verbs) > 1 else []
