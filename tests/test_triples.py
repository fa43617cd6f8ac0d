"""Tokens, triples and the split."""

import random
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from toys import PARAMS, changed

from posterior_gan.common.errors import UserError
from posterior_gan.corpus.cutting import cut_triples
from posterior_gan.corpus.split import divide, near_copy_groups
from posterior_gan.networks.card import Card
from posterior_gan.networks.lstm.codec import WordCodec
from posterior_gan.params.schema import Sizes, Tokens
from posterior_gan.text.conversation import Conversation, Message
from posterior_gan.text.readable import readable, respaced
from posterior_gan.text.tokens import Tokeniser
from posterior_gan.text.triples import read_triples, write_triples
from posterior_gan.text.vocabulary import END, MARKERS, Vocabulary

TOKENISE, MASK = (Tokeniser(Tokens(language="en", mask=mask)) for mask in (False, True))
SETTINGS = PARAMS.gpu.triples
SIZES = Sizes(vocabulary=99, train=8000, valid=1000, test=1000)


@pytest.mark.parametrize(
    ("tokens", "spellings"),
    [
        ("let 's go", ["Let's go", "Let ’ s go", "LET'S GO", "let ' s\tgo", "let 's go"]),
        ("i do n't", ["I don't", "I don ’ t", "I don' t", "i do n't"]),
        ("right . but why ? so", ["right.But why?so", "Right. But why ? So"]),
        ("six o'clock , ma'am", ["six o ’ clock , ma ’ am", "Six o'clock, ma'am"]),
        ("my id is gonna do", ["My ID is gonna do"]),
        ("café zażółć привет", ["Cafe\u0301 Zażółć Привет"]),
        ("na null 007", ["NA null 007"]),
    ],
)
def test_however_it_is_typed_the_tokens_are_the_same(tokens, spellings):
    assert {TOKENISE(text) for text in spellings} == {tokens}


@pytest.mark.parametrize(
    "text",
    [
        "I don't know. Let's see, it's $5 (or 10%)!",
        'She said "no" to a part-time job.',
        "I can't...",
    ],
)
def test_tokens_read_back_as_typed(text):
    assert readable(TOKENISE(text), "en") == text


@pytest.mark.parametrize(
    ("published", "typed"),
    [
        ("Say , Jim , how about it ?", "Say, Jim, how about it?"),
        ("Good.Let ’ s go at six o ’ clock , ma ’ am .", "Good. Let's go at six o'clock, ma'am."),
        ("I ’ Ve got it . I ’ M sure . DON'T .", "I've got it. I'm sure. DON'T."),
        ("I do n't know ( yet ) . It is $ 5.50 .", "I don't know (yet). It is $5.50."),
    ],
)
def test_a_half_tokenised_corpus_is_spaced_as_it_was_typed(published, typed):
    assert respaced(published) == respaced(typed) == typed


def test_the_language_is_a_setting():
    french = Tokeniser(Tokens(language="fr", mask=False))
    assert french("L’été arrive") == "l' été arrive"
    assert readable("l' été arrive", "fr") == "L'été arrive"
    assert Tokeniser(Tokens(language="zh", mask=False))("你好") == "你 好"
    with pytest.raises(UserError, match=r"language.*'english'"):
        Tokeniser(Tokens(language="english", mask=False))


@given(st.lists(st.text() | st.sampled_from(MARKERS)).map(" ".join))
def test_any_text_gives_single_spaced_tokens_and_no_marker(text):
    turn = MASK(text)
    assert turn == " ".join(turn.split())
    assert not set(MARKERS) & set(turn.split())


