"""The rating by an OpenAI-compatible server, against one that the tests start."""

import json
import math
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pandas as pd
import pytest
from projects import run_stage, set_params
from scoring import scored

from posterior_gan.common.errors import UserError
from posterior_gan.evaluation.metrics import rating
from posterior_gan.params.schema import Rating


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.seen.append((self.path, self.headers["Authorization"], body))
        answer = self.server.script.pop(0) if self.server.script else "4"
        if answer is None:
            self.server.done.wait()
            return
        self.send_response(answer if isinstance(answer, int) else 200)
        self.send_header("Retry-After", "0")
        self.send_header("Location", "/moved")
        self.end_headers()
        if isinstance(answer, str):
            answer = json.dumps({"choices": [{"message": {"content": answer}}]}).encode()
        self.wfile.write(answer if isinstance(answer, bytes) else b"no good: s3cret")

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    """It gives each entry of `script` in turn: a content, a body, a status, or None for silence."""
    monkeypatch.setattr(rating, "_BACKOFF", 0)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv(rating.KEY, raising=False)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as made:
        made.script, made.seen, made.done = [], [], threading.Event()
        made.url = f"http://127.0.0.1:{made.server_port}/v1"
        threading.Thread(target=made.serve_forever, args=(0.01,)).start()
        yield made
        made.done.set()
        made.shutdown()


def rate(server, script, count=1, timeout=30):
    server.script += script
    settings = Rating(url=server.url, model="m", items=9, timeout=timeout, at_once=1, request={})
    return scored(list("abcd"[:count]), None, [["Tea?"]] * count, rating=settings).metrics()


@pytest.mark.parametrize(
    ("answer", "value"),
    [
        *(("4", 4), (" **2**.", 2), ("Rating: 3/5", 3), ("On a scale of 1 to 5, 5 out of 5", 5)),
        *(("<think>2 or 3</think>1", 1), ("<think>It is 2", math.nan), ("3 or 4", math.nan)),
        *(("10", math.nan), ("Good.", math.nan)),
    ],
)
def test_an_answer_counts_only_if_it_gives_one_rating(answer, value):
    assert rating._rating(answer) == pytest.approx(value, nan_ok=True)


def test_answers_that_do_not_parse_are_counted_and_left_out(server):
    found = rate(server, ["5", "Hm.", b"<html>", 400], count=4)
    assert (found["rating"], found["unrated"]) == (5, 0.75)
    with pytest.raises(UserError, match=r"gave no rating.*'Hm\.'"):
        rate(server, ["Hm."])


def test_a_busy_or_slow_server_is_asked_again_but_not_for_ever(server):
    assert rate(server, [429, 503, "2"])["rating"] == 2
    assert rate(server, [None, "3"], timeout=0.5)["rating"] == 3
    with pytest.raises(UserError, match=r"answered 429.*Lower rating\.at_once"):
        rate(server, [429] * 6)
    with pytest.raises(UserError, match="did not answer in 6 tries"):
        rate(server, [None] * 6, timeout=0.05)


def test_the_key_comes_from_its_own_variable_and_goes_nowhere_else(server, monkeypatch, tmp_path):
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login me password other")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    monkeypatch.setenv("OPENAI_API_KEY", "other")
    rate(server, [])
    monkeypatch.setenv(rating.KEY, "s3cret")
    for status in (401, 307):
        with pytest.raises(UserError, match=f"answered {status}") as raised:
            rate(server, [status])
        assert "s3cret" not in str(raised.value)
    assert [key for _, key, _ in server.seen] == [None, "Bearer s3cret", "Bearer s3cret"]
    assert {path for path, _, _ in server.seen} == {"/v1/chat/completions"}


def test_the_pipeline_and_the_command_rate_only_when_told_to(project, server, cli):
    assert "rating" not in pd.read_parquet("data/scores/dp_gan/scores.parquet")
    set_params(project, {"rating.url": server.url, "rating.model": "m", "rating.items": 2})
    run_stage(project, "evaluate", "dp_gan")
    assert list(pd.read_parquet("data/scores/dp_gan/scores.parquet")["rating"].dropna()) == [4, 4]
    assert len(server.seen) == 2 and server.seen[0][2]["temperature"] == 0

    Path("p").write_text("Tea?")
    arguments = ("evaluate", "p", "--prompts", "p", "--judge", "none", "--coherence-model", "none")
    assert "rating" not in cli(*arguments).out
    told = ("--rating-url", server.url, "--rating-model", "m", "--json")
    assert json.loads(cli(*arguments, *told).out)["rating"] == 4
