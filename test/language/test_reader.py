import json
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rog_models.errors import CommandError, WeightsError
from rog_models.language.reader import CommandReader
from rog_models.language.words import respelled, split_words

PLAIN = {
    "lift": "lift the {}",
    "push": "push the {}",
    "pull": "drag the {} towards you",
    "lift overhead": "raise the {} above your head",
    "tip and drag": "lift the {} by one edge and drag it",
}
NAMES = ["box", "heavy red push cart", "left chair", "pull-up bar", "coffee table", "humidor"]
quick = settings(max_examples=40, deadline=None, derandomize=True)


def read(reader, command):
    return [step.action for step in reader.steps(command)]


@pytest.mark.parametrize("action", PLAIN)
def test_the_verb_decides_whatever_the_object_is_called(reader, action):
    for name in NAMES:
        command = PLAIN[action].format(name)
        for text in command, command.upper(), f"Could you {command}, please?", f"\ufeff “{command}.”\r\n":
            assert read(reader, text) == [action], text


@pytest.mark.parametrize(
    ("command", "actions"),
    [
        ("push the box, then lift it and carry it", ["push", "lift"]),
        ("lift the box, move it and put it down", ["lift"]),
        ("pick it up and then put it down", ["lift"]),
        ("push it, then push it again", ["push", "push"]),
        ("pull the box three times", ["pull"] * 3),
        (["push the box", "do it again", "drag it"], ["push", "push", "pull"]),
        (", ".join(["push it, pull it"] * 6), ["push", "pull"] * 6),
        ("a person pushes the crate away from them", ["push"]),
        ("lift the box off the ground with both hands", ["lift"]),
        ("carry it across the room to the goal", ["lift"]),
        ("push it from behind", ["push"]),
        ("puhs the box along the floor", ["push"]),
        ("if you don't mind, pull the chair over there", ["pull"]),
        ("pick up the box and put it down", ["lift"]),
        ("grab the beer keg, lift it up and set it back down", ["lift"]),
        ("A woman walks to the Victorian davenport, lifts it, and then she pushes it.", ["lift", "push"]),
        ("he is pushing the box and pulling it towards him", ["push", "pull"]),
        ("push the big, red box of books, then pull the box twice", ["push", "pull", "pull"]),
        ("push it twice and pull it twice", ["push", "push", "pull", "pull"]),
        ("push rocking chair and let go", ["push"]),
        ("lift the wooden chiar", ["lift"]),
        ("carry the red 椅子", ["lift"]),
    ],
)
def test_commands_are_read(reader, command, actions):
    assert read(reader, command) == actions


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("do a backflip", '"do a backflip" is not a known action'),
        ("sit on it", "not a known action"),
        ("empuja la caja", "in English"),
        ("push the box and then throw it", '"throw" is not a known action'),
        ("kick the box", '"kick", which these weights were not trained on'),
        ("push the lamp over", '"tip over"'),
        ("lift the box with one hand", '"with one hand"'),
        ("push the box with your foot", '"with your foot"'),
        ("lift the box onto the table", '"onto the table"'),
        ("lift it and turn around", '"turn around" is not a known action'),
        ("lift it and come back", '"come back" is not a known action'),
        ("pull the chair from behind", '"from behind"'),
        ("lift the box gingerly", "gingerly"),
        ("push the box slowly", '"slowly".*duration'),
        ("push the box two metres to the left", '"two metres to the left".*goal'),
        ("carry the box around the pillar", '"around the pillar".*via'),
        ("turn the chair around", '"turn", which these weights were not trained on'),
        ("turn the chair 90 degrees", '"90 degrees".*yaw'),
        ("push the box towards you", '"towards you"'),
        ("push the box 100 times", '"100 times".*1 to 12'),
        ("lift it after you push it", "order"),
        ("Don’t push the box", "negation"),  # noqa: RUF001
        ("lift it and hold it", '"hold", which these weights were not trained on'),
        ("lift it overhead and keep it there", "keep it there.*put down"),
        ("lift it and let go", '"let go"'),
        ("bring the box to me", '"to me".*goal'),
        ("pull the chair to her", '"to her".*goal'),
        ("lift the box and put it back", '"put it back".*goal'),
        ("push the chair aside", '"aside".*goal'),
        ("push it a bit", '"a bit".*distance'),
        ("lift the box while walking backwards", '"backwards"'),
        ("lift the box 向左", '"向左"'),
        ("push the box lentement", '"lentement"'),
        ("push the box with the chair", '"with the chair".*one object'),
        ("push the table and pull the chair", '"the chair".*one object'),
        ("push the red box and pull the blue box", '"the blue box".*one object'),
        (["push it", "pull the other one"], '"the other one".*one object'),
        ("lift the box's lid", '"lid"'),
        ("you push it and I pull it", '"i pull it"'),
        ("lift the box you pushed", '"you pushed"'),
        ("lift the box, pushing it forward", '"pushing it forward"'),
        ("push it and pull it first", '"first"'),
        ("push it and pull it, then do it all again", '"do it all again".*repeated'),
        ("push and pull it twice", '"twice".*repeated'),
        ("Lift the box above your head, spin it and put the box down.", '"spin it"'),
        ("Grasp the sides of the monitor, tilt it, pull the monitor, and set it back down.", "tilt it"),
        ("pick up the box and put it on the table", '"on the table".*floor'),
        ("put the mug on the table", '"on the table".*floor'),
        ("put the box next to the table", '"next to the table".*goal'),
        ("", "empty"),
        ([], "empty"),
        (["push it", " "], "empty"),
        (None, "not a text"),
        (b"push it", "not a text"),
        (["push it"] * 13, "more than 12"),
        ("push it " * 126, "1,008 characters"),
    ],
)
def test_refusals_name_the_cause_and_the_repertoire(reader, command, cause):
    with pytest.raises(CommandError, match=cause) as refusal:
        read(reader, command)
    assert str(refusal.value).endswith(", ".join(reader.actions) + ".")


