"""Training the command reader."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from random import Random

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from rog_models.errors import InputError
from rog_models.language.clip import ClipText
from rog_models.language.reader import CommandReader
from rog_models.language.roles import ACTION, ANY_NUMBER, FIXED_ROLES, needs_known_word
from rog_models.language.tagger import UNKNOWN, Tagger, word_features
from training.words.captions import family_of
from training.words.commands import Example, Writer
from training.words.grammar import Family, Phrases, known_families, known_phrases

EXAMPLES = 240_000
LEXICON = 1400  # The commonest words get a vector of their own.

_WORDS_A_BATCH = 500
_WORD_DROPOUT = 0.08  # How often a word loses that vector, so that CLIP's features must do, as for a new word.


def train_reader(
    captions_by_action: Mapping[str, Sequence[str]], clip: ClipText, *, seed: int = 0, examples: int = EXAMPLES
) -> CommandReader:
    """A reader whose repertoire is the keys. It also learns every other known family, in order to refuse it by name."""
    if not captions_by_action:
        raise InputError("A reader needs at least one action.")
    rng, repertoire = Random(seed), tuple(captions_by_action)
    own = {action: family_of(action, tuple(captions)) for action, captions in captions_by_action.items()}
    families = known_families() | own
    writer = Writer(families, _phrases(own, clip, rng, rare_words=examples // 120), rng)
    drawn = (writer.in_some_style().example(repertoire) for _ in range(examples))
    data = [([ANY_NUMBER if word[0].isdigit() else word for word in words], roles) for words, roles in drawn if words]
    counts = Counter(word for words, _ in data for word in words)
    roles = [*FIXED_ROLES, *(ACTION + action for action, family in families.items() if not family.parts)]
    lexicon = dict(counts.most_common(LEXICON))
    with torch.random.fork_rng(devices=[]), torch.enable_grad():
        torch.manual_seed(seed)
        tagger = _fitted(data, [word for word, _ in counts.most_common()], len(lexicon), roles, clip, rng)
    parts = {action: list(family.parts) for action, family in own.items() if family.parts}
    pairs = {pair for example in data for pair in zip(*example, strict=True)}
    safe_words = frozenset(word for word, role in pairs if needs_known_word(role))
    return CommandReader(repertoire, parts, roles, lexicon, safe_words, tagger, clip)


def _phrases(own: Mapping[str, Family], clip: ClipText, rng: Random, rare_words: int) -> Phrases:
    """The grammar's phrases, less what a new action makes known, plus words from CLIP's own vocabulary.

    Those stand in for every name, adverb and verb that nobody thought to list.
    """
    phrases = dict(known_phrases())
    new = [wording for action, family in own.items() if action not in known_families() for wording in family.wordings]
    new_verbs = {wording.lstrip("*").split()[0] for wording in new}
    for name in "verb", "outside":
        phrases[name] = [text for text in phrases[name] if text.split()[0] not in new_verbs]
    listed = set(re.findall(r"\w+", f"{known_phrases()} {known_families()} {new}"))
    unlisted = [word for word in clip.whole_words() if len(word) > 3 and word not in listed]
    adverbs = [word for word in unlisted if re.search("(ful|ous|ing|ed|ent|ant|ive|less|ish|[^a]t|[kdpm]|al)ly$", word)]
    rare = rng.sample([word for word in unlisted if not word.endswith(("ly", "ward", "wards", "wise"))], rare_words)
    # Words of several tokens look different to CLIP, and most uncommon words are such.
    adverbs += [word + "ly" for word in rare[: rare_words // 12]]
    rare += [rng.choice(rare)[:4] + word[-4:] for word in rare[: rare_words // 3] if not word.endswith("y")]
    gerunds = [word for word in rare if word.endswith("ing")]
    return phrases | {
        "rare": rare,
        "adverb": adverbs,
        "gerund": [*gerunds, "singing"],
        "noun": [*phrases["noun"], *["<rare>"] * (len(phrases["noun"]) // 2)],
        "adjective": [*phrases["adjective"], *["<rare>"] * (len(phrases["adjective"]) // 4)],
    }


def _fitted(
    data: list[Example], words: list[str], lexicon: int, roles: list[str], clip: ClipText, rng: Random
) -> Tagger:
    """`words` are in order of frequency, so that the first `lexicon` of them are the lexicon."""
    features = word_features(words, clip)
    tagger = Tagger(lexicon, len(roles))
    tagger.mean, tagger.spread = features.mean(dim=0), features.std(dim=0)
    batches = list(_batches(data, words, roles))
    rng.shuffle(batches)
    optimiser = torch.optim.AdamW(tagger.parameters(), weight_decay=0.05, betas=(0.9, 0.98), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 5e-3, len(batches), pct_start=0.1, cycle_momentum=False)
    weights = torch.tensor([2.0 if role.startswith(ACTION) else 1.0 for role in roles])
    for numbers, wanted in batches:
        present, places = numbers.unique(return_inverse=True)
        has_entry = (numbers < lexicon) & (torch.rand(numbers.shape) > _WORD_DROPOUT)
        logits = tagger(features[present], places, torch.where(has_entry, numbers + 1, UNKNOWN))
        optimiser.zero_grad()
        cross_entropy(logits.flatten(0, 1), wanted.flatten(), weights).backward()
        torch.nn.utils.clip_grad_norm_(tagger.parameters(), 1.0)
        optimiser.step()
        schedule.step()
    return tagger.half().float().eval()  # As it will be stored.


def _batches(data: list[Example], words: list[str], roles: list[str]) -> Iterator[tuple[Tensor, Tensor]]:
    """(B, L) numbers of words and of roles. A batch holds commands of one length, so nothing is padded."""
    word_number, role_number = ({name: number for number, name in enumerate(names)} for names in (words, roles))
    by_length = defaultdict(list)
    for its_words, its_roles in data:
        by_length[len(its_words)].append([[word_number[w] for w in its_words], [role_number[r] for r in its_roles]])
    for length, group in by_length.items():
        size = min(64, max(1, _WORDS_A_BATCH // length))
        for batch in torch.tensor(group).split(size):
            if 2 * len(batch) >= size:
                yield batch[:, 0], batch[:, 1]
