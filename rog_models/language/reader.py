"""From a command in everyday English to the actions that it asks for."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from rog_models.errors import CommandError, WeightsError
from rog_models.files import StrPath, written_whole
from rog_models.language import roles
from rog_models.language.clip import ClipText
from rog_models.language.tagger import UNKNOWN, Tagger, word_features
from rog_models.language.words import respelled, split_words

FORMAT_VERSION = 1
MAX_ACTIONS = 12
MAX_CHARACTERS = 1000
MIN_CONFIDENCE = 0.6  # In the role of every word. Below it, a refusal is better than a guess.


@dataclass(frozen=True)
class Span:
    """Neighbouring words with one role."""

    role: str
    text: str
    is_clear: bool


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

    def read(self, command: str | Sequence[str]) -> list[str]:
        """The actions asked for, in order. Anything that cannot be honoured is a `CommandError`, never dropped."""
        texts = [command] if isinstance(command, str) else command
        if not isinstance(texts, Sequence) or not all(isinstance(text, str) for text in texts):
            raise self._refusal(f"The command is {command!r:.80}, not a text or a list of texts.")
        if (length := sum(map(len, texts))) > MAX_CHARACTERS:
            raise self._refusal(f"The command has {length:,} characters and the limit is {MAX_CHARACTERS:,}.")
        asked: list[str] = []
        for text in texts or [""]:
            asked = self._extended(asked, text)
            if len(asked) > MAX_ACTIONS:
                raise self._refusal(f"The command asks for more than {MAX_ACTIONS} actions. Split it.")
        asked = self._joined(asked)
        if lacking := [action for action in asked if action not in self.actions]:
            raise self._refusal(f'The command asks for "{lacking[0]}", which these weights were not trained on.')
        return asked

    def spans(self, text: str) -> list[Span]:
        """How the text is understood, word by word."""
        typed = split_words(roles.POLITE_NEGATION.sub("please", " ".join(split_words(text))))
        if not typed:
            raise self._refusal("The command is empty.")
        words = [self._mended(word) for word in typed]
        if negation := roles.NEGATION.search(" ".join(typed)) or roles.NEGATION.search(" ".join(words)):
            raise self._refusal(f'Cannot honour a negation or a choice ("{negation[0]}"): say only what to do.')
        spans = []
        for role, group in groupby(zip(self._tagged(words), typed, strict=True), lambda pair: pair[0][0]):
            tags, members = zip(*group, strict=True)
            spans.append(Span(role, " ".join(members).strip(" ,").replace(" ,", ","), all(clear for _, clear in tags)))
        return spans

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
        for index, (word, (role, _), (next_role, _)) in enumerate(
            zip(words, tags, [*tags[1:], ("", True)], strict=True)
        ):
            if roles.ADVERB.fullmatch(word) and word not in self.lexicon and next_role != roles.NAME:
                tags[index] = role, False  # More likely a manner than the end of a name.
        return tags

    def _extended(self, earlier: list[str], text: str) -> list[str]:
        spans = self.spans(text)
        asked = list(earlier)
        for span in spans:
            if span.role.startswith(roles.ACTION):
                asked.append(span.role.removeprefix(roles.ACTION))
            elif span.role == roles.AGAIN:
                asked += asked[-1:]
            elif span.role == roles.TIMES:
                asked += asked[-1:] * (self._count(span) - 1)
        if len(asked) == len(earlier):
            raise self._refusal(f"{_quoted(text.strip())} is not a known action in English.")
        for span in spans:
            if span.role == roles.OUTSIDE:
                raise self._refusal(f"{_quoted(span.text)} is not a known action in English.")
            if span.role in roles.QUALIFIERS:
                raise self._refusal(f"Cannot honour {_quoted(span.text)}: {roles.QUALIFIERS[span.role]}.")
            if span.role in roles.HARMLESS and (move := roles.OWN_MOVE.search(span.text)):
                raise self._refusal(f"{_quoted(move[0])} is not a known action in English.")
            if span.text.endswith(roles.FROM_BEHIND) and span.role == "tail" and "push" not in asked:
                raise self._refusal(f"Cannot honour {_quoted(roles.FROM_BEHIND)}: {roles.QUALIFIERS['grip']}.")
        if unclear := [span.text for span in spans if not span.is_clear]:
            raise self._refusal(f"Cannot tell what {_quoted(unclear[0] or text)} asks for. Word it more plainly.")
        return asked

    def _count(self, span: Span) -> int:
        if (count := roles.COUNTS.get(span.text.removesuffix(" times"))) is None:
            raise self._refusal(f"Cannot honour {_quoted(span.text)}: a count must be from 1 to {MAX_ACTIONS}.")
        return count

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
        return CommandError(f"{reason} These weights can: {', '.join(self.actions)}.")


def _quoted(text: str) -> str:
    return json.dumps(text if len(text) <= 80 else text[:77] + "...", ensure_ascii=False)
