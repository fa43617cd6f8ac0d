"""Tokens, triples and the split."""

import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from toys import PARAMS, changed

from posterior_gan.common.errors import UserError
from posterior_gan.corpus.cutting import cut_triples
from posterior_gan.corpus.dialogue import Dialogue
from posterior_gan.corpus.split import divide, near_copy_groups
from posterior_gan.params.schema import Sizes, Tokens
from posterior_gan.text.encoded import EncodedTriples
from posterior_gan.text.readable import readable
from posterior_gan.text.tokens import Tokeniser
from posterior_gan.text.triples import Triple, read_triples, write_triples
from posterior_gan.text.vocabulary import MARKERS, Vocabulary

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
    ("text", "tokens"),
    [
        ("write to Jo.O'Neil+x@mail.example.org.", "write to [email] ."),
        ("call +1 (555) 010-9999 now", "call [number] now"),
        ("card 4111 1111 1111 1111, order A1234567", "card [number] , order a [number]"),
        ("room 007 costs 12.50 in 2024", "room 007 costs 12.50 in 2024"),
    ],
)
def test_masking(text, tokens):
    assert MASK(text) == tokens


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
    turns = ["a b", "c d e", "f g h i", "no", " ", "j k l", "m n"]
    settings = changed(SETTINGS, min_response=3, max_response=3, max_query=4, max_future=2)
    found = cut_triples([Dialogue(turns), Dialogue([*turns[:-1], "M, n!"])], TOKENISE, settings)
    assert found.units[0] == [
        Triple(0, ["a b"], "c d e", ["f g"]),
        Triple(0, ["b", "c d e"], "f g h", ["no", "j"]),
        Triple(0, ["g h i", "no"], "j k l", ["m n"]),
    ]
    assert found.dropped == {
        "turns without a token": 2,
        "duplicate dialogues": 1,
        "responses with too few turns before": 1,
        "responses with too few turns after": 1,
        "responses under 3 tokens": 1,
    }


def test_only_the_responders_turns_are_responses():
    dialogue = Dialogue([f"turn {n} a b c" for n in range(5)], ["user", "Agent"] * 2 + ["user"])
    found = cut_triples([dialogue], str, SETTINGS, responders=["agent"])
    assert [triple.response[:6] for triple in found.units[0]] == ["turn 1", "turn 3"]


def corpus(count, seed=0):
    draw = random.Random(seed)

    def turn():
        return " ".join(f"w{draw.randrange(999)}" for _ in range(11))

    return [[turn() for _ in range(draw.randint(3, 7))] for _ in range(count)]


def split(dialogues, by="dialogue", seed=0, sizes=SIZES):
    found = cut_triples(map(Dialogue, dialogues), str, changed(SETTINGS, split_by=by))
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


def test_a_canned_phrase_chains_nothing_together():
    greeting = "thank you for calling the help desk how can i help you today"
    found = cut_triples((Dialogue([greeting, *turns]) for turns in corpus(100)), str, SETTINGS)
    assert len(near_copy_groups(found)) == 100


def test_a_film_stays_in_one_split():
    dialogues = [Dialogue(turns, group=f"film {n % 12}") for n, turns in enumerate(corpus(120))]
    splits = divide(cut_triples(dialogues, str, SETTINGS), "dialogue", SIZES, 0).splits
    films = [{triple.dialogue % 12 for triple in triples} for triples in splits.values()]
    assert sum(map(len, films)) == len(set.union(*films)) == 12


def test_the_papers_split_leaks_and_says_so():
    division = split(corpus(300), by="triple")
    counts = division.counts
    assert counts["triples"]["train"] == pytest.approx(8 * counts["triples"]["test"], abs=8)
    assert counts["leaks"]["test"]["dialogue"] > 0.8
    assert "test leaks" in division.describe()
    assert "proportions are kept" in division.describe()


def test_sizes_are_limits_and_nothing_goes_uncounted():
    dialogues = corpus(300)
    counts = split(dialogues, sizes=Sizes(vocabulary=99, train=100, valid=20, test=10)).counts
    assert counts["triples"] == {"train": 100, "valid": 20, "test": 10}
    assert 130 + sum(counts["dropped"].values()) == sum(map(len, dialogues))


def test_reading_stops_once_there_are_enough_triples():
    assert cut_triples(map(Dialogue, corpus(300)), str, SETTINGS, enough=30).dialogues < 20


def test_three_dialogues_split_and_two_say_what_is_needed():
    assert all(split(corpus(3)).counts["triples"].values())
    with pytest.raises(UserError, match=r"too small.*at least 3"):
        split(corpus(2))


def test_stored_triples_read_back_and_encode_in_bulk_as_one_by_one(tmp_path):
    triples = split(corpus(20)).splits["train"]
    write_triples(triples, tmp_path / "train.parquet")
    assert list(read_triples(tmp_path / "train.parquet")) == triples
    words = Vocabulary.commonest((triple.response for triple in triples), 50)
    bulk = EncodedTriples.read(tmp_path / "train.parquet", words)
    for row, triple in enumerate(triples):
        assert list(bulk.query.padded(np.array([row]))[0]) == words.encode(triple.query)
        assert list(bulk.response.padded(np.array([row]))[0]) == words.encode([triple.response])
