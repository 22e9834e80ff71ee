import json
import re
from dataclasses import replace
from pathlib import Path
from random import Random

import numpy as np
import pytest

import rog_models
from rog_models.errors import CommandError, InputError
from rog_models.language.clip import ClipText
from rog_models.language.reader import CommandReader
from training.words import action_of, train_reader, wordings
from training.words.commands import Writer
from training.words.grammar import expanded, known_families, known_phrases
from training.words.inflection import GERUND, PAST, THIRD_PERSON, retold


@pytest.fixture(scope="module")
def starter():
    return CommandReader.load(Path(rog_models.__file__).parent / "weights", ClipText())


def test_a_caption_maps_to_its_family_whatever_the_object_and_the_punctuation():
    assert action_of("PULL the big crate and set it back down", "big crate") == "pull"
    assert action_of("Lift the urn; move the urn; put down the urn!", "urn") == "lift"


def test_a_new_caption_is_an_action_of_its_own_with_wordings():
    action = action_of("Wipe the urn, then wipe the urn's lid.", "urn")
    assert action == action_of("Wipe the vat, then wipe the vat's lid.", "vat") not in known_families()
    assert all("wip" in text for text in wordings(action, 20, np.random.default_rng(0)))
    with pytest.raises(InputError, match="no words"):
        action_of("...", "urn")


def read(reader, command):
    return [step.action for step in reader.steps(command)]


def test_every_omomo_caption_has_a_family_and_is_read_as_it_or_refused(omomo, starter):
    """A spin, a tilt and the side that is taken are in some of a family's clips, but are not sure to be in a result."""
    captions = json.loads((omomo / "captions.json").read_text())
    for caption, name in {(caption, sequence.split("_")[1]) for sequence, caption in captions.items()}:
        action = action_of(caption, name)
        steps = list(known_families()[action].parts or [action])
        if set(steps) <= set(starter.actions) and not re.search("spin it|tilt it|the back of", caption):
            assert read(starter, caption) == steps, caption
        else:
            with pytest.raises(CommandError):
                starter.steps(caption)


def test_weights_that_know_every_family_read_its_captions(omomo, starter):
    single = tuple(action for action, family in known_families().items() if not family.parts)
    captions = json.loads((omomo / "captions.json").read_text())
    for caption, name in {(caption, sequence.split("_")[1]) for sequence, caption in captions.items()}:
        if (action := action_of(caption, name)) in set(single) - set(starter.actions):
            assert read(replace(starter, actions=single), caption) == [action], caption


@pytest.mark.parametrize("action", known_families())
def test_wordings_are_seeded_varied_and_free_of_notation(action):
    texts = wordings(action, 200, np.random.default_rng(1))
    assert texts[:20] == wordings(action, 20, np.random.default_rng(1))
    assert len(set(texts)) > 150
    assert not [text for text in texts if re.search(r"[<{}|*@\[\]]|\w>", text)]


def test_overhead_wordings_do_not_promise_a_spin():
    assert not [text for text in wordings("lift overhead", 500, Random(0)) if re.search(r"spin\w* (it|them)\b", text)]


def test_each_action_of_a_sequence_has_one_marked_verb():
    writer, rng = Writer(known_families(), known_phrases(), Random(0)), Random(1)
    single = [action for action, family in known_families().items() if not family.parts]
    for _ in range(1000):
        actions = rng.choices(single, k=rng.randint(1, 4))
        words, roles = writer.in_some_style().command(actions)
        assert [role.removeprefix("do ") for role in roles if role.startswith("do ")] == actions, words


def test_the_notation_nests():
    drawn = {expanded("{a|<b>{|!}} <c>", {"b": ["{x|y}"]}, Random(seed)) for seed in range(99)}
    assert drawn == {"a <c>", "x <c>", "y <c>", "x! <c>", "y! <c>"}


def test_orders_are_retold():
    assert [retold("*drag it to you and carry it", form, "her") for form in (THIRD_PERSON, PAST, GERUND)] == [
        "*drags it to her and carries it",
        "*dragged it to her and carried it",
        "*dragging it to her and carrying it",
    ]


def test_training_on_other_captions_gives_another_repertoire(starter, tmp_path):
    wipe = action_of("Wipe the urn.", "urn")
    train_reader({"kick": [], wipe: ["Wipe the urn."]}, starter.clip, examples=12_000).save(tmp_path)
    reader = CommandReader.load(tmp_path, starter.clip)
    assert read(reader, ["kick the chair", "please wipe it with both hands"]) == ["kick", wipe]
    assert read(reader, f"{wipe} the chair") == [wipe]
    for command in "wipe the chair and hold it", "wipe the chair lentement", "wipe the chair and kick the box":
        with pytest.raises(CommandError):
            reader.steps(command)
    with pytest.raises(CommandError, match="can: kick, wipe the object"):
        reader.steps("push the box")
