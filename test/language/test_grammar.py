import re

from rog_models.language import grammar
from rog_models.language.words import Word


def test_every_rule_is_defined_and_used():
    tables = grammar._tables()
    actions = [*tables["actions"].values(), tables["other_action"]]
    shared = {*tables["rules"], *grammar._Parser.TERMINALS, "wording", "tail", "continues"}
    for table in tables["rules"], *actions:
        assert set(re.findall(r"<(\w+)>", str(table))) <= shared | set(table)
        assert str(list(table.values())).count("{") == str(list(table.values())).count("}")
    assert shared.union(*actions) - set(re.findall(r"<(\w+)>", str(tables))) == {"command", "determiner", "description"}


def test_the_grammar_accounts_for_exactly_the_actions_given():
    words = [Word(word, word) for word in "he carried it , then pushes it twice".split()]  # noqa: SIM905
    assert grammar.parse(words, ["lift", "push", "push"]).is_complete
    for actions in ["lift"], ["lift", "push"], ["lift", "pull", "pull"], ["lift", "push", "push", "push"]:
        assert not grammar.parse(words, actions).is_complete
