"""Commands that get replies from a model."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from posterior_gan.cli.streams import show
from posterior_gan.common import paths
from posterior_gan.common.errors import UserError
from posterior_gan.common.terminal import printable

_MODEL = "A model folder, a system under models/, or a chat model on Hugging Face."
System = Annotated[
    str | None, typer.Option(help="A system prompt, for conversations that have none.")
]
Beam = Annotated[int, typer.Option(max=100, help="Search with a beam of this width.")]
Temperature = Annotated[float, typer.Option(help="Sample at this temperature; 0 is greedy.")]
TopP = Annotated[float, typer.Option(help="Sample from the likeliest tokens that reach this mass.")]
NoRepeat = Annotated[int, typer.Option(help="Block repeated n-grams of this size.")]
MaxTokens = Annotated[int | None, typer.Option(help="The longest reply. Default: as trained.")]
BestOf = Annotated[
    int, typer.Option(metavar="N", help="Write N replies, and give the one of best `quality`.")
]
Seed = Annotated[int, typer.Option(min=0, help="Seeds the sampling.")]
Device = Annotated[
    str | None,
    typer.Option(
        help="cpu, cuda, or auto for a GPU if there is one. Default: auto; cpu for LSTMs."
    ),
]


def chat(
    model: Annotated[
        str | None, typer.Argument(help=f"{_MODEL} Default: the last of `run`.")
    ] = None,
    system: System = None,
    beam: Beam = 1,
    temperature: Temperature = 0.0,
    top_p: TopP = 1.0,
    no_repeat: NoRepeat = 0,
    max_tokens: MaxTokens = None,
    best_of: BestOf = 1,
    seed: Seed = 0,
    device: Device = None,
) -> None:
    """Talk to a model."""
    from posterior_gan.chatbot import Chatbot
    from posterior_gan.common.progress import say
    from posterior_gan.networks.hardware import tune_process
    from posterior_gan.params import load_params

    folder = _folder(model or load_params().run[-1])
    tune_process()
    options: dict[str, Any] = {"beam": beam, "temperature": temperature, "top_p": top_p}
    options |= {"no_repeat": no_repeat, "max_tokens": max_tokens, "seed": seed, "system": system}
    bot = Chatbot(folder, **options, best_of=best_of, device=device)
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
    system: System = None,
    beam: Beam = 1,
    temperature: Temperature = 0.0,
    top_p: TopP = 1.0,
    no_repeat: NoRepeat = 0,
    max_tokens: MaxTokens = None,
    best_of: BestOf = 1,
    seed: Seed = 0,
    device: Device = None,
) -> None:
    """Print a reply for each prompt: a line of turns between tabs or __eou__, JSON or a table."""
    from posterior_gan.chatbot import Chatbot
    from posterior_gan.evaluation.prompts import read_prompts
    from posterior_gan.networks.hardware import tune_process

    asked = read_prompts(file)
    tune_process()
    options: dict[str, Any] = {"beam": beam, "temperature": temperature, "top_p": top_p}
    options |= {"no_repeat": no_repeat, "max_tokens": max_tokens, "seed": seed, "system": system}
    bot = Chatbot(_folder(model), **options, best_of=best_of, device=device)
    replies = bot.replies([prompt.messages() for prompt in asked.values])
    for at, (prompt, reply) in enumerate(zip(asked.values, replies, strict=True)):
        if asked.plain:
            show(" ".join(reply.splitlines()) if prompt.turns else "")
        else:
            print(json.dumps({"id": asked.ids[at] if asked.ids else at + 1, "response": reply}))


def _folder(model: str) -> str:
    from posterior_gan.networks.card import CARD

    named = paths.MODELS / model
    return str(named) if named.is_dir() and not Path(model, CARD).exists() else model
