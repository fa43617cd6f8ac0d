"""Every experiment of the study, as what it changes in params.yaml."""

Changes = dict[str, object]

PLUS, CONTROL = "posterior_gan_plus", "seq2seq_control"
_FOUR = ("seq2seq", CONTROL, "posterior_gan", PLUS)
_OTHERS = (
    *("posterior_gan_f", "posterior_gan_b", "adver_reinforce"),
    *("adver_regs_mc", "adver_regs_partial", "dp_gan"),
)
SYSTEMS = _FOUR + _OTHERS


def _run(*systems: str) -> Changes:
    return {"run": f"[{','.join(systems)}]"}


_BLOCKED = _run(CONTROL) | {"generate.no_repeat": 2}
_NO_FUTURE = {
    f"lm.systems.{PLUS}.{key}": 0
    for key in ("forward_weight", "backward_weight", "word_weight", "teacher_clip")
}

_LM: Changes = {"corpus": "dailydialog", "preset": "lm", "evaluate.split": "valid"}
LM = "lm"  # Its replies to prompts.txt are kept, and the outside rows join it.
PRETRAINED = {
    LM: _LM,
    "lm-blocked": _LM | _BLOCKED,
    "lm-more-data": _LM | _run(CONTROL) | {"lm.adversarial.supervised_batch": 40},
    "lm-no-future": _LM | _run(PLUS) | _NO_FUTURE,
}

_LAPTOP: Changes = {
    "corpus": "dailydialog",
    "preset": "laptop",
    "evaluate.split": "test",
    "laptop.temperatures": "[]",
    "laptop.adversarial_success": "false",
}
SEEDS = {
    "lstm-1": _LAPTOP | _run(*SYSTEMS),
    "lstm-2": _LAPTOP | {"seed": 2},
    "lstm-3": _LAPTOP | {"seed": 3},
}
LSTMS = SEEDS | {
    "lstm-blocked": _LAPTOP | _BLOCKED,
    # It reads data/opensubtitles/, which should hold the files that films.txt names.
    "films": _LAPTOP | {"corpus": "opensubtitles", "opensubtitles.release": "local"},
}

EXPERIMENTS = PRETRAINED | LSTMS

# The outside rows, and the run that trains the first.
LSTM_ROWS = {"lstm_control": CONTROL, "lstm_plus": PLUS}
UNTRAINED_ROWS = {"smollm2_instruct": "HuggingFaceTB/SmolLM2-135M-Instruct"}
OUTSIDE_LSTMS = _LAPTOP | _run(*LSTM_ROWS.values())
