"""Commands that get replies from a model."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from posterior_gan.cli.streams import printable, read_lines, show
from posterior_gan.common import paths
from posterior_gan.common.errors import UserError, located

_MODEL = "A model folder, a system under models/, or a chat model on Hugging Face."
Beam = Annotated[int, typer.Option(max=100, help="Search with a beam of this width.")]
Temperature = Annotated[float, typer.Option(help="Sample at this temperature; 0 is greedy.")]
TopP = Annotated[float, typer.Option(help="Sample from the likeliest tokens that reach this mass.")]
NoRepeat = Annotated[int, typer.Option(help="Block repeated n-grams of this size.")]
MaxTokens = Annotated[int | None, typer.Option(help="The longest reply. Default: as trained.")]
Seed = Annotated[int, typer.Option(min=0, help="Seeds the sampling.")]
Device = Annotated[str, typer.Option(help="cpu, cuda, or auto for a GPU if there is one.")]


def chat(
    model: Annotated[
        str | None, typer.Argument(help=f"{_MODEL} Default: the last of `run`.")
    ] = None,
    beam: Beam = 1,
    temperature: Temperature = 0.0,
    top_p: TopP = 1.0,
    no_repeat: NoRepeat = 0,
    max_tokens: MaxTokens = None,
    seed: Seed = 0,
    device: Device = "cpu",
) -> None:
    """Talk to a model."""
    from posterior_gan.chatbot import Chatbot
    from posterior_gan.common.progress import say
    from posterior_gan.params import load_params

    folder = _folder(model or load_params().run[-1])
    decoding: dict[str, Any] = {"beam": beam, "temperature": temperature, "top_p": top_p}
    bot = Chatbot(
        folder, **decoding, no_repeat=no_repeat, max_tokens=max_tokens, seed=seed, device=device
    )
    card = bot.card
    trained = f"{card.name} ({folder}), trained on {card.corpus}, preset {card.preset}"
    say(f"{trained}, seed {card.seeds}." if card.corpus else f"{card.name}, as it was published.")
    if card.corpus == "chitchat":
        say("That corpus is unmoderated student chat, and the model may repeat anything in it.")
    say("An empty line starts a new conversation. Ctrl-D or Ctrl-C ends.")
    turns: list[str] = []
    while True:
        if sys.stdin.isatty():
            print("> ", end="", file=sys.stderr, flush=True)
        try:
            line = input()
        except EOFError:
            return
        except UnicodeDecodeError as error:
            raise UserError("Standard input is not text in the terminal's encoding.") from error
        turns = [*turns, line] if line.strip() else []
        if turns:
            reply = ""
            for piece in bot.stream(turns):
                print(printable(piece), end="", flush=True)
                reply += piece
            print(flush=True)
            turns.append(reply)


def generate(
    model: Annotated[str, typer.Argument(help=_MODEL)],
    file: Annotated[Path | None, typer.Argument(help="Default: standard input.")] = None,
    beam: Beam = 1,
    temperature: Temperature = 0.0,
    top_p: TopP = 1.0,
    no_repeat: NoRepeat = 0,
    max_tokens: MaxTokens = None,
    seed: Seed = 0,
    device: Device = "cpu",
) -> None:
    """Print a reply for each line: turns between tabs or __eou__, or JSON as `prompts` prints."""
    from posterior_gan.chatbot import Chatbot
    from posterior_gan.text.messages import END_OF_TURN

    decoding: dict[str, Any] = {"beam": beam, "temperature": temperature, "top_p": top_p}
    bot = Chatbot(
        _folder(model),
        **decoding,
        no_repeat=no_repeat,
        max_tokens=max_tokens,
        seed=seed,
        device=device,
    )
    lines = read_lines(file)
    first = next(filter(None, map(str.strip, lines)), "")
    if (file and file.suffix.lower() in (".jsonl", ".ndjson")) or (
        first.startswith("{") and '"messages"' in first
    ):
        items = _items(lines, str(file or "Standard input"))
        replies = bot.replies([item["messages"] for item in items])
        for item, reply in zip(items, replies, strict=True):
            print(json.dumps({"id": item["id"], "response": reply}))
        return
    replies = bot.replies([line.replace(END_OF_TURN, "\t").split("\t") for line in lines])
    for line, reply in zip(lines, replies, strict=True):
        show(" ".join(reply.splitlines()) if line.strip() else "")


def _items(lines: list[str], name: str) -> list[dict[str, Any]]:
    """JSON Lines of `messages`. An item without an `id` takes its line's number."""
    from posterior_gan.text.messages import as_prompt

    items = []
    for number, line in enumerate(lines, 1):
        if line.strip():
            with located(f"{name}, line {number}"):
                try:
                    item = {"id": number} | json.loads(line)
                    as_prompt(item["messages"])
                except (ValueError, TypeError, KeyError, RecursionError) as error:
                    raise UserError('not JSON like {"id": 1, "messages": [...]}.') from error
            items.append(item)
    return items


def _folder(model: str) -> str:
    from posterior_gan.networks.card import CARD

    named = paths.MODELS / model
    return str(named) if named.is_dir() and not Path(model, CARD).exists() else model
