"""`make gpu-check`: test and time the GPU path in minutes, with no network, corpus or weights.

The text is random, and the language model has the shape of SmolLM2-135M and random weights, so
its replies run to the limit. Without a GPU it rehearses on the CPU.
"""

import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from tokenizers import ByteLevelBPETokenizer
from transformers import AutoModelForCausalLM, LlamaConfig, PreTrainedTokenizerFast

from benchmarks import speed, workload
from benchmarks.timing import WORK, WORKLOADS
from posterior_gan.common.files import write_text
from posterior_gan.judge.coefficients import SHIPPED, Coefficients
from posterior_gan.judge.features import NAMED, Wording
from posterior_gan.text.limits import first_tokens, last_tokens
from posterior_gan.text.triples import Triple

_SMOLLM2_135M = {
    "vocab_size": 49152,
    "hidden_size": 576,
    "intermediate_size": 1536,
    "num_hidden_layers": 30,
    "num_attention_heads": 9,
    "num_key_value_heads": 3,
    "tie_word_embeddings": True,
}


def main(figures: Path) -> None:
    # The tests' conftest.py needs the whole pipeline's libraries.
    tests = [sys.executable, "-m", "pytest", "-q", "--noconftest", "-o", "addopts=", "--tb=short"]
    environment = os.environ | {"REHEARSE_GPU": "1"}
    tested = subprocess.run(
        [*tests, "tests/test_gpu.py"], capture_output=True, text=True, env=environment
    )
    write_text(figures, tested.stdout)  # Now, in case the timings are cut short.

    short = {"train": random_triples(2000, seed=0), "valid": random_triples(200, seed=1)}
    long = {name: random_triples(20, seed, scale=4) for seed, name in enumerate(short)}
    model = str(random_model(short["train"]))
    workload.prepare_lstm(short)
    workload.prepare_lm(short, WORKLOADS["short"], model)
    workload.prepare_lm(long, WORKLOADS["long"], model)
    random_coefficients().save(WORKLOADS["long"].model / SHIPPED.name)
    quick, thorough = (
        speed.Row(
            "judge", way, "135M, long", speed.command("lm", way, "long"), speed.has_bfloat16()
        )
        for way in ("quick", "thorough")
    )
    compared = {"judge_against_thorough": [(quick, thorough)]}
    compared |= speed.against_lm_peers(installing=False) | speed.against_plain_code()
    for row in speed.rows(compared):
        if find_spec("trl") or row.name != "TRL":
            row.measure()
            write_text(figures, f"{tested.stdout}\n{speed.summary(compared)}\n")
    print(figures.read_text(encoding="utf-8"), end="")
    failed = not all(ours.speeds for ours in speed.rows(compared).values())
    sys.exit(tested.returncode or failed)


def random_triples(dialogues: int, seed: int, scale: int = 1) -> list[Triple]:
    """Of Zipf-distributed words, with `scale` times DailyDialog's lengths."""
    random, triples = np.random.default_rng(seed), []
    for number in range(dialogues):
        lengths = scale * np.minimum(random.negative_binomial(3, 0.2, 8) + 2, 40)
        turns = [" ".join(map(_word, random.zipf(1.2, (size,)) % 18_000)) for size in lengths]
        for place in range(1, len(turns) - 1):
            before, said, after = turns[:place], turns[place], turns[place + 1 :]
            words = (last_tokens(before, 79), said, first_tokens(after, 79))
            triples.append(Triple(number, *words, before[-3:], said, after[:3], place))
    return triples


def random_model(triples: list[Triple]) -> Path:
    folder, backend = WORK / "random-lm", ByteLevelBPETokenizer()
    text = (f" {triple.response}" for triple in triples)
    backend.train_from_iterator(text, 49152, 1, False, special_tokens=["</s>"])
    PreTrainedTokenizerFast(tokenizer_object=backend._tokenizer, eos_token="</s>").save_pretrained(
        folder
    )
    AutoModelForCausalLM.from_config(LlamaConfig.from_dict(_SMOLLM2_135M)).save_pretrained(folder)
    return folder


def random_coefficients() -> Coefficients:
    states, random = 3 * _SMOLLM2_135M["hidden_size"], np.random.default_rng(0)
    sizes = (len(NAMED) + states, len(Wording._fields) + states, states)
    return Coefficients("", 20, 0.0, *(random.normal(size=(size + 1, 32)) for size in sizes))


def _word(number: int) -> str:
    return "".join(chr(ord("a") + int(digit)) for digit in str(number))


if __name__ == "__main__":
    main(Path(sys.argv[1] if sys.argv[1:] else "build/gpu-check.md"))
