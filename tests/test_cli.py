"""The command line and the Python API."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from imports import ROOT

from posterior_gan.chatbot import Chatbot
from posterior_gan.common.errors import UserError
from posterior_gan.common.files import write_json
from posterior_gan.networks.lstm.codec import WordCodec
from posterior_gan.text.messages import as_prompt

MODEL = Path("models/posterior_gan")


def test_help_imports_nothing_slow():
    code = "import sys, posterior_gan.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).split()
    assert not {"torch", "spacy", "pandas", "numpy", "dvc", "pydantic"} & set(loaded)


def test_chat_names_its_model_and_keeps_the_conversation(project, cli, monkeypatch):
    seen, stream = [], Chatbot.stream
    monkeypatch.setattr(Chatbot, "stream", lambda bot, t: seen.append([*t]) or stream(bot, t))
    out, err = cli("chat", "posterior_gan", stdin="one\ntwo\n\nfour\n")
    assert "posterior_gan" in err
    assert "trained on own" in err
    assert seen[1:] == [["one", out.splitlines()[0], "two"], ["four"]]


def test_messages_with_roles_are_turns(project, cli):
    bot, turns = Chatbot(MODEL, temperature=1), ["tea", "rain maybe", "jam"]
    roles = ("system", "user", "assistant", "User", "tool", "user")
    texts = ("Be brief.", "tea", "rain maybe", [{"type": "text", "text": "jam"}], "42", " ")
    messages = [{"role": role, "content": text} for role, text in zip(roles, texts, strict=True)]
    assert as_prompt(messages) == (turns, "Be brief.")
    expected = bot.reply(turns)
    assert Chatbot(MODEL, temperature=1).reply(messages) == expected
    line = json.dumps({"id": "a", "messages": messages})
    answer = cli("generate", MODEL, "--temperature", 1, stdin=f"\n{line}\n").out
    assert json.loads(answer) == {"id": "a", "response": expected}
    assert "line 2: not valid JSON" in cli("generate", MODEL, stdin=f"{line}\n{{\n", fails=True)


@pytest.mark.parametrize(
    ("name", "ids"), [("prompts.json", [1, 2, 3, 4]), ("half-emoji.jsonl", [1])]
)
def test_generate_answers_each_item_of_a_json_file(project, cli, name, ids):
    said = cli("generate", MODEL, ROOT / "tests/fixtures/evaluate" / name).out.splitlines()
    assert [json.loads(line)["id"] for line in said] == ids


@pytest.mark.parametrize("command", ["chat", "generate"])
def test_a_system_prompt_reaches_the_model(project, cli, monkeypatch, command):
    seen, encode = [], WordCodec.encode
    monkeypatch.setattr(WordCodec, "encode", lambda *given: seen.append(given) or encode(*given))
    cli(command, MODEL, "--system", "Be brief.", stdin="Tea?\n")
    assert seen[-1][1:] == (["Tea?"], "prompt", "Be brief.")


@pytest.mark.parametrize(
    ("messages", "cause"),
    [
        ([{"role": "assistant", "content": "Hi"}], "nothing to reply to"),
        ([{"role": "customer", "content": "Hi"}], "'customer' is not a role"),
        ([{"role": "user", "text": "Hi"}], "is not a message"),
        ([{"role": "user", "content": 7}], "7 is not text"),
    ],
)
def test_bad_messages_are_named(messages, cause):
    with pytest.raises(UserError, match=cause):
        as_prompt(messages)


def test_a_model_folder_of_the_first_release_gives_the_replies_that_it_gave():
    folder = ROOT / "tests/released/model"
    for case in json.loads((folder.parent / "replies.json").read_bytes()):
        assert Chatbot(folder, **case["options"]).replies(case["conversations"]) == case["replies"]


def test_generate_gives_a_readable_line_for_each_line(project, cli):
    lines = ["Tea?\tDon't!", "", "Ωmega qwerty", *["jam " * 999] * 40]
    said = cli("generate", MODEL, "--temperature", 1, stdin="\n".join(lines)).out.splitlines()
    assert len(said) == len(lines)
    assert said[1] == ""
    assert "n't" in " ".join(said)
    assert not [line for line in said if "<unk>" in line or "do n't" in line.lower()]


def test_a_model_folder_works_anywhere(project, tmp_path, monkeypatch):
    expected = Chatbot(MODEL, beam=3).replies(["tea", ["dropped", "rain", "jam", "tea"]])
    shutil.move(MODEL, tmp_path / "shared")
    monkeypatch.chdir(tmp_path)
    bot = Chatbot("shared", beam=3)
    assert [bot.reply("tea"), bot.reply(["rain", "jam", "tea"])] == expected


@pytest.mark.parametrize("name", ["model.json", "weights.safetensors", "vocabulary.json"])
@pytest.mark.parametrize("harm", ["cut", "gone"])
def test_a_damaged_model_folder_is_named(project, name, harm):
    path = MODEL / name
    path.unlink() if harm == "gone" else path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(UserError, match=f"posterior_gan is (damaged|not a model).*{name}"):
        Chatbot(MODEL)


def test_a_newer_model_or_a_discriminator_is_refused(project, cli):
    write_json(MODEL / "model.json", {"format_version": 3})
    assert "Upgrade" in cli("chat", MODEL, fails=True)
    assert "discriminator" in cli("chat", "models/pretrained/forward", fails=True)


def test_a_command_that_loaded_torchs_compiler_ends_quietly():
    program = "import torch._dynamo; from posterior_gan.cli import main; main()"
    done = subprocess.run([sys.executable, "-c", program, "--help"], capture_output=True, cwd=ROOT)
    assert (done.returncode, done.stderr) == (0, b"")