def test_triples_are_cut_and_every_drop_is_counted():
    turns = ["A b", "C d e", "f g h i", "no", " ", "j k l", "m n o"]
    settings = changed(SETTINGS, min_response=3, max_response=3, max_query=4, max_future=2)
    found = cut_triples(
        [Conversation.of(turns), Conversation.of([*turns[:-1], "M, n o!"])], TOKENISE, settings
    )
    assert [triple[1:4] for triple in found.units[0]] == [
        (["a b"], "c d e", ["f g"]),
        (["b", "c d e"], "f g h", ["no", "j"]),
        (["g h i", "no"], "j k l", ["m n"]),
        (["no", "j k l"], "m n o", []),
    ]
    assert found.units[0][1][4:] == (turns[:2], "f g h i", ["no", *turns[5:]], 2, True, True)
    assert (found.triples, found.closing_turns) == (3, 1)
    assert found.dropped == {
        "turns without a token": 2,
        "duplicate dialogues": 1,
        "responses with too few turns before": 1,
        "responses under 3 tokens": 1,
    }


def test_text_is_masked_where_it_is_kept():
    dialogue = Conversation.of(["Hi", "Write to jo@example.org!", "OK"])
    first, second = cut_triples([dialogue], MASK, SETTINGS, masked=True).units[0]
    assert first.response_text == second.query_text[-1] == "Write to [email]!"
    assert first.response == "write to [email] !"


@pytest.mark.parametrize("preset", ["quick", "laptop", "gpu", "lm", "paper"])
def test_every_goodbye_of_a_train_dialogue_is_learnt_outside_paper(preset):
    settings = getattr(PARAMS, preset).triples
    found = cut_triples((Conversation.of([*turns, "bye"]) for turns in corpus(200)), str, settings)
    splits = divide(found, settings.split_by, SIZES, 0).splits
    closed = {triple.dialogue for triple in splits["train"] if triple.response == "bye"}
    assert closed == (set() if preset == "paper" else {each.dialogue for each in splits["train"]})
    assert all(triple.future for triple in splits["valid"] + splits["test"])


def test_laptop_and_lm_evaluate_the_same_items():
    first, second = (
        divide(
            cut_triples(map(Conversation.of, corpus(99)), str, each), "dialogue", each.sizes, 0
        ).splits
        for each in (PARAMS.laptop.triples, changed(PARAMS.lm.triples, max_query=3))
    )
    assert [each[4:8] for each in first["test"]] == [each[4:8] for each in second["test"]]


def test_only_the_responders_turns_are_responses():
    roles = ["user", "assistant"] * 2 + ["user"]
    dialogue = Conversation([Message(f"turn {n} a b c", role) for n, role in enumerate(roles)])
    found = cut_triples([dialogue], str, SETTINGS)
    assert [triple.response[:6] for triple in found.units[0]] == ["turn 1", "turn 3"]


def corpus(count, seed=0):
    draw = random.Random(seed)

    def turn():
        return " ".join(f"w{draw.randrange(999)}" for _ in range(11))

    return [[turn() for _ in range(draw.randint(3, 7))] for _ in range(count)]


def split(dialogues, by="dialogue", seed=0, sizes=SIZES):
    found = cut_triples(map(Conversation.of, dialogues), str, changed(SETTINGS, split_by=by))
    return divide(found, by, sizes, seed)


@given(st.integers(0, 999))
def test_no_dialogue_near_copy_or_pair_is_on_both_sides(seed):
    originals = corpus(60, seed)
    near_copies = [["hello there", *turns[1:]] for turns in originals[:30]]
    canned = [["how are you ?", f"fine thanks , and you {'!' * n}", f"bye {n}"] for n in range(20)]
    splits = split(originals + near_copies + canned, seed=seed).splits
    train = splits["train"]
    for triple in splits["valid"] + splits["test"]:
        assert triple.dialogue not in {each.dialogue for each in train}
        assert triple.response.strip("! ") not in {each.response.strip("! ") for each in train}


def test_a_pair_that_train_has_anywhere_is_not_held_out():
    talk = [f"line {n}" for n in range(400)]
    windows = [talk[start : start + 4] for start in range(0, 396, 2)]
    settings = changed(SETTINGS, closing_turns=False)
    found = cut_triples(
        map(Conversation.of, [*windows, *(each[1:] for each in windows)]), str, settings
    )
    splits = divide(
        found, "dialogue", Sizes(vocabulary=99, train=300, valid=150, test=150), 0
    ).splits
    seen = {pair for t in splits["train"] for pair in pairwise([*t.query, t.response, *t.future])}
    assert not [t for t in splits["valid"] + splits["test"] if (t.query[-1], t.response) in seen]


