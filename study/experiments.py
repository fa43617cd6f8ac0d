"""Every experiment of the study, as what it changes in params.yaml."""

Changes = dict[str, object]

PLUS = "posterior_gan_plus"

_LAPTOP: Changes = {"corpus": "dailydialog", "preset": "laptop"}
_TEST: Changes = {"evaluate.split": "test"}
_VALID: Changes = {"evaluate.split": "valid"}
_BRIEF: Changes = {"laptop.temperatures": "[]", "laptop.adversarial_success": "false"}


def _only(system: str, **settings: object) -> Changes:
    changed = {f"systems.{system}.{key}": value for key, value in settings.items()}
    return _LAPTOP | {"run": f"[{system}]"} | changed


def _trial(system: str, rate: float, weight: float | None = None) -> Changes:
    weighted = {} if weight is None else {"reward_weight": weight}
    return _only(system, learning_rate_scale=rate, **weighted) | _VALID | _BRIEF


SEEDS = {f"seed-{seed}": _LAPTOP | _TEST | {"seed": seed} for seed in (1, 2, 3)}
FIRST_SEED = "seed-1"  # The seed of every other experiment, and the one whose replies are shown.

OTHERS = {
    system: _only(system) | _TEST | {"laptop.temperatures": "[]"}
    for system in (
        *("posterior_gan_f", "posterior_gan_b", "adver_reinforce"),
        *("adver_regs_mc", "adver_regs_partial", "dp_gan"),
    )
}

# On validation: each system's learning_rate_scale and reward_weight.
TRIALS = {
    "-".join(map(str, ("trial", *trial))): _trial(*trial)
    for trial in (
        ("seq2seq_control", 0.33),
        ("seq2seq_control", 1.0),
        ("posterior_gan", 1.0, 1.0),
        ("posterior_gan", 0.33, 3.0),
        ("adver_reinforce", 1.0, 1.0),
        ("adver_reinforce", 0.33, 0.3),
        ("adver_regs_partial", 1.0, 0.3),
        ("adver_regs_partial", 0.33, 1.0),
        ("dp_gan", 1.0, 1.0),
        ("dp_gan", 0.33, 3.0),
    )
}

# On validation: posterior_gan_plus whole, and then with one part switched off at a time.
ABLATIONS = {
    name: _only(PLUS, **settings) | _VALID | _BRIEF
    for name, settings in {
        "plus": {},
        "no-forward-score": {"forward_weight": 0},
        "no-backward-score": {"backward_weight": 0, "word_weight": 0},
        "no-repeat-penalties": {"repeat_penalty": 0, "loop_penalty": 0},
        "no-drift-penalty": {"drift_penalty": 0},
        "no-teacher-weights": {"teacher_clip": 0},
    }.items()
}

# seq2seq reads no discriminator, so those get next to no training here.
LEAKING = {
    "paper-split": _only("seq2seq")
    | _TEST
    | _BRIEF
    | {"laptop.triples.split_by": "triple", "laptop.pretrain.discriminator_share": 0.001}
}

# On validation: the pretrained model as params.yaml has it, and the outside rows of its table.
LM, LM_BLOCKED = "lm", "lm-blocked"
LSTM_ROWS = {"lstm_control": "seq2seq_control", "lstm_plus": PLUS}
UNTRAINED_ROWS = {"smollm2_instruct": "HuggingFaceTB/SmolLM2-135M-Instruct"}
LSTMS = _LAPTOP | {"run": f"[{','.join(LSTM_ROWS.values())}]"}
_LM = _LAPTOP | {"preset": "lm"} | _VALID
PRETRAINED = {
    LM: _LM,
    LM_BLOCKED: _LM | {"generate.no_repeat": 2, "run": f"[seq2seq_control,{PLUS}]"},
}

EXPERIMENTS = PRETRAINED | SEEDS | OTHERS | TRIALS | ABLATIONS | LEAKING