@quick
@given(
    st.sampled_from(list(PLAIN.values())), st.sampled_from(["not", "never", "don't", "DONT", "no"]), st.integers(0, 9)
)
def test_a_negation_is_refused_wherever_it_stands(reader, wording, negation, place):
    words = wording.format("box").split()
    with pytest.raises(CommandError, match="negation"):
        read(reader, " ".join([*words[:place], negation, *words[place:]]))


@quick
@given(st.sampled_from(["", "push the "]), st.text(st.characters(), max_size=20))
def test_any_text_gives_known_actions_or_a_refusal(reader, start, text):
    try:
        assert set(read(reader, start + text)) <= set(reader.actions)
    except CommandError as error:
        assert "These weights can" in str(error)


@pytest.mark.parametrize("action", PLAIN)
def test_a_word_that_matters_is_refused_wherever_it_stands(reader, action):
    """Between "the" and the noun, a word is part of the name."""
    words = f"please {PLAIN[action].format('box')} and put it down".split()
    for word in "twirling", "sleepily", "northbound", "doucement", "бегом":
        for at in set(range(len(words) + 1)) - {words.index("box")}:
            with pytest.raises(CommandError):
                reader.steps(" ".join([*words[:at], word, *words[at:]]))


@pytest.mark.parametrize(
    ("command", "hands"),
    [
        ("pull it with both hands, then lift it", ["both", "both"]),
        (["push it", "using 2 hands, pull it"], ["both", "both"]),
        ("put your hands on the box and push", ["both"]),
        ("push the two-handed saw", [None]),
        ("push it", [None]),
    ],
)
def test_both_hands_are_asked_of_every_step(reader, command, hands):
    assert [step.hands for step in reader.steps(command)] == hands


def test_the_repertoire_decides_what_is_refused(reader):
    wider = replace(reader, actions=("push", "kick", "kick then lift"), parts={"kick then lift": ["kick", "lift"]})
    assert read(wider, "kick the box") == ["kick"]
    assert read(wider, "push it, kick it, then pick it up") == ["push", "kick then lift"]
    with pytest.raises(CommandError, match='"pull"'):
        read(wider, "pull the box")


def test_saving_and_loading_changes_nothing(reader, tmp_path):
    reader.save(tmp_path)
    command = "slowly shove the humidor, then lift it"
    assert CommandReader.load(tmp_path, reader.clip).spans(command) == reader.spans(command)
    assert sum(path.stat().st_size for path in tmp_path.glob("reader.*")) < 1.5 * 2**20


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("reader.json", lambda data: data[:100]),
        ("reader.json", lambda data: b"[]"),
        ("reader.json", lambda data: json.dumps(json.loads(data) | {"format_version": 99}).encode()),
        ("reader.json", lambda data: json.dumps(json.loads(data) | {"classes": ["plain"]}).encode()),
        ("reader.safetensors", lambda data: data[:-10]),
        ("reader.safetensors", lambda data: data[:-10] + b"\xff" * 10),
    ],
)
def test_damaged_files_are_refused(reader, tmp_path, name, damage):
    with pytest.raises(WeightsError, match="No such file"):
        CommandReader.load(tmp_path, reader.clip)
    reader.save(tmp_path)
    (tmp_path / name).write_bytes(damage((tmp_path / name).read_bytes()))
    with pytest.raises(WeightsError, match="Cannot read the command reader"):
        CommandReader.load(tmp_path, reader.clip)


def test_words_keep_hyphens_and_decimals_and_pauses_become_commas():
    assert split_words("Move the (pull-up) bar 1.5m... Now!") == [
        "move",
        "the",
        "pull-up",
        "bar",
        "1.5",
        "m",
        ",",
        "now",
    ]


def test_only_a_slip_with_one_likely_meaning_is_mended():
    counts = {"push": 90, "pull": 60, "turn": 50}
    assert [respelled(word, counts) for word in ("puhs", "pulll", "tun", "pulh", "urn")] == [
        *("push", "pull", "turn"),
        *("pulh", "urn"),
    ]