def test_a_canned_phrase_chains_nothing_together():
    greeting = "thank you for calling the help desk how can i help you today"
    found = cut_triples(
        (Conversation.of([greeting, *turns]) for turns in corpus(100)), str, SETTINGS
    )
    assert len(near_copy_groups(found)) == 100


def test_a_film_stays_in_one_split():
    dialogues = [
        Conversation.of(turns, group=f"film {n % 12}") for n, turns in enumerate(corpus(120))
    ]
    splits = divide(cut_triples(dialogues, str, SETTINGS), "dialogue", SIZES, 0).splits
    films = [{triple.dialogue % 12 for triple in triples} for triples in splits.values()]
    assert sum(map(len, films)) == len(set.union(*films)) == 12


def test_the_papers_split_leaks_and_says_so():
    division = split(corpus(300), by="triple")
    counts = division.counts
    assert counts["triples"]["train"] - counts["closing_turns"] == pytest.approx(
        8 * counts["triples"]["test"], abs=8
    )
    assert counts["leaks"]["test"]["dialogue"] > 0.8
    assert "test leaks" in division.describe()
    assert "each split is smaller" in division.describe()


def test_a_small_corpus_holds_out_a_fifth_for_each_split_until_that_is_enough():
    sizes = Sizes(vocabulary=99, train=180_000, valid=10_000, test=10_000)
    for dialogues, least in ((30, 15), (300, 100)):
        counts = split(corpus(dialogues), sizes=sizes).counts["triples"]
        assert least <= counts["valid"] < least + 7 > counts["test"] >= least


def test_sizes_are_limits_and_nothing_goes_uncounted():
    dialogues = corpus(300)
    counts = split(dialogues, sizes=Sizes(vocabulary=99, train=100, valid=20, test=10)).counts
    assert counts["triples"] == {"train": 100, "valid": 20, "test": 10}
    assert 130 + sum(counts["dropped"].values()) == sum(map(len, dialogues))


def test_reading_stops_once_there_are_enough_triples():
    assert cut_triples(map(Conversation.of, corpus(300)), str, SETTINGS, enough=30).dialogues < 20


def test_three_dialogues_split_and_two_say_what_is_needed():
    assert all(split(corpus(3)).counts["triples"].values())
    with pytest.raises(UserError, match=r"too small.*at least 3"):
        split(corpus(2))


@pytest.mark.parametrize("limit", [5, 11, 15, 99])
def test_stored_triples_encode_in_bulk_as_one_by_one_and_a_cut_turn_has_no_end(tmp_path, limit):
    limits = dict.fromkeys(("max_query", "max_response", "max_future"), limit)
    found = cut_triples(map(Conversation.of, corpus(20)), str, changed(SETTINGS, **limits))
    division = divide(found, "dialogue", SIZES, 0)
    triples, path = division.splits["train"], tmp_path / "train.parquet"
    write_triples(triples, found.conversations, path)
    assert list(read_triples(path)) == triples
    words = Vocabulary.commonest((triple.response for triple in triples), 50)
    codec = WordCodec(words, changed(Card.of(PARAMS, "generator", ""), **limits))
    bulk = codec.read_triples(path)
    for row, triple in enumerate(triples):
        texts = triple.query_text, [triple.response_text], triple.future_text
        for part, text in zip(("query", "response", "future"), texts, strict=True):
            ids = getattr(bulk, part).subset(np.array([row])).ids
            assert list(ids) == codec.encode(text, part)
    assert (END in bulk.response.ids) == (limit >= 11)  # Every turn has 11 words.
    assert division.counts["cut"]["responses"] == len(triples) * (limit < 11)
    assert (bulk.future.ids == END).sum() == sum(
        limit in (11, 99) or 11 * len(each.future_text) <= limit for each in triples if each.future
    )
