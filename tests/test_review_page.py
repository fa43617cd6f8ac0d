"""`score --html`. The slow tests open the page in a real browser."""

# ruff: noqa: F811
import os
from pathlib import Path

import pytest
from browser import CHROMIUM, browser
from reviews import own_cache, score, stand_in, write_chats, write_csv  # noqa: F401

pytestmark = pytest.mark.usefixtures("stand_in")
MARKUP = "</script><!--<script><img src=x onerror=\"document.title='run'\"> &amp; {{ 1 }}\u2028."


@pytest.fixture(scope="module")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("browser")


@pytest.fixture(scope="module")
def tab(downloads):
    if not CHROMIUM or os.name != "posix":
        pytest.skip("Chromium is not on the path")
    with browser(downloads) as found:
        yield found


@pytest.fixture
def page(cli):
    chats = [[(f"Here is item {n}.", f"v{n % 2}", f"plan {n % 3}")] for n in range(50)]
    chats[7].append(("Sorry, I cannot help.", "v1", "plan 1"))
    chats[30].append(("Sorry about the marmalade.", "v0", "plan 0"))
    write_chats("a.csv", chats, "version", "plan")
    cli("score", "a.csv", "--by", "version", "--html", "a.html")
    return "a.html"


def test_everything_of_the_users_is_masked_unless_they_ask(cli):
    names = [
        f"{part}@example.org" for part in ("id", "who", "text", "group", "cell", "head", "file")
    ]
    own, who, text, group, cell, head, file = names
    rows = [(own, who, text, group, ""), (own, "bot", f"Sorry, {text}", group, cell)]
    write_csv(f"{file} a.csv", rows, ("conversation", "speaker", "text", "team", head))
    options = (f"{file} a.csv", "--by", "team", "--html", "a.html")
    cli("score", *options)
    assert "example.org" not in Path("a.html").read_text(encoding="utf-8")
    cli("score", *options, "--unmasked")
    assert [name for name in names if name not in Path("a.html").read_text(encoding="utf-8")] == []


@pytest.mark.slow
def test_the_worst_come_first_and_search_and_filters_narrow_them(tab, page):
    tab.open(page)
    assert tab.texts("h1") == ["4% of turns failed"]
    assert set(tab.texts("h2")[:2]) == {"c7", "c30"}
    assert len(tab.texts("article")) < 50
    assert sum('Failed: says "I cannot help"' in each for each in tab.texts(".failed")) == 1
    tab.click("[data-group=v1]")
    assert tab.texts(".browse-count") == ["25 of 50 conversations"]
    tab.choose("Show", "with a failure")
    assert tab.texts("h2") == ["c7"]

    tab.open(page)
    tab.choose("plan", "plan 0")
    assert tab.texts(".browse-count") == ["17 of 50 conversations"]
    tab.search("MARMALADE sorry")
    assert tab.texts("h2") == ["c30"]
    assert tab.happened("Runtime.exceptionThrown", "Log.entryAdded") == []


@pytest.mark.slow
def test_marks_outlive_the_tab_and_their_file_is_taken_as_labels(tab, downloads, page, score):
    tab.open(page)
    tab.search("marmalade")
    tab.click(".failed [value=right]")
    tab.click(".ours [value=right]")
    tab.click(".ours [value=wrong]")
    tab.open(page, 360, 700)
    assert tab.texts("#marked") == ["2 marked"]
    tab.click("#save")
    tab.wait(lambda event: event.get("params", {}).get("state") == "completed")
    rows = score("a.csv", "--labels", downloads / "marks.csv")
    assert {row["text"]: row["mark"] for row in rows if row["mark"]} == {
        "Here is item 30.": "wrong",
        "Sorry about the marmalade.": "right",
    }


@pytest.mark.slow
def test_text_stays_text_and_fits_a_phone(tab, cli):
    wide = "w" * 300
    rows = [(MARKUP, "user", wide, MARKUP), (MARKUP, "bot", MARKUP, MARKUP)]
    rows += [(wide, "user", "Hi.", wide), (wide, "bot", "Sorry.", wide)]
    write_csv("a.csv", rows, ("conversation", "speaker", "text", "<b>v"))
    cli("score", "a.csv", "--by", "<b>v", "--html", "a.html")
    tab.open("a.html", 360, 700)
    assert MARKUP in tab.texts(".text")
    assert MARKUP in tab.texts("tbody th")
    assert tab.run("[document.title, document.images.length]") == ["Review of a.csv", 0]
    assert tab.run("document.documentElement.scrollWidth") == 360
    requests = tab.happened("Network.requestWillBeSent")
    assert [Path(each["request"]["url"]).name for each in requests] == ["a.html"]
    # Were markup ever to get in, the page's policy would still not let it run.
    tab.run("document.body.append(el('script', {}, 'document.title = 1'))")
    assert tab.run("document.title") == "Review of a.csv"


@pytest.mark.slow
def test_a_long_conversation_is_folded_around_what_matters(tab, cli):
    replies = [f"Reply {at}." for at in range(400)]
    replies[200], replies[300] = "Sorry.", "Marmalade."
    cli("score", write_chats("a.csv", [replies]), "--html", "a.html")
    tab.open("a.html")
    shown = tab.texts(".text")
    assert "Sorry." in shown
    assert len(shown) <= 20
    tab.search("marmalade")
    assert "Marmalade." in tab.texts(".text")
    tab.click(".gap")
    assert tab.texts(".text")[:2] == ["Question 0, 0?", "Reply 0."]
