"""Commands that get replies from a model."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from posterior_gan.cli.streams import read_lines, show
from posterior_gan.common import paths
from posterior_gan.common.errors import UserError

_MODEL = "A model folder, or the name of a system under models/."
Beam = Annotated[int, typer.Option(max=100, help="Search with a beam of this width.")]
Temperature = Annotated[float, typer.Option(help="Sample at this temperature; 0 is greedy.")]
TopP = Annotated[float, typer.Option(help="Sample from the likeliest words that reach this mass.")]
NoRepeat = Annotated[int, typer.Option(help="Block repeated n-grams of this size.")]
Seed = Annotated[int, typer.Option(min=0, help="Seeds the sampling.")]


def chat(
    model: Annotated[
        Path | None, typer.Argument(help=f"{_MODEL} Default: the last of `run`.")
    ] = None,
    beam: Beam = 1,
    temperature: Temperature = 0.0,
    top_p: TopP = 1.0,
    no_repeat: NoRepeat = 0,
    seed: Seed = 0,
) -> None:
    """Talk to a model. It sees the last three turns."""
    from posterior_gan.chatbot import Chatbot
    from posterior_gan.common.progress import say
    from posterior_gan.params import load_params
    from posterior_gan.params.schema import TURNS

    folder = _folder(model or Path(load_params().run[-1]))
    bot = Chatbot(
        folder, beam=beam, temperature=temperature, top_p=top_p, no_repeat=no_repeat, seed=seed
    )
    card = bot.card
    say(
        f"{card.name} ({folder}), trained on {card.corpus}, preset {card.preset}, seed {card.seed}."
    )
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
        turns = [*turns, line][-TURNS:] if line.strip() else []
        if turns:
            turns.append(bot.reply(turns))
            show(turns[-1])


def generate(
    model: Annotated[Path, typer.Argument(help=_MODEL)],
    file: Annotated[Path | None, typer.Argument(help="Default: standard input.")] = None,
    beam: Beam = 1,
    temperature: Temperature = 0.0,
    top_p: TopP = 1.0,
    no_repeat: NoRepeat = 0,
    seed: Seed = 0,
) -> None:
    """Print a reply for each line. Tabs or __eou__ separate a line's turns."""
    from posterior_gan.chatbot import Chatbot
    from posterior_gan.corpus.own.plain import END_OF_TURN

    bot = Chatbot(
        _folder(model),
        beam=beam,
        temperature=temperature,
        top_p=top_p,
        no_repeat=no_repeat,
        seed=seed,
    )
    lines = read_lines(file)
    replies = bot.replies([line.replace(END_OF_TURN, "\t").split("\t") for line in lines])
    for line, reply in zip(lines, replies, strict=True):
        show(reply if line.strip() else "")


def _folder(model: Path) -> Path:
    from posterior_gan.networks.folder import CARD

    named = paths.MODELS / model
    return named if named.is_dir() and not (model / CARD).exists() else model
