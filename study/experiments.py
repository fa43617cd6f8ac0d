"""Every experiment with an LSTM, as what it changes in params.yaml."""

from posterior_gan.evaluation.names import CONTROL

Changes = dict[str, object]

PLUS = "posterior_gan_plus"
UNREWARDED = ("seq2seq", CONTROL)
OURS = ("posterior_gan", PLUS)
_HALVES = ("posterior_gan_f", "posterior_gan_b")
OTHERS = (*_HALVES, "adver_reinforce", "adver_regs_mc", "adver_regs_partial", "dp_gan")


def _run(*systems: str) -> Changes:
    return {"run": f"[{','.join(systems)}]"}


def _on_test(preset: str) -> Changes:
    return {
        "corpus": "dailydialog",
        "preset": preset,
        "evaluate.split": "test",
        f"{preset}.temperatures": "[]",
        f"{preset}.adversarial_success": "false",
    }


_BLOCKED = _run(CONTROL) | {"generate.no_repeat": 2}

_LAPTOP = _on_test("laptop")
SEEDS = {
    "lstm-1": _LAPTOP | _run(*UNREWARDED, *OURS, *OTHERS),
    "lstm-2": _LAPTOP | {"seed": 2},
    "lstm-3": _LAPTOP | {"seed": 3},
}

RIVALS = ("adver_regs_partial", "dp_gan", *_HALVES)  # Of posterior_gan, in the paper's Table 1.
_TABLE_1 = _run(*UNREWARDED, *RIVALS, "posterior_gan")
# The published game would take days of a CPU.
_SHORT_GAME = {
    "paper.adversarial.updates": 400,
    "paper.adversarial.batch": 64,
    "paper.adversarial.generator_steps": 5,
    "paper.adversarial.discriminator_steps": 1,
    "paper.adversarial.warmup_steps": 200,
    "paper.adversarial.warmup_learning_rate": 0.002,
    "paper.adversarial.valid_triples": 500,
}

EXPERIMENTS = {
    **SEEDS,
    "lstm-blocked": _LAPTOP | _BLOCKED,
    # It reads data/opensubtitles/, which should hold the files that films.txt names.
    "films": _LAPTOP | {"corpus": "opensubtitles", "opensubtitles.release": "local"},
    "paper": _on_test("paper") | _TABLE_1 | _SHORT_GAME | {"coherence.items": 300},
}
