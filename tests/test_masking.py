"""What masking must hide, and what it must leave."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from posterior_gan.params.schema import Tokens
from posterior_gan.text.masking import mask
from posterior_gan.text.tokens import Tokeniser

SEPARATORS = ["", " ", "-", " - ", ".", "_", "/", "\n", *"‐‑‒–—−－ー·\u00a0\u202f\u200b\u00ad"]


@pytest.mark.parametrize(
    "address",
    [
        "Jo.O'Neil+x@mail.example.org",
        "jane.doe@ example.com",
        "jane.doe @ example.co.uk",
        "jane.doe@example,com",
        "jane.doe@example. com",
        "jane＠example．com",
        "jane%40example.com",
        "jane [at] example [dot] se",
        "jane(at)example.se",
        "jane at example dot com",
        "jane at gmail.com",
        "jane@gmail",
        "ja\u200bne@exam\u00adple.com",
        "root@192.168.0.1",
        "josé@münchen.example",
        "张三@example.com",
    ],
)
def test_an_address_is_hidden_however_it_was_typed(address):
    assert mask(f"write to {address}. Thanks") == "write to [email]. Thanks"


@pytest.mark.parametrize(
    "number",
    [
        "+1 (555) 010-9999",
        "555-1234",
        "555-0100",
        "555.123.4567",
        "555. 123. 4567",
        "06.12.34.56.78",
        "06 12 10 20 30",
        "+49 30 12.10.45",
        "12-03-24",
        "123-456",
        "123456",
        "078-05-1120",
        "2024-03-15-0042",
        "800-500-1000",
        "４１１１－１１１１－１１１１－１１１１",
        "4111,1111,1111,1111",
        "4111 1111 1111 1111 12/2027",
        "2024 2025 2026 2027",
        "555.1234",
        "555 - 1234",
        "555 - 123.4567",
        "91 234.567",
        "51.507351",
        "20-20-20",
        "1111-1111",
        "2368-1644",
        "2008, 4111, 2010, 2011",
    ],
)
def test_a_long_number_is_hidden(number):
    assert mask(f"it is {number}, thanks") == "it is [number], thanks"


@pytest.mark.parametrize(
    "text",
    [
        "Delivery on 2024-03-15",
        "between 15.03.2024 - 18.03.2024 or on 3/15/24",
        "at 2024-03-15 10:30:00",
        "on May 15 2024, or March 3-5 2025",
        "valid until 03/2027, in 2024-2025",
        "it costs $1299.99, or 1299.99, or €1 299 000, or 125000 USD",
        "about 1.000.000 or £250000",
        "open 9.00-17.00 and 09:00 – 17:30",
        "wait 100-150 days, or 125-175 working days, for 500-1000 of them",
        "I paid 100. 200 more are due",
        "2@3.50 each",
        "room 007 costs 12.50 in 2024",
        "thanks @jane.doe, see you @ work, net of tax",
        "look at example.com",
        "There are 473.176 milliliters, and pi is 3.14159265",
        "so 14.5 - 5.89 = 8.61, or 337 - 247.24, or (97.5 - 112) ÷ 45",
        "1000 - 255 = 745 and 500 x 501 = 250500",
        "the 20-20-20 rule, a 10-10-10 fertilizer",
        "the Ming (1368–1644 AD), the Tang (618-907 CE) and Bach (1685-1750)",
        "in 2008, 2009, 2010, 2011 and 2012",
    ],
)
def test_dates_times_and_amounts_stay(text):
    assert mask(text) == text


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("我的邮箱是jane@example.com请联系我", "我的邮箱是[email]请联系我"),
        ("jane@example.com으로 보내세요", "[email]으로 보내세요"),
        ("see ?u=jane%40example.com&a=1", "see ?u=[email]&a=1"),
        ("$4111111111111111 on 2024-03-15", "$[number] on 2024-03-15"),
        ("4111 - 1111 - 1111 - 1111 = 2 charges", "[number] = 2 charges"),
        ("phone = 5551234", "phone = [number]"),
        ("call 555 123 4567 days or nights", "call [number] days or nights"),
    ],
)
def test_only_the_secret_goes(text, masked):
    assert mask(text) == masked


def test_a_mask_is_one_token():
    tokenise = Tokeniser(Tokens(language="en", mask=True))
    assert tokenise("order A1234567, a@b.org.") == "order a [number] , [email] ."


@settings(max_examples=300)
@given(
    st.sampled_from([(4, 4, 4, 4), (4, 6, 5), (3, 3, 4), (2, 2, 2, 2, 2), (3, 2, 4), (5, 6)]),
    st.sampled_from(SEPARATORS),
    st.data(),
)
def test_no_card_or_telephone_number_survives(groups, separator, data):
    digits = [data.draw(st.text("0123456789", min_size=n, max_size=n)) for n in groups]
    assert mask(f"mine is {separator.join(digits)} ok") == "mine is [number] ok"


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*"0159 .-@$:a+(", "2024", "com", "May ", " at "])).map("".join))
def test_masking_twice_changes_nothing(text):
    assert mask(mask(text)) == mask(text)
